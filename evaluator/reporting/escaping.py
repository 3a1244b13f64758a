"""Keeping users' text as text in LaTeX, Markdown and spreadsheets."""

import re

_LATEX_ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
}


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX_ESCAPES))


def markdown_text(text: str) -> str:
    """Escape text for a cell of a Markdown table, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(text.split()))


def spreadsheet_text(text: str) -> str:
    """Put a quote before any text that a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(r"\s*[=+@-]|[\t\r]", text) else text
