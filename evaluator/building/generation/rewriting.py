"""Rewriting a text of any length, a paragraph at a time, so that none of it is cut off or left as it was."""

from collections.abc import Iterator, Sequence
from itertools import islice

from evaluator.building.cleaning import clean
from evaluator.building.generation.tasks import Task
from evaluator.building.generation.writer import Output, Writer
from evaluator.data.prose import sentences

# A piece ends at the first paragraph end past the lower size, or before a sentence takes it past the upper.
MIN_PIECE_WORDS, MAX_PIECE_WORDS = 40, 130
MAX_SOURCE_WORDS = 2000
MIN_ACCEPTED = 2 / 3


def rewrite(writer: Writer, task: Task, texts: Sequence[str], attempts: int) -> list[Output]:
    """Rewrite each text piece by piece. A rejected piece is left out, and too many of them reject the text."""
    pieces_by_text = [list(pieces(text)) if len(text.split()) <= MAX_SOURCE_WORDS else [] for text in texts]
    outputs = iter(writer.write(task, [piece for text_pieces in pieces_by_text for piece in text_pieces], attempts))
    return [_joined(list(islice(outputs, len(text_pieces)))) for text_pieces in pieces_by_text]


def pieces(text: str) -> Iterator[str]:
    """Cut a text, between sentences, into cleaned pieces that are short enough for a small model to rewrite."""
    piece: list[str] = []
    previous: list[str] = []  # the last full piece, which takes in a remainder too short to stand alone
    for paragraph in filter(None, map(clean, text.splitlines())):
        for index, sentence in enumerate(map(str.split, sentences(paragraph))):
            if len(piece) >= MIN_PIECE_WORDS and (index == 0 or len(piece) + len(sentence) > MAX_PIECE_WORDS):
                if previous:
                    yield " ".join(previous)
                previous, piece = piece, []
            piece += sentence
    last = [previous + piece] if len(piece) < MIN_PIECE_WORDS / 2 else [previous, piece]
    yield from filter(None, map(" ".join, last))


def _joined(outputs: list[Output]) -> Output:
    """Join the accepted pieces of one text, or return a rejected one if too few were accepted."""
    if not outputs:
        return Output("", f"source over {MAX_SOURCE_WORDS:,} words")
    accepted = [output.text for output in outputs if not output.rejected]
    if len(accepted) < MIN_ACCEPTED * len(outputs):
        return next(output for output in outputs if output.rejected)
    return Output("\n\n".join(accepted), None)
