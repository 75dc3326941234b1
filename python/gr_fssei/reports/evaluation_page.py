"""An evaluation as one HTML file, with its tables and plots beside it as CSV and SVG."""

from base64 import b64encode
from dataclasses import replace
from html import escape
from pathlib import Path

from gr_fssei.learning.evaluation.evaluate import Evaluation
from gr_fssei.reports.plots import draw_all, tsne_table
from gr_fssei.reports.tables import Summary, summaries, write_csv

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Evaluation of {model}</title>
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: white;
  max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
h1 {{ overflow-wrap: anywhere }}
h2 {{ font-size: 1.1rem; margin: 2rem 0 .5rem }}
.plots {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
  gap: 1.5rem; margin-top: 2rem }}
img {{ width: 100% }}
.scroll {{ overflow: auto; max-height: 36rem }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2rem .7rem; text-align: left; border-bottom: 1px solid #dde2e8 }}
th {{ position: sticky; top: 0; background: #eef1f5 }}
td {{ white-space: nowrap }}
</style>
<h1>Evaluation of {model}</h1>
<p>{scope}</p>
<ul>{notes}</ul>
{headline}
<div class="plots">{plots}</div>
{tables}
</html>
"""


def write_report(evaluation: Evaluation, path: Path) -> Path:
    """Gives the folder of CSV and SVG files."""
    evaluation = replace(evaluation, tables=evaluation.tables | {"tsne": tsne_table(evaluation)})
    plots, folder = draw_all(evaluation), path.with_name(f"{path.stem}-files")
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in evaluation.tables.items():
        if table:
            write_csv(folder / f"{name}.csv", table)
    images = []
    for name, svg in plots.items():
        (folder / f"{name}.svg").write_text(svg, encoding="utf-8")
        images.append(
            f'<img alt="{name}" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
        )
    tables = [_html_table(summary) for summary in summaries(evaluation)]
    page = _PAGE.format(
        model=escape(evaluation.model),
        scope=f"Bursts: {evaluation.bursts:,}. Devices: {evaluation.devices:,}. "
        f"Sessions: {evaluation.sessions:,}. "
        "The model is what <code>identify</code> uses. Each other method is a control.",
        notes="".join(f"<li>{escape(note)}</li>" for note in evaluation.notes),
        headline="".join(tables[:1]),
        plots="\n".join(images),
        tables="\n".join(tables[1:]),
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
    return folder


def _html_table(summary: Summary) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    rows = "\n".join([line("th", summary.header), *(line("td", row) for row in summary.rows)])
    return f'<h2>{escape(summary.title)}</h2>\n<div class="scroll"><table>\n{rows}\n</table></div>'
