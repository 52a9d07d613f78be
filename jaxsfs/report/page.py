"""A self-contained HTML page. Everything given as text is escaped here."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

_GENERATOR = '<meta name="generator" content="jaxsfs">'

_DOTS_PER_INCH, _PIXELS_PER_INCH = 150, 88
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccd; }
img { max-width: 100%; height: auto }
figure { margin: 1rem 0 } figcaption, caption { color: #555; font-size: 0.9rem; text-align: left }
.scrolls { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 0.92rem }
caption { caption-side: bottom; padding-top: 0.3rem; min-width: 30rem }
th, td { padding: 0.2rem 0.7rem; text-align: right; border-bottom: 1px solid #e3e6ea; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
.warning { background: #fff4ec; border-left: 4px solid #d1451b; padding: 0.5rem 1rem }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts = escape(title), [f"<h1>{escape(title)}</h1>"]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def warning(self, text: str) -> None:
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> None:
        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = row(header, "th") + "".join(row(cells, "td") for cells in rows)
        self._parts.append(f'<div class="scrolls"><table><caption>{escape(caption)}</caption>{body}</table></div>')

    def figure(self, figure: Figure, caption: str) -> None:
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=min(_DOTS_PER_INCH, 16_000 / max(figure.get_size_inches())))
        source, width = base64.b64encode(picture.getvalue()).decode(), round(figure.get_figwidth() * _PIXELS_PER_INCH)
        image = f'<img src="data:image/png;base64,{source}" width="{width}" alt="{escape(caption)}">'
        self._parts.append(f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>")

    def html(self) -> str:
        policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
        return (
            f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">{_GENERATOR}'
            f'<meta name="viewport" content="width=device-width">'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
            f"<title>{self._title}</title><style>{_STYLE}</style></head>\n<body>\n"
            + "\n".join(self._parts)
            + "\n</body></html>\n"
        )
