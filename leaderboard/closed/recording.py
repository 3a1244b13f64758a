"""From stored scores to figures on a closed entry's texts: its own, and those of the release's ranked runs."""

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from evaluator.data.dataset import Dataset
from evaluator.metrics.bootstrap import Estimate, Interval
from evaluator.metrics.names import HIDDEN_DECIMALS, OVERALL
from evaluator.release import folder
from evaluator.release.roles import overall_suites
from evaluator.reporting.estimates import measure_suites
from evaluator.reporting.report import report
from leaderboard.closed.answers import StoredAnswers
from leaderboard.closed.models import ClosedEntry, ClosedFindings, SampleResult, SuiteFigures
from leaderboard.closed.texts import scored_rows
from leaderboard.jobs.models import Stage
from leaderboard.releases import files
from leaderboard.results.comparison import default_metric, stored_estimate
from leaderboard.results.recording import score_by_text
from leaderboard.submissions.models import Run, State

# Then the worker looks for more urgent work.
RUNS_AT_ONCE = 20


def findings_of(entry: ClosedEntry, answers: StoredAnswers) -> tuple[ClosedFindings, bytes]:
    """Compute a fully answered entry's findings, and the replicates of its overall figures. Nothing is saved."""
    release, dataset = files.fetch(entry.release), scored_rows(entry)
    answer_of = {text: answers.answer_to(text) for text in dataset.texts}
    scores = np.array([answer_of[text].score for text in dataset.texts], dtype=float)
    reports = report(release, dataset, scores, entry.score_scale, threshold=None, dev_scores={})
    figures = {}
    for key, each in reports.items():
        suites = [suite.name for suite in overall_suites(release.manifest)] if key == OVERALL else [key]
        labels = dataset.labels[np.isin(dataset.columns["suite"], suites)]
        half = each.details["half"]
        figures[key] = SuiteFigures(
            human=int((labels == 0).sum()),
            machine=int(labels.sum()),
            metrics=each.estimate.summary(HIDDEN_DECIMALS),
            half={"flagged": half["flagged"], "caught": half["caught"]} if half else None,
        )
    findings = ClosedFindings(
        texts=len(answer_of),
        groups=len(set(dataset.groups)),
        truncated=sum(map(entry.description.truncates, answer_of)),
        first_answer_at=min(answer.saved_at for answer in answer_of.values()),
        last_answer_at=max(answer.saved_at for answer in answer_of.values()),
        figures=figures,
    )
    return findings, reports[OVERALL].estimate.replicates.astype("<f8").tobytes()


def estimate_of(entry: ClosedEntry) -> Estimate:
    """Return a scored entry's overall estimate."""
    assert entry.findings is not None and entry.replicates is not None
    return stored_estimate(entry.findings.figures[OVERALL].metrics, entry.replicates)


def figure_and_difference(other: Estimate, entry: ClosedEntry) -> tuple[Interval | None, Interval | None]:
    """Return the figure of another detector on an entry's texts, and its paired difference from the entry's."""
    key = default_metric(entry.release)
    figure = other.summary(HIDDEN_DECIMALS)[key]
    # From rounded values on both sides, as on the board, so that the difference gives away no further digits.
    rounded = other._replace(values=other.values.round(HIDDEN_DECIMALS))
    return figure, rounded.minus(estimate_of(entry)).summary(HIDDEN_DECIMALS)[key]


def entries_to_update() -> QuerySet[ClosedEntry]:
    """Return the scored entries on whose texts some ranked run has yet to be measured."""
    measured = SampleResult.objects.filter(entry=OuterRef(OuterRef("pk")), run=OuterRef("pk"))
    unmeasured = Run.objects.filter(~Exists(measured), release=OuterRef("release"), state=State.RANKED)
    return ClosedEntry.objects.filter(Exists(unmeasured), findings__isnull=False)


def measure_runs(entry: ClosedEntry) -> None:
    """Measure some more of a release's ranked runs on an entry's texts. No detector is run."""
    release, dataset = files.fetch(entry.release), scored_rows(entry)
    unmeasured = entry.release.runs.filter(state=State.RANKED).exclude(pk__in=entry.sample_results.values("run"))
    results = []
    for run in unmeasured.defer("log", "staff_log")[:RUNS_AT_ONCE]:
        figure, difference = figure_and_difference(_measure(run, release, dataset), entry)
        results.append(SampleResult(entry=entry, run=run, figure=figure, difference=difference))
    SampleResult.objects.bulk_create(results, ignore_conflicts=True)  # another worker may have got there first


def _measure(run: Run, release: folder.Release, dataset: Dataset) -> Estimate:
    score_of = score_by_text(run, Stage.SHARD)
    scores = np.array([score_of[text] for text in dataset.texts])
    return measure_suites(release, dataset, scores, run.score_scale)[OVERALL]
