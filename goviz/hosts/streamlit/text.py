"""Messages and tables. Streamlit reads Markdown nearly everywhere, so a user's text is escaped on its way in."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import NamedTuple

import streamlit as st

from goviz import GovizError


def plain(text: str) -> str:
    # The word joiner stops bare web addresses, emoji codes and colour directives, which ignore backslashes.
    unlinked = re.sub(r"(:(?=[\w/+-])|@|(?i:www)(?=\.))", "\\1\u2060", " ".join(text.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def problem(text: str) -> None:
    st.error(plain(text))


@contextmanager
def problems_shown() -> Iterator[None]:
    try:
        yield
    except (GovizError, OSError) as error:
        problem(str(error))


class Link(NamedTuple):
    text: str
    address: str


def table(
    header: Sequence[str],
    rows: Sequence[Sequence[str | list[Link]]],
    marked: Collection[tuple[int, int]] = (),
    style: str = "",
) -> None:
    def cell(row: int, column: int) -> str:
        if isinstance(content := rows[row][column], str):
            text = escape(content).replace(" ± ", "&nbsp;±&nbsp;")
        else:
            text = ", ".join(f'<a href="{escape(link.address)}">{escape(link.text)}</a>' for link in content)
        return f"<td><mark>{text}</mark></td>" if (row, column) in marked else f"<td>{text}</td>"

    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(
        f"<tr>{''.join(cell(row, column) for column in range(len(header)))}</tr>" for row in range(len(rows))
    )
    st.html(f'<div class="gv-table {style}"><table><tr>{head}</tr>{body}</table></div>')
