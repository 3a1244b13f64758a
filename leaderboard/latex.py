"""Entries for the bibliographies of LaTeX documents."""


def bibtex_entry(key: str, **fields: object) -> str:
    """The fields are written as they are."""
    return f"@misc{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}"
