"""Fills a benchmark's board with entries that measure no detector. Their results have the size of real ones."""

import tracemalloc

import numpy as np
from django.db import transaction

from benchmarks.slices import noisy_scores
from benchmarks.table import timed
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.reporting.findings import Findings
from evaluator.reporting.report import report
from evaluator.scoring.provenance import Provenance
from leaderboard.accounts.models import User
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.models import RankRanges, Result
from leaderboard.results.ranges import ranges_of
from leaderboard.submissions.models import PublicCheck, Run, State, Submission
from leaderboard.workflows import upkeep


def fill(count: int) -> None:
    """Prints the seconds that the last entry took to get its rank, and the other slices, and `cost_of_rank_ranges`."""
    release, generator = Release.objects.get(), np.random.default_rng(0)
    split = (opened := files.fetch(release)).split("test")
    reports = report(opened, split, noisy_scores(split), ScoreScale(), 0.7, {})
    results, owner = [Result.of(Run(), key, each) for key, each in reports.items()], User.objects.get()
    summaries = {result.slice: result.metrics for result in results}

    def add(number: int) -> None:
        submission = Submission.objects.create(
            owner=owner, name=f"Filler {number}", spec=Spec("code"), needs_sandbox=True
        )
        facts = {
            "provenance": Provenance(device="none"),
            "findings": Findings(),
            "public_check": PublicCheck(score_scale=ScoreScale()),
        }
        run = Run.objects.create(submission=submission, release=release, state=State.RANKED, attempted=True, **facts)
        shift, order = round(generator.uniform(-0.1, 0.1), 4), generator.permutation(1000)
        for result in results:
            metrics = {
                k: f and {end: round(v + shift, 4) for end, v in f.items()} for k, f in summaries[result.slice].items()
            }
            result.pk, result.run, result.metrics = None, run, metrics
            result.replicates = reports[result.slice].estimate.replicates[order].tobytes()
        Result.objects.bulk_create(results)

    with transaction.atomic():
        for number in range(count - 1):
            add(number)
    reranking = timed(lambda: (add(count), ranking.board(release)))[1]
    print(reranking, timed(lambda: upkeep.do_some(lambda: False))[1], *cost_of_rank_ranges(release))


def cost_of_rank_ranges(release: Release) -> tuple[float, int]:
    """Return the seconds, and the most bytes held, in working out the overall rank ranges from the stored results."""
    runs = list(release.runs.values_list("pk", flat=True))

    def work_out() -> None:
        RankRanges.objects.all().delete()
        ranges_of(release.pk, OVERALL, runs, METRICS[0], every_version=False)

    stored = list(RankRanges.objects.all())
    seconds = timed(work_out)[1]
    tracemalloc.start()
    work_out()
    RankRanges.objects.all().delete()
    RankRanges.objects.bulk_create(stored)
    return seconds, tracemalloc.get_traced_memory()[1]
