"""One page with the table, plots and worst cases. It loads nothing from anywhere."""

import base64
import io
from html import escape
from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from facelight.arrays import Pixels
from facelight.evaluation.results import Results
from facelight.media.files import write_atomically

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
td:first-child { text-align: left }
img { max-width: 100% }
figure { display: inline-block; margin: 0 .4rem .4rem 0; font-size: 12px }
figure img { height: 150px; display: block }
"""


def write_report(results: Results, path: Path) -> None:
    head, *body = results.table()
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{escape(results.title)}</title>",
        f"<style>{_STYLE}</style><h1>{escape(results.title)}</h1><table>",
        _row("th", head),
        *(_row("td", row) for row in body),
        "</table>",
        *(f"<p>{escape(note)}</p>" for note in results.notes),
        *(_image(_plot(results, *plot), plot[0]) for plot in results.plots),
        "<h2>Worst cases</h2>",
    ]
    for example in results.worst:
        parts.append(f"<p>{escape(example.caption)}</p>")
        parts += [
            f"<figure>{_image(_png(pixels), label)}{escape(label)}</figure>"
            for label, pixels in example.pictures.items()
        ]
    write_atomically(path, "\n".join(parts).encode(errors="replace"))


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _image(png: bytes, label: str) -> str:
    return (
        f'<img alt="{escape(label)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )


def _png(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return file.getvalue()


def _plot(results: Results, title: str, rows: list[str], columns: list[str]) -> bytes:
    """Bars for one column, and a line for each row across several."""
    figure = Figure((8, 4 if len(columns) > 1 else 1 + 0.3 * len(rows)), layout="constrained")
    axes, labels = figure.subplots(), [row.replace("$", r"\$") for row in rows]
    if len(columns) == 1:
        axes.barh(labels[::-1], [results.rows[row][columns[0]] for row in rows[::-1]])
    else:
        axes.set_prop_cycle(color=colormaps["tab20"](range(20)))
        for row, label in zip(rows, labels, strict=True):
            axes.plot(columns, [results.rows[row][column] for column in columns], "o-", label=label)
        figure.legend(loc="outside right center", frameon=False)
    axes.set_title(title)
    figure.savefig(file := io.BytesIO(), format="png", dpi=110)
    return file.getvalue()
