"""Text, records and charts as HTML."""

import base64
import io
from html import escape

import numpy as np

from tfrbrowse.checks.evidence.exhibits import Side
from tfrbrowse.display.drawing.drawing import Surface
from tfrbrowse.display.safe import safe
from tfrbrowse.summaries.overview import Chart
from tfrbrowse.summaries.text import number_text

_PICTURE = Surface(320, 256, cell_pixels=(1, 1))
_CURVE_WIDTH, _CURVE_HEIGHT = 300, 70


def tag(name: str, text: str, kind: str = "", limit: int | None = None) -> str:
    """All text from the data goes through here."""
    return element(name, escape(safe(text, limit)), kind)


def element(name: str, html: str, kind: str = "") -> str:
    return f'<{name} class="{kind}">{html}</{name}>' if kind else f"<{name}>{html}</{name}>"


def exhibit_html(sides: list[Side]) -> str:
    """The two sides of a pair stay next to each other."""
    is_wordy = any(
        sum(len(text) for text, _ in spans) > 60 for side in sides for spans in side.lines.values()
    )
    kind = "exhibit" + (" pair" if len(sides) > 1 else "") + (" wordy" if is_wordy else "")
    return element("div", "".join(map(_side, sides)), kind) if sides else ""


def chart_html(chart: Chart) -> str:
    most, rows = max(1, *(bar.times for bar in chart.bars)), ""
    for bar in chart.bars:
        width = max(100 * bar.times / most, 1) if bar.times else 0
        rows += f"<tr>{tag('th', bar.label)}{tag('td', bar.count_text, 'dim')}"
        rows += f'<td><div style="width:{width:.1f}%"></div></td></tr>'
    caption = tag("code", chart.key.name, limit=200) + tag("span", chart.title, "dim")
    return element("figure", element("figcaption", caption) + element("table", rows))


def _side(side: Side) -> str:
    html = tag("figcaption", side.caption) if side.caption else ""
    if side.picture:
        html += _picture(side)
    for title, spans in side.lines.items():
        values = "".join(tag("span", text, role and f"as-{role}") for text, role in spans if text)
        html += element("p", f"{tag('span', title, 'title')} {values}")
    if side.curve is not None:
        html += _curve(side.curve, side.marked_point)
    return element("figure", html)


def _picture(side: Side) -> str:
    drawing = side.drawing(_PICTURE)
    if drawing.image is None:
        return tag("div", "; ".join(drawing.problems), "broken", 200)
    drawing.image.save(stream := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    source = "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()
    return f'<img alt="" src="{source}">' + tag(
        "p", "; ".join([drawing.caption, *drawing.problems]), "dim"
    )


def _curve(points: np.ndarray, marked: int | None) -> str:
    """Each column keeps its lowest and highest point, so that a spike cannot vanish."""
    points = np.where(np.isfinite(points), points, np.nan)
    lows, highs = np.fmin.reduce(points), np.fmax.reduce(points)
    heights = (highs - points) / np.where(highs > lows, highs - lows, 1) * _CURVE_HEIGHT
    starts = np.unique(np.linspace(0, len(points) - 1, _CURVE_WIDTH).astype(int))
    across = _CURVE_WIDTH / (len(points) - 1)
    shapes = ""
    for series in heights.T:
        columns = zip(
            starts, np.fmin.reduceat(series, starts), np.fmax.reduceat(series, starts), strict=True
        )
        corners = (
            f"{x * across:.0f},{y:.0f}"
            for x, *ends in columns
            for y in dict.fromkeys(ends)
            if not np.isnan(y)
        )
        shapes += f'<polyline points="{" ".join(corners)}"/>'
    if marked is not None and marked < len(points):
        shapes += f'<path d="M{marked * across:.0f},-3v{_CURVE_HEIGHT + 6}"/>'
    box = f"-3 -3 {_CURVE_WIDTH + 6} {_CURVE_HEIGHT + 6}"
    extent = f"{len(points):,} points, from {number_text(lows[0])} to {number_text(highs[0])}"
    if len(lows) > 1:
        extent = f"{len(points):,} points; each curve has its own scale"
    return f'<svg viewBox="{box}" preserveAspectRatio="none">{shapes}</svg>' + tag(
        "p", extent, "dim"
    )
