"""Rewriting a text of any length, a paragraph at a time, so that none of it is cut off or left as it was."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from evaluator.building.cleaning import clean
from evaluator.building.generation.screening import UNCHANGED
from evaluator.building.generation.tasks import Task
from evaluator.building.generation.writer import Output, Writer
from evaluator.data.language import ENGLISH
from evaluator.data.prose import count_words, is_mostly_cjk, sentences

# A piece ends at the first paragraph end past the lower size, or before a sentence takes it past the upper.
MIN_PIECE_WORDS, MAX_PIECE_WORDS = 40, 130
MAX_SOURCE_WORDS = 2000
MIN_ACCEPTED = 2 / 3


def rewrite(writer: Writer, task: Task, texts: Sequence[str], attempts: int, language: str = ENGLISH) -> list[Output]:
    """Rewrite each text piece by piece. A rejected piece is left out, and too many of them reject the text."""
    pieces_by_text = [list(pieces(text, language)) if count_words(text) <= MAX_SOURCE_WORDS else [] for text in texts]
    outputs = iter(writer.write(task, list(chain.from_iterable(pieces_by_text)), attempts, language))
    rewritten = []
    for originals in pieces_by_text:
        of_text = list(islice(outputs, len(originals)))
        rewritten.append(_joined(_with_originals(of_text, originals) if task.keeps_wording else of_text))
    return rewritten


def pieces(text: str, language: str = ENGLISH) -> Iterator[str]:
    """Cut a text, between sentences, into cleaned pieces that are short enough for a small model to rewrite."""
    groups: list[list[str]] = [[]]
    words = 0  # in the last group
    for paragraph in text.splitlines():
        for index, sentence in enumerate(sentences(clean(paragraph, language), language)):
            length = count_words(sentence)
            if words >= MIN_PIECE_WORDS and (index == 0 or words + length > MAX_PIECE_WORDS):
                groups.append([])
                words = 0
            groups[-1].append(sentence)
            words += length
    if words < MIN_PIECE_WORDS / 2:  # too short to stand alone
        groups[-2:] = [list(chain.from_iterable(groups[-2:]))]
    separator = "" if is_mostly_cjk(text) else " "
    yield from filter(None, map(separator.join, groups))


def _with_originals(outputs: list[Output], originals: list[str]) -> list[Output]:
    """Complete a polished text with the pieces that were left as they were or rejected, so that none of it is lost.

    A model may rightly find nothing to polish in a piece. The text fails if it found nothing in any, or often failed.
    """
    failed = [output for output in outputs if output.rejected not in (None, UNCHANGED)]
    if len(failed) > (1 - MIN_ACCEPTED) * len(outputs) or all(output.rejected for output in outputs):
        return (failed or outputs)[:1]
    return [
        Output(original, None) if output.rejected else output
        for output, original in zip(outputs, originals, strict=True)
    ]


def _joined(outputs: list[Output]) -> Output:
    """Join the accepted pieces of one text, or return a rejected one if too few were accepted."""
    if not outputs:
        return Output("", f"source over {MAX_SOURCE_WORDS:,} words")
    accepted = [output.text for output in outputs if not output.rejected]
    if len(accepted) < MIN_ACCEPTED * len(outputs):
        return next(output for output in outputs if output.rejected)
    return Output("\n\n".join(accepted), None)
