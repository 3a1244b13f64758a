"""A release's facts and audit, laid out for its public card and for the admin."""

from collections import defaultdict
from itertools import compress
from typing import Any
from urllib.parse import urlsplit

from evaluator.building.audit import LENGTH_BINS, LIMITS
from evaluator.release.exposure import sealed_sources
from evaluator.release.folder import HIDDEN
from leaderboard.latex import bibtex_entry, latex_text
from leaderboard.releases.models import Disclosure, Release

# A length plot's geometry, in its SVG's units
BIN_WIDTH, BASELINE, TALLEST = 22, 80, 72


def card_of(release: Release, *, for_staff: bool = False) -> dict[str, Any]:
    """Sealed sources are left out of the public's card until the release retires."""
    sealed = sealed_sources(release.manifest)
    withheld = set() if for_staff else sealed & _still_sealed()
    suites = []
    for suite in release.suites:
        found = release.audit.suites[suite.name]
        suites.append(
            suite.to_json()
            | {
                "is_sealed": not sealed.isdisjoint(suite.sources),
                "audit": found,
                "bars": _bars(found.histogram),
                "marks": _marks(found.marks),
            }
        )
    ticks = [{"x": BIN_WIDTH * (index + 1), "words": words} for index, words in enumerate(LENGTH_BINS)][1::2]
    return {
        "release": release,
        "suites": suites,
        "sources": [source for source in release.manifest.sources if source.name not in withheld],
        "withheld_sources": len(withheld),
        "sent_out": _sent_out(),
        "limits": LIMITS,
        "ticks": ticks,
    }


def citation(release: Release, address: str) -> str:
    return bibtex_entry(
        f"detectboard-{release.name}",
        title=latex_text(f"Detectboard release {release.name}"),
        year=release.published_at and release.published_at.year,
        url=address,
        note=f"SHA-256 of the hidden split begins {release.manifest.files[HIDDEN]:.16}",
    )


def _sent_out() -> list[Disclosure]:
    """List the disclosures whose run went on to hidden text. One that ended on public text sent none.

    A question stays hidden from one release to the next, so those of every release count.
    """
    alike = defaultdict(list)
    for disclosure in Disclosure.objects.select_related("release"):
        alike[disclosure.release, disclosure.host, disclosure.model].append(disclosure)
    sent: list[Disclosure] = []
    for (release, host, model), disclosures in alike.items():
        # Each was made together with a submission. If the two cannot be paired off, all are shown.
        reached = _reached_hidden_text(release, host, model)
        sent += compress(disclosures, reached) if len(reached) == len(disclosures) else disclosures
    return sorted(sent, key=lambda disclosure: disclosure.pk)


def _reached_hidden_text(release: Release, host: str, model: str) -> list[bool]:
    """Say for each submission of this endpoint, oldest first, whether any of its runs was given hidden text."""
    runs = release.runs.filter(submission__owner=None, submission__builtin="", submission__spec__options__model=model)
    submissions = dict.fromkeys(run.submission for run in runs.select_related("submission").order_by("submission_id"))
    return [
        submission.runs.filter(attempted=True).exists()
        for submission in submissions
        if urlsplit(submission.spec.options["url"]).hostname == host
    ]


def _still_sealed() -> set[str]:
    """A retired release must not give away a source that another, or a draft, still keeps sealed."""
    manifests = Release.objects.filter(retired_at=None).values_list("manifest", flat=True)
    return {name for manifest in manifests for name in sealed_sources(manifest)}


def _bars(histogram: dict[str, list[int]]) -> list[dict[str, Any]]:
    """Each class's share of its own texts in each bin, side by side."""
    shares = {side: [count / sum(counts) for count in counts] for side, counts in histogram.items()}
    highest = max(map(max, shares.values()))
    return [
        {
            "side": side,
            "share": share,
            "x": BIN_WIDTH * index + (2 if side == "human" else 11),
            "y": round(BASELINE - TALLEST * share / highest, 1),
            "height": round(TALLEST * share / highest, 1),
        }
        for side, values in shares.items()
        for index, share in enumerate(values)
        if share
    ]


def _marks(marks: dict[str, dict[str, float]]) -> list[tuple[str, float, float]]:
    """The formatting marks in which the classes differ most."""
    pairs = [(name, marks["human"][name], share) for name, share in marks.get("machine", {}).items()]
    return sorted((p for p in pairs if abs(p[1] - p[2]) >= 0.02), key=lambda p: -abs(p[1] - p[2]))[:3]
