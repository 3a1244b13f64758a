"""Rewriting a text of any length, a paragraph at a time, so that none of it is cut off or left as it was."""

from collections.abc import Iterator, Sequence
from itertools import islice

from evaluator.building.cleaning import clean
from evaluator.building.generation.tasks import Task
from evaluator.building.generation.writer import Output, Writer
from evaluator.data.prose import sentences

# A piece ends at the first paragraph end past the lower size in words, or before a sentence takes it past the upper.
PIECE_WORDS = (40, 130)
MAX_SOURCE_WORDS = 2000
MIN_ACCEPTED = 2 / 3


def rewrite(writer: Writer, task: Task, texts: Sequence[str], attempts: int) -> list[Output]:
    """A rejected piece is left out. If too many are, so is the text."""
    cut = [list(pieces(text)) if len(text.split()) <= MAX_SOURCE_WORDS else [] for text in texts]
    outputs = iter(writer.write(task, [piece for parts in cut for piece in parts], attempts))
    return [_joined(list(islice(outputs, len(parts)))) for parts in cut]


def pieces(text: str) -> Iterator[str]:
    piece: list[str] = []
    held: list[str] = []  # the last full piece, which takes in a remainder too short to stand alone
    for paragraph in filter(None, map(clean, text.splitlines())):
        for index, sentence in enumerate(map(str.split, sentences(paragraph))):
            if len(piece) >= PIECE_WORDS[0] and (index == 0 or len(piece) + len(sentence) > PIECE_WORDS[1]):
                yield from filter(None, [" ".join(held)])
                held, piece = piece, []
            piece += sentence
    last = [held + piece] if len(piece) < PIECE_WORDS[0] / 2 else [held, piece]
    yield from filter(None, map(" ".join, last))


def _joined(outputs: list[Output]) -> Output:
    if not outputs:
        return Output("", f"source over {MAX_SOURCE_WORDS:,} words")
    accepted = [output.text for output in outputs if not output.rejected]
    if len(accepted) < MIN_ACCEPTED * len(outputs):
        return next(output for output in outputs if output.rejected)
    return Output("\n\n".join(accepted), None)
