"""`score`: running a detector over data of any size, with no labels, in a way that survives interruption."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detectors.protocol import Scale
from evaluator.data.ids import tied_to_texts
from evaluator.data.reading import Reader
from evaluator.data.wording import counted
from evaluator.destination import check_file
from evaluator.errors import Failure, InputError, Reason
from evaluator.integrity.independence import check_independence
from evaluator.local.items import BeforeSending
from evaluator.local.journal import Journal, Settled, identity_of
from evaluator.local.precision import load_fastest_harmless
from evaluator.local.run import LocalRun
from evaluator.local.score_output import Rows, is_integer, require_known_format, write_scores
from evaluator.local.sending import outgoing
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.seen import seen_in_training
from evaluator.scoring.check import CHECK_TEXTS, Checker, Sample
from evaluator.scoring.scorer import Scorer, shuffled

# Beyond this, different logits give the same probability.
MAX_LOGIT = 30


@dataclass(frozen=True)
class Scored:
    """What `score` did. Of the `texts`, `scored` distinct ones were scored by this run.

    `scale` is that of the numbers written, which are higher for machine text. They are in `scores` if they were to be
    kept.
    """

    texts: int
    scored: int
    scale: Scale
    warnings: list[str]
    scores: list[float]


def progress_file_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


def score_all(
    run: LocalRun, reader: Reader, out: Path | None, before_sending: BeforeSending, *, keeps_scores: bool = False
) -> Scored:
    """Score every text that `reader` gives, and write them to `out` with their ids.

    The data is read through once first, so that a fault in its last row does not cost the run.
    """
    run.require_trained()
    progress_file = None
    if out:
        require_known_format(out)
        check_file(out, [file.path for file in reader.files])
        # Nothing tells whether a function in memory is still the same one.
        progress_file = None if run.function else progress_file_of(out)
    journal = Journal(progress_file, identity_of(run.spec, may_reduce=run.may_reduce))
    is_written = False
    try:
        run.on_stage("Reading")
        has_integer_ids, warnings = _list_rows(reader, journal, run.spec.path)
        unscored = journal.count_unscored()
        settled = _score_the_rest(run, reader, journal, before_sending)
        scale = _written_scale(settled, journal, warnings)
        if out:
            write_scores(out, _written_rows(journal, settled, scale, has_integer_ids=has_integer_ids))
        is_written = True
        kept = _written_rows(journal, settled, scale, has_integer_ids=False) if keeps_scores else []
        return Scored(journal.count_rows(), unscored, scale, warnings, [score for _, some in kept for score in some])
    finally:
        journal.close(remove=is_written or journal.is_empty())


def _list_rows(reader: Reader, journal: Journal, detector: Path | None) -> tuple[bool, list[str]]:
    """Note every row's id and text. Return whether all the ids are whole numbers, and any warnings."""
    has_integer_ids = True
    seen: list[str] = []
    for batch in reader.batches():
        texts = batch.texts or []
        journal.add_rows(tied_to_texts(batch.ids, texts), texts)
        seen += [batch.ids[row] for row in seen_in_training(detector, texts)] if detector else []
        has_integer_ids = has_integer_ids and all(map(is_integer, batch.ids))
    warnings = list(reader.warnings)
    if seen:
        warnings.append(f"The detector had {counted(seen, 'text')} of these in its training data.")
    if repeated := journal.repeated_ids():
        warnings.append(f"The data has {counted(repeated, 'repeated id')}, and so do the scores.")
    return has_integer_ids, warnings


def _score_the_rest(run: LocalRun, reader: Reader, journal: Journal, before_sending: BeforeSending) -> Settled:
    """Score the texts that the journal lacks, if any, and return what it knows of the detector."""
    unscored = journal.count_unscored()
    if unscored or not journal.settled or not journal.settled.is_independent:
        if sent := outgoing(run.spec, (text for texts in _unscored(reader, journal) for text in texts)):
            before_sending(sent)
        with run.started() as scorer:
            scoring = _Scoring(run, scorer, journal, unscored)
            scoring.start(list(dict.fromkeys(next(reader.batches()).texts or [])))
            for texts in _unscored(reader, journal):
                scoring.score(texts)
    if not journal.settled or journal.count_unscored():
        raise InputError("The data changed while it was being scored. Run the same command again.")
    return journal.settled


