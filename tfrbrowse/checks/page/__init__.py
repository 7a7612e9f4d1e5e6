"""An audit as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Iterator
from importlib.resources import files

from tfrbrowse.checks.audit import AuditReport, records_text
from tfrbrowse.checks.fixing import fix_text
from tfrbrowse.checks.page.evidence import Evidence
from tfrbrowse.checks.page.markup import tag
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.findings import Finding
from tfrbrowse.summaries import overview, text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_FINDINGS, _MOST_KEYS, _BINS = 200, 60, 10


def page_of(report: AuditReport) -> str:
    summary = report.summary
    name = " ".join(report.job.dataset.paths)
    facts = [counted(len(summary.features), "key"), size_text(summary.stored_bytes)]
    facts += [f"against {report.against}"] * bool(report.against)
    facts += [f"options: {' '.join(words)}"] if (words := report.job.selection.words()) else []
    findings = report.findings[:_MOST_FINDINGS]
    evidence = Evidence(report.results.context, findings)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", f"Audit of {name}"),
        f"<style>{files(__name__).joinpath('page.css').read_text()}</style><main>",
        tag("h1", f"Audit of {name}", limit=300),
        tag("p", report.verdict, "verdict"),
        tag("p", " · ".join(facts), "dim"),
        *(_finding(finding, evidence) for finding in findings),
        *_rest(len(report.findings) - len(findings), "finding", "--json"),
        *_section("A sample", evidence.sample(), "pictures"),
        *_section("The data", _charts(report), "charts"),
        *_rest(len(summary.features) - _MOST_KEYS, "key", "`tfrbrowse stats`"),
        "</main></html>\n",
    ]
    return "\n".join(parts)


def _section(title: str, items: Iterable[str], kind: str) -> Iterator[str]:
    if content := "".join(items):
        yield f'{tag("h2", title)}<div class="{kind}">{content}</div>'


def _rest(count: int, noun: str, where: str) -> list[str]:
    return [tag("p", f"{where} has {counted(count, noun)} more.", "dim")] * (count > 0)


def _finding(finding: Finding, evidence: Evidence) -> str:
    fault = finding.fault
    heading = tag("span", fault.severity, "severity") + tag("span", fault.name)
    heading += tag("code", finding.key.name, limit=200) if finding.key else ""
    parts = [f"<h3>{heading}</h3>", tag("p", finding.cause), tag("p", fault.why, "dim")]
    parts += [tag("p", records_text(finding))] * bool(finding.count)
    parts.append(evidence.of(finding))
    if fix := fix_text(finding):
        parts.append(tag("pre", f"tfrbrowse convert PATH -o OUT {fix}"))
    return f'<section class="finding {fault.severity}">{"".join(parts)}</section>'


def _charts(report: AuditReport) -> Iterator[str]:
    summary, description = report.summary, report.description
    charts = list(overview.charts_of(description, report.sample, summary))
    shown = {chart.key for chart in charts} | {*description.with_role("id", "names")}
    for key, _ in summary.items()[:_MOST_KEYS]:
        for title, bars in text.charts(summary, key, _BINS, _BINS)[: key not in shown]:
            charts += [overview.Chart(title, key, bars)] * (len(bars) > 1)
    for title, key, bars in charts:
        most = max(1, *(bar.times for bar in bars))
        rows = ""
        for bar in bars:
            width = max(100 * bar.times / most, bar.times > 0)
            rows += f"<tr>{tag('th', bar.label)}{tag('td', bar.count_text, 'dim')}"
            rows += f'<td><div style="width:{width:.1f}%"></div></td></tr>'
        caption = tag("code", key.name, limit=200) + tag("span", title, "dim")
        yield f"<figure><figcaption>{caption}</figcaption><table>{rows}</table></figure>"
