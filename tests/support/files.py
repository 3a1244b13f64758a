"""Small files in each format that the reader takes. Their texts are filler, and their labels only test values."""

import csv
import json

import docx
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure


def filler(number, is_machine):
    """Return a text whose words are longer if it stands for a machine's."""
    word = "elaborate" if is_machine else "cat"
    return f"Filler {number} " + " ".join([word] * (12 + number % 5)) + "."


def word_length(texts):
    return [min(1, len(text) / len(text.split()) / 10) for text in texts]


def write(path, content):
    """Write text, bytes, or records in the format of the suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(content[0]))
            writer.writeheader()
            writer.writerows(content)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in content))
    else:
        path.write_text(json.dumps(content))
    return path


def write_docx(path, *paragraphs):
    path.parent.mkdir(parents=True, exist_ok=True)
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(path)
    return path


def write_pdf(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    figure = Figure()
    for number, line in enumerate(lines):
        figure.text(0.05, 0.9 - 0.05 * number, line, size=8)
    with PdfPages(path) as pages:
        pages.savefig(figure)
    return path
