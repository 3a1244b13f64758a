"""Running the detectors among a comparison's items, with warnings of whatever makes their figures doubtful."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import replace

from detectors.languages import ANY_LANGUAGE
from evaluator.data.dataset import Dataset
from evaluator.data.wording import counted
from evaluator.errors import Failure, InputError
from evaluator.local import shared_passes
from evaluator.local.items import BeforeSending, Item
from evaluator.local.run import LocalRun
from evaluator.local.sending import outgoing
from evaluator.packages.languages import covers, describe_languages, languages_of
from evaluator.packages.seen import seen_in_training
from evaluator.reporting.flagging import DetectorScores, require_fitting_threshold
from evaluator.scoring.check import Check
from evaluator.scoring.scorer import Scorer


def run_all(
    runs: Sequence[tuple[Item, LocalRun]],
    dataset: Dataset,
    before_sending: BeforeSending,
    warnings: list[str],
    *,
    is_alone: bool,
) -> Iterator[DetectorScores]:
    """Yield each detector's scores, having first said what they would send. A failure is named unless it `is_alone`."""
    for _, run in runs:
        run.require_trained()
    for sent in filter(None, [outgoing(run.spec, dataset.texts) for _, run in runs]):
        before_sending(sent)
    for sharers in shared_passes.by_pass(runs):
        try:
            with ExitStack() as stack:
                shared = shared_passes.SharedPass(stack) if len(sharers) > 1 else None
                for item, run in sharers:
                    with shared.started(run) if shared else nullcontext() as scorer:
                        scores = _run(item, run, dataset, warnings, scorer)
                    yield scores
        except Failure as failure:
            if is_alone:
                raise
            raise InputError(f"{item.name}: {failure}") from failure


def _run(item: Item, run: LocalRun, dataset: Dataset, warnings: list[str], scorer: Scorer | None) -> DetectorScores:
    def check_threshold(check: Check) -> None:
        if item.threshold is not None:
            require_fitting_threshold(item.name, item.threshold, check.score_scale)

    def on_stage(stage: str) -> None:
        run.on_stage(f"{item.name}: {stage.lower()}")

    language_warnings: list[str] = []
    with ThreadPoolExecutor(1) as pool:  # languages are identified while the detector's process starts
        withheld = pool.submit(outside_its_languages, item.name, languages_of(run.spec), dataset, language_warnings)
        reporting_run = replace(run, on_check=check_threshold, on_stage=on_stage)
        outcome = reporting_run.score(dataset.texts, dataset.labels, started=scorer)
    warnings += [f"{item.name} {sentence}" for sentence in outcome.failed_tests()]
    if run.spec.path and (rows := seen_in_training(run.spec.path, dataset.texts)):
        warnings.append(
            f"{item.name} had {counted([dataset.ids[row] for row in rows], 'text')} of these {len(dataset):,} in its "
            "training data, so its figures are better than they would be on new texts."
        )
    warnings += language_warnings
    return DetectorScores(
        item.name, outcome.scores, outcome.check.score_scale, item.threshold, outcome.to_json(), withheld.result()
    )


def outside_its_languages(name: str, languages: list[str], dataset: Dataset, warnings: list[str]) -> str | None:
    """Warn of texts in languages that a detector is not made for. If most are, return what replaces its verdict."""
    if not languages or ANY_LANGUAGE in languages:
        return None
    outside = {code: share for code, share in dataset.language_shares.items() if not covers(languages, code)}
    if not outside:
        return None
    share = sum(outside.values())
    sentence = (
        f"{name} is made for {describe_languages(languages)}, and about {share:.0%} of these texts are in "
        f"{describe_languages(list(outside))}"
    )
    warnings.append(f"{sentence}. Its scores on those are no evidence about who wrote them.")
    return f"{sentence}, so it gets no verdict." if share > 0.5 else None
