"""Text for LaTeX documents and their bibliographies."""

_ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
}


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_ESCAPES))


def bibtex_entry(key: str, **fields: object) -> str:
    """The fields are written as they are."""
    return f"@misc{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}"
