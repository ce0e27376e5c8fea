"""Draws the README's chart: each model's time in sennet as a share of onnxruntime's."""

from xml.sax.saxutils import escape

from benchmark.report import MEAN, Table
from benchmark.timing import BenchmarkError

# The start of a table's title, its column, and the panel's heading.
PANELS = [
    ("Latency, 1 thread", "÷ onnxruntime", "Warm latency, 1 thread"),
    ("Cold start", "time ÷", "Start to first result"),
    ("Cold start", "memory ÷", "Peak memory"),
]
LABELS_WIDTH, PANEL_WIDTH, FULL_BAR, ROW_HEIGHT, TOP = 180, 220, 165, 21, 74
INK, FAINT, BAR, MEAN_BAR = "#1f2933", "#66727f", "#63a8dd", "#1766a6"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw_panel(left: int, heading: str, names: list[str], ratios: dict[str, float]) -> list[str]:
    parts = [text(left, TOP - 12, heading, 'font-weight="bold"')]
    for index, name in enumerate(names):
        top, width = TOP + index * ROW_HEIGHT, min(ratios[name], 1.1) * FULL_BAR
        bar = f'<rect x="{left}" y="{top}" height="15" rx="2"'
        parts.append(f'{bar} width="{FULL_BAR}" fill="#e6eaee"/>')
        parts.append(f'{bar} width="{width:.1f}" fill="{MEAN_BAR if name == MEAN else BAR}"/>')
        parts.append(text(left + width + 5, top + 12, f"{ratios[name]:.2f}"))
    return parts


def draw_chart(tables: list[Table], machine: dict[str, str]) -> str:
    panels = [
        (heading, {str(row["model"]): float(row[column]) for row in table.rows})
        for title, column, heading in PANELS
        for table in tables
        if table.title.startswith(title) and column in table.rows[0]
    ]
    if not panels:
        raise BenchmarkError("the chart needs the latency section on 1 thread, or the cold one")
    names = list(panels[0][1])
    width, height = LABELS_WIDTH + PANEL_WIDTH * len(panels), TOP + ROW_HEIGHT * len(names) + 34
    title = "sennet as a share of onnxruntime (grey); shorter is better"
    footer = f"onnxruntime {machine['onnxruntime']}, float32, {machine['processor']}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        f' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        text(16, 30, title, 'font-size="16" font-weight="bold"'),
        text(16, height - 12, f"{footer} ({machine['instruction set']})", f'fill="{FAINT}"'),
    ]
    for index, name in enumerate(names):
        style = 'text-anchor="end"' + (' font-weight="bold"' if name == MEAN else "")
        parts.append(text(LABELS_WIDTH - 10, TOP + index * ROW_HEIGHT + 12, name, style))
    for index, (heading, ratios) in enumerate(panels):
        parts += draw_panel(LABELS_WIDTH + index * PANEL_WIDTH, heading, names, ratios)
    return "\n".join([*parts, "</svg>\n"])