def _written_scale(settled: Settled, journal: Journal, warnings: list[str]) -> Scale:
    """Choose probabilities wherever they keep the scores' order."""
    if settled.scale == "logit" and journal.largest_score() > MAX_LOGIT:
        warnings.append("The scores are logits, because they are so large that their probabilities would tie.")
        return "logit"
    if settled.scale == "raw" and not settled.higher_is_machine:
        warnings.append("The detector's scores are lower for machine text, so they were given a minus sign.")
    return "raw" if settled.scale == "raw" else "probability"


def _written_rows(journal: Journal, settled: Settled, scale: Scale, *, has_integer_ids: bool) -> Iterator[Rows]:
    score_scale = ScoreScale(settled.scale, settled.higher_is_machine)
    for ids, scores in journal.scored_rows():
        probabilities = score_scale.probabilities(scores) if scale == "probability" else None
        written = score_scale.oriented(scores) if probabilities is None else probabilities
        yield list(map(int, ids)) if has_integer_ids else ids, written.tolist()


def _unscored(reader: Reader, journal: Journal) -> Iterator[list[str]]:
    """Yield the distinct texts of each batch that have no score yet."""
    for batch in reader.batches():
        if texts := [text for text in dict.fromkeys(batch.texts or []) if journal.score_of(text) is None]:
            yield texts


class _Scoring:
    """One run's share of the scoring. Each call's scores go to the journal as it ends."""

    def __init__(self, run: LocalRun, scorer: Scorer, journal: Journal, total: int) -> None:
        self.run, self.scorer, self.journal, self.total = run, scorer, journal, total
        self.done = 0

    def start(self, first_texts: list[str]) -> None:
        """Load the detector in the precision that it had before, or choose one. Test code on the first texts."""
        scorer, settled = self.scorer, self.journal.settled
        known: dict[str, float] = {}
        if settled:
            scorer.load(settled.precision)
        elif scorer.spec.runs_pretrained:
            sample = Sample(first_texts, np.zeros(len(first_texts), dtype=np.int8))
            checker = Checker(scorer, sample, load_fastest_harmless)
            self.run.check(checker, self.total, calibrate=False)
            known = checker.known_scores
        else:
            scorer.load_widest()
        settled = settled or Settled(
            precision=scorer.precision,
            scale=scorer.score_scale.scale,
            higher_is_machine=scorer.score_scale.higher_is_machine,
            is_independent=scorer.spec.kind != "code",
        )
        self.journal.settle(settled)
        self.run.on_stage("Scoring")
        self._save(list(known), np.array(list(known.values())))
        if not settled.is_independent:
            self._test_independence(shuffled(first_texts)[:CHECK_TEXTS])
            self.journal.settle(settled.replace(is_independent=True))

    def score(self, texts: list[str]) -> None:
        self.scorer.score(texts, on_call=self._save)
        self.run.on_log(self.scorer.process.take_log())

    def _test_independence(self, sample: list[str]) -> None:
        """Refuse a detector whose scores depend on the rest of their batch, and keep none of them."""
        self.score([text for text in sample if self.journal.score_of(text) is None])
        scores = np.array([self.journal.score_of(text) for text in sample])
        try:
            check_independence(self.scorer, sample, scores, b"local")
        except Failure as failure:
            if failure.reason is Reason.UNSTABLE:
                self.journal.forget(sample)
            raise

    def _save(self, texts: list[str], scores: np.ndarray) -> None:
        self.journal.save(texts, scores)
        self.done += len(texts)
        self.run.on_progress(min(1, self.done / max(self.total, 1)))
