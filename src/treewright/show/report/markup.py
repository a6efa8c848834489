"""HTML from Python. Any plain string is escaped, so the user's text stays text."""

import base64
import html
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from treewright.show.tables import TextTable

if TYPE_CHECKING:
    from treewright.show.pictures.picture import Picture

# A table with more columns is set smaller in print, to fit the page.
MOST_COLUMNS_AT_FULL_SIZE = 12


class Html(str):
    """Text that is HTML already."""


class Section(NamedTuple):
    """A part of the page, with its line in the contents."""

    id: str
    heading: str
    contents: Html

    def html(self) -> Html:
        """The section under its heading."""
        heading = tag("h2", self.heading, id=f"{self.id}-heading")
        return tag("section", heading, self.contents, id=f"{self.id}-section", aria_labelledby=f"{self.id}-heading")


def joined(parts: Iterable[str]) -> Html:
    """Put some text and HTML one after another."""
    return Html("".join(part if isinstance(part, Html) else html.escape(part) for part in parts))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An element. In the name of an attribute an underscore stands for a hyphen, or is dropped, as in ``class_``."""
    pairs = "".join(f' {key.strip("_").replace("_", "-")}="{html.escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>{joined(children)}</{name}>")


def paragraph(*sentences: str) -> Html:
    """A paragraph of the sentences that are not empty, if there are any."""
    spaced = [part for sentence in sentences if sentence for part in (" ", sentence)]
    return tag("p", *spaced[1:]) if spaced else Html()


def note(*parts: str) -> Html:
    """A paragraph in small print."""
    return tag("p", *parts, class_="note")


def bar(share: float, style: str = "bar") -> Html:
    """A bar whose length is a share of the longest."""
    return tag("span", class_=style, style=f"--share:{share:.4f}")


def table(grid: TextTable, label: str) -> Html:
    """A table whose headings and first column stay in view when it is scrolled."""
    styles = ["figure" if side == ">" else "" for side in grid.alignments]
    headings = (tag("th", text, scope="col", class_=style) for text, style in zip(grid.rows[0], styles, strict=True))
    lines = []
    for first, *rest in grid.rows[1:]:
        cells = (tag("td", text, class_=style) for text, style in zip(rest, styles[1:], strict=True))
        lines.append(tag("tr", tag("th", first, scope="row"), *cells))
    size = "dense" if len(styles) > MOST_COLUMNS_AT_FULL_SIZE else ""
    whole = tag("table", tag("thead", tag("tr", *headings)), tag("tbody", *lines), class_=size)
    return tag("div", whole, class_="wide", tabindex="0", role="group", aria_label=label)


def scripted_table(name: str) -> Html:
    """The place for one of the tables that table.js fills."""
    empty = tag("table", tag("thead"), tag("tbody"), id=name, class_="listing")
    count = note(tag("span", id=f"{name}-count", role="status"), " ", tag("button", "Show more", id=f"more-{name}"))
    return joined([tag("div", empty, class_="wide"), count])


def image(picture: "Picture", description: str) -> Html:
    """A picture, held in the page itself."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.to_bytes('svg')).decode()}"
    return Html(f'<img alt="{html.escape(description)}" src="{source}">')
