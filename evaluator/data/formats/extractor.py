"""The process in which workbooks and documents are parsed, under limits. It runs as a script.

Their parsers are compiled code, which a small file can send into any amount of memory or time. Each request is a line
of JSON with a kind and a path, and each reply a line with either a `value` or an `error`.
"""

import json
import resource
import signal
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

MAX_MEMORY = 1_500_000_000
MAX_SECONDS = 60
MAX_UNPACKED_BYTES = 500_000_000
MAX_PAGES = 1000
# A line of a PDF ends its paragraph if it ends a sentence and is shorter than this share of the page's longest.
FULL_LINE = 0.85


def workbook(path: str) -> dict[str, list[list[Any]]]:
    """Return the rows of each visible sheet, by its name."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_path(path)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}


def word_document(path: str) -> str:
    """Return the paragraphs of the body, those in tables included, with tracked changes accepted."""
    import docx

    if not zipfile.is_zipfile(path):
        raise ValueError("it is damaged, or has a password")
    paragraphs = docx.Document(path).element.body.xpath(".//w:p[not(ancestor::w:txbxContent)]")
    runs = (paragraph.xpath(".//w:r[not(ancestor::w:txbxContent or ancestor::w:moveFrom)]") for paragraph in paragraphs)
    return "\n\n".join(filter(str.strip, ("".join(run.text for run in each) for each in runs)))


def pdf_document(path: str) -> str:
    """Return the text of every page, without the line breaks that only its layout made."""
    import pypdfium2

    with pypdfium2.PdfDocument(path) as document:
        if len(document) > MAX_PAGES:
            raise ValueError(f"it has over {MAX_PAGES:,} pages")
        pages = [page.get_textpage().get_text_range() for page in document]
    # PDFium joins a word that was hyphenated across lines, and leaves one of these in it.
    return "".join(_unwrapped("\n".join(pages).translate({0x02: None, 0xFFFE: None}).splitlines())).strip()


def _unwrapped(lines: list[str]) -> Iterator[str]:
    lengths = sorted(map(len, lines))
    full_length = FULL_LINE * lengths[len(lengths) * 3 // 4] if lines else 0
    for line in filter(None, map(str.strip, lines)):
        ends_paragraph = len(line) < (full_length if line[-1] in '.!?:"\u201d' else full_length / 2)
        yield line + ("\n\n" if ends_paragraph else " ")


def _refuse_bombs(path: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")


READERS = {"workbook": workbook, "docx": word_document, "pdf": pdf_document}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and a host's own may be lower
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    for line in sys.stdin:
        kind, path = json.loads(line)
        signal.alarm(MAX_SECONDS)  # with no handler, it ends the process even inside compiled code
        try:
            _refuse_bombs(path)
            reply = json.dumps({"value": READERS[kind](path)}, default=str)
        except MemoryError:
            sys.exit(1)
        except Exception as error:
            reply = json.dumps({"error": str(error) or type(error).__name__})
        signal.alarm(0)
        print(reply, flush=True)


if __name__ == "__main__":
    main()
