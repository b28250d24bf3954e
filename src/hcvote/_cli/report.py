"""`--report`: one HTML page that needs no other file and runs no script."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from .. import __version__
from .._extras import need
from .listing import Listing
from .terminal import printable

MOST_ROWS = 200
_WIDTH_INCHES = 8.4
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.1rem; margin: 2rem 0 .3rem }
p { margin: .3rem 0 } .aside { color: #555 } ul { padding-left: 1.2rem }
.rows { max-height: 28rem; overflow: auto } table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .25rem .6rem;
         border-bottom: 1px solid #ddd; overflow-wrap: break-word }
thead th { position: sticky; top: 0; background: #f3f3f3 } tbody th { width: 9rem }
.number { text-align: right; font-variant-numeric: tabular-nums } .short { white-space: nowrap }
.rows th:not(:last-child) { width: 1% }
img { width: 100% } section { break-inside: avoid }
@media print { .rows { max-height: none } }
"""


@dataclass(frozen=True)
class Picture:
    """A figure of the report. `draw` takes the axes as `ax`."""

    title: str
    caption: str
    draw: Callable[..., object]
    inches: float = 3.8


def render_report(
    source: str,
    verdict: str,
    tables: Mapping[str, tuple[Listing, int]],
    pictures: Sequence[Picture],
    notes: Sequence[str],
    settings: Mapping[str, object],
) -> str:
    """The page. Each table has its title, its first records, and how many there are in all."""
    parts = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">",
        f"<title>Outliers in {_text(source)}</title>\n<style>{_STYLE}</style>",
        f'<h1>{_text(verdict)}</h1>\n<p class="aside">{_text(source)}</p>',
        *(_table(title, *content) for title, content in tables.items() if content[1]),
        *map(_picture, pictures),
        "<h2>How the file was read</h2>\n<ul>",
        *(f"<li>{_text(note)}</li>" for note in notes),
        "</ul>\n<h2>Settings</h2>\n<table>",
        *(f"<tr><th>{name}</th><td>{_text(value)}</td></tr>" for name, value in settings.items()),
        f"<tr><th>version</th><td>hcvote {__version__}</td></tr>\n</table>\n</html>\n",
    ]
    return "\n".join(parts)


def _text(value: object) -> str:
    return escape(printable(", ".join(value) if isinstance(value, list) else str(value)))


def _table(title: str, listing: Listing, total: int) -> str:
    def cells() -> Iterator[list[str]]:
        for heading, is_numeric, texts in listing.for_people(MOST_ROWS):
            is_short = max(map(len, texts)) <= 24
            kind = ' class="number"' if is_numeric else ' class="short"' * is_short
            yield [
                f"<th{kind}>{_text(heading)}</th>",
                *(f"<td{kind}>{_text(t)}</td>" for t in texts),
            ]

    head, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*cells(), strict=True))
    table = "\n".join([f"<table><thead>{head}</thead>", *rows, "</table>"])
    shown = (
        f"The first {len(rows)} of {total:,}; --format json lists all." if total > len(rows) else ""
    )
    return f'<h2>{title}</h2>\n<p class="aside">{shown}</p>\n<div class="rows">{table}</div>'


def _picture(picture: Picture) -> str:
    image = base64.b64encode(_svg(picture)).decode()
    return (
        f'<section><h2>{picture.title}</h2>\n<p class="aside">{_text(picture.caption)}</p>\n'
        f'<img alt="{picture.title}" src="data:image/svg+xml;base64,{image}"></section>'
    )


def _svg(picture: Picture) -> bytes:
    # The browser sets the text, so that it shows every script whatever fonts Matplotlib has.
    settings: dict[str, Any] = {"svg.fonttype": "none", "svg.hashsalt": "hcvote"}
    saved = io.BytesIO()
    with need("matplotlib.style", "cli").context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        size = _WIDTH_INCHES, picture.inches
        figure = need("matplotlib.figure", "cli").Figure(size, layout="constrained")
        picture.draw(ax=figure.add_subplot())
        figure.savefig(saved, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return saved.getvalue()
