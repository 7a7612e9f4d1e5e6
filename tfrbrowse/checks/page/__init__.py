"""An audit as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Iterator
from importlib.resources import files

from tfrbrowse.checks.audit import AuditReport, printable, records_text
from tfrbrowse.checks.check import PARTLY_CHECKED
from tfrbrowse.checks.evidence.exhibits import Exhibits, reader_of, shown_numbers
from tfrbrowse.checks.evidence.verdict import Verdict, few_records, key_rows
from tfrbrowse.checks.fixing import fix_text
from tfrbrowse.checks.page.figures import chart_html, element, exhibit_html, tag
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.findings import Finding
from tfrbrowse.summaries import overview, text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
#: These keep the page to a few megabytes.
_MOST_FINDINGS, _MOST_WITH_EVIDENCE, _MOST_KEYS, _MOST_CHARTED = 200, 50, 300, 60
_RECORDS_OF_A_FINDING, _SAMPLED, _BARS = 4, 8, 10


def page_of(report: AuditReport) -> str:
    job, name = report.job, " ".join(report.job.dataset.paths)
    facts = [counted(len(report.summary.features), "key"), size_text(report.summary.stored_bytes)]
    if report.against:
        facts.append(f"against {report.against}")
    if words := job.selection.words():
        facts.append(f"options: {' '.join(words)}")
    exhibits = Exhibits.of_report(report, reader_of(job))
    # What was not checked is in the verdict.
    every = [finding for finding in report.findings if finding.check != PARTLY_CHECKED.name]
    findings = every[:_MOST_FINDINGS]
    records = few_records(report, _SAMPLED)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", f"Audit of {name}"),
        f"<style>{files(__name__).joinpath('page.css').read_text()}</style><main>",
        tag("h1", f"Audit of {name}", limit=300),
        tag("p", " · ".join(facts), "dim"),
        _verdict(report, findings),
        *(_finding(finding, place, exhibits) for place, finding in enumerate(findings)),
        _rest(len(every) - len(findings), "finding", "--json"),
        _section("Keys", _key_table(report), "keys"),
        _section(
            "A few records", (exhibit_html([exhibits.sample(r)]) for r in records), "exhibits"
        ),
        _section("Charts", _charts(report), "charts"),
        _rest(len(report.summary.features) - _MOST_CHARTED, "key", "`tfrbrowse stats`"),
        "</main></html>\n",
    ]
    return "\n".join(parts)


def _section(title: str, items: Iterable[str], kind: str) -> str:
    content = "".join(items)
    return tag("h2", title) + element("div", content, kind) if content else ""


def _rest(count: int, noun: str, where: str) -> str:
    return tag("p", f"{where} has {counted(count, noun)} more.", "dim") if count > 0 else ""


def _verdict(report: AuditReport, findings: list[Finding]) -> str:
    verdict = Verdict.of(report)
    parts = [tag("p", verdict.advice, "advice"), tag("p", verdict.extent)]
    links = (
        f'<a class="{finding.severity}" href="#f{place}">{tag("span", finding.check)}'
        f"{tag('b', f'{finding.count:,}') if finding.count else ''}</a>"
        for place, finding in enumerate(findings[:_MOST_WITH_EVIDENCE])
    )
    parts.append(element("nav", "".join(links)))
    if report.not_checked:
        gaps = "".join(tag("li", sentence) for sentence in report.not_checked[:_MOST_FINDINGS])
        parts += tag("h3", "Not checked"), element("ul", gaps)
    if report.fix_command:
        command = tag("pre", printable(report.fix_command))
        parts.append(
            element("details", tag("summary", "One command fixes what is proven") + command)
        )
    return element("section", "".join(parts), f"verdict {verdict.severity}")


def _finding(finding: Finding, place: int, exhibits: Exhibits) -> str:
    heading = tag("span", finding.severity, "severity") + tag("span", finding.check)
    if finding.key:
        heading += tag("code", finding.key.name, limit=200)
    if finding.severity != "note":
        heading += tag("span", "proven" if finding.proven else "suspected", "dim")
    parts = [element("h3", heading), tag("p", finding.cause), tag("p", finding.fault.why, "dim")]
    if finding.count:
        parts.append(tag("p", records_text(finding)))
    numbers = shown_numbers(finding)[:_RECORDS_OF_A_FINDING] if place < _MOST_WITH_EVIDENCE else []
    shown = "".join(exhibit_html(exhibits.of(finding, number)) for number in numbers)
    parts.append(element("div", shown, "exhibits few" if len(numbers) <= 2 else "exhibits"))
    if fix := fix_text(finding):
        summary = tag("summary", "The options of convert that fix this alone")
        parts.append(element("details", summary + tag("pre", printable(fix))))
    return f'<section id="f{place}" class="finding {finding.severity}">{"".join(parts)}</section>'


def _key_table(report: AuditReport) -> Iterator[str]:
    rows = key_rows(report)
    html = "".join(tag("th", name) for name in ("key", "dtype", "length", "holds", "gaps", ""))
    html = element("tr", html)
    for row in rows[:_MOST_KEYS]:
        cells = element("td", tag("code", row.key))
        cells += "".join(tag("td", cell) for cell in (row.dtype, row.length, row.content, row.gaps))
        bar = f'<div class="gap"><div style="width:{row.gap_share:.1%}"></div></div>'
        html += element("tr", cells + element("td", bar if row.gap_share else ""))
    if rows:
        yield element("table", html) + _rest(len(rows) - _MOST_KEYS, "key", "`tfrbrowse schema`")


def _charts(report: AuditReport) -> Iterator[str]:
    summary, description = report.summary, report.description
    charts = list(overview.charts_of(description, report.sample, summary))
    covered = {chart.key for chart in charts} | {*description.with_role("id", "names", "checksum")}
    for key, _ in summary.items()[:_MOST_CHARTED]:
        if key not in covered:
            for title, bars in text.charts(summary, key, _BARS, _BARS)[:1]:
                charts.append(overview.Chart(title, key, bars))
    return (chart_html(chart) for chart in charts if len(chart.bars) > 1)
