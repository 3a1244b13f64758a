"""A release's facts and audit, laid out for its public card and for the admin."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple
from urllib.parse import urlsplit

from evaluator.building.audit import LENGTH_BINS, LIMITS
from evaluator.data.language import language_name
from evaluator.release import limits
from evaluator.release.exposure import sealed_sources
from evaluator.release.folder import HIDDEN
from evaluator.release.manifest import ClassName, Manifest, Shortcuts, SourceCard, SuiteAudit, SuiteCard
from evaluator.reporting.escaping import latex_text
from leaderboard.latex import bibtex_entry
from leaderboard.releases.models import Disclosure, Release

# A length plot's geometry, in its SVG's units
BIN_WIDTH, BASELINE, TALLEST = 22, 80, 72
# A card names so many formatting marks, if the classes' shares of texts with them differ by at least so much.
MAX_MARKS, MIN_MARK_GAP = 3, 0.02


class Bar(NamedTuple):
    """One bar of a length plot: the `share` of the texts of one class, or `side`, that are in one bin."""

    side: str
    share: float
    x: int
    y: float
    height: float


class Tick(NamedTuple):
    """A count of words, and its place along a length plot."""

    x: int
    words: int


class Mark(NamedTuple):
    """A formatting mark, and the share of each class's texts that have it."""

    name: str
    human: float
    machine: float

    @property
    def gap(self) -> float:
        return abs(self.human - self.machine)


class Rule(NamedTuple):
    """A cleaning rule, with the number and the share of a source's texts that it changed in each class."""

    name: str
    human: int
    machine: int
    human_share: float | None
    machine_share: float | None


class AuditedSuite(NamedTuple):
    """A suite with its audit, its length plot, and the marks in which its classes differ most.

    `sources` are those of its sources that may be named.
    """

    card: SuiteCard
    sources: list[str]
    is_sealed: bool
    audit: SuiteAudit
    bars: list[Bar]
    marks: list[Mark]

    @property
    def stated_languages(self) -> list[str]:
        return sorted(map(language_name, self.card.languages))

    @property
    def languages(self) -> list[tuple[str, Shortcuts]]:
        """The name of each language, with the shortcuts that its texts offer."""
        return sorted((language_name(code), shortcuts) for code, shortcuts in self.audit.languages.items())


class Link(NamedTuple):
    """Where a source can be found."""

    text: str
    url: str


class UsedSource(NamedTuple):
    """A source with its links, and the titles of the suites that it feeds."""

    card: SourceCard
    links: list[Link]
    suites: list[str]


class Card(NamedTuple):
    """What the template releases/contents.html shows. `sent_out` lists the endpoints that were sent hidden text."""

    suites: list[AuditedSuite]
    sources: list[UsedSource]
    withheld_sources: int
    sent_out: list[Disclosure]
    limits: Mapping[str, float]
    ticks: list[Tick]
    missing_figures: list[str]

    @property
    def has_raw_suites(self) -> bool:
        return any(suite.card.raw for suite in self.suites)

    @property
    def rules_by_source(self) -> list[tuple[SourceCard, list[Rule]]]:
        return [(source.card, rules) for source in self.sources if (rules := rules_of(source.card))]

    @property
    def largest_loss(self) -> str:
        """For staff alone, since it may name a sealed source."""
        return limits.largest_loss(funnel for suite in self.suites for funnel in suite.card.funnels)

    @property
    def unreported_slices(self) -> list[str]:
        return [sentence for suite in self.suites if (sentence := limits.unreported_slices(suite.card))]

    @property
    def has_attacks(self) -> bool:
        return any(suite.audit.attacks for suite in self.suites)


def card_of(release: Release, *, for_staff: bool = False) -> Card:
    """Lay out a release's card. The public's leaves out sealed sources until the release retires."""
    sealed = sealed_sources(release.manifest)
    withheld = set() if for_staff else sealed & _still_sealed()
    suites = []
    for suite in release.suites:
        audit = release.audit.suites[suite.name]
        is_sealed = not sealed.isdisjoint(suite.sources)
        named = [name for name in suite.sources if name not in withheld]
        suites.append(AuditedSuite(suite, named, is_sealed, audit, _bars(audit.histogram), _marks(audit.marks)))
    ticks = [Tick(BIN_WIDTH * (index + 1), words) for index, words in enumerate(LENGTH_BINS)]
    return Card(
        suites=suites,
        sources=[_used(source, release.manifest) for source in release.manifest.sources if source.name not in withheld],
        withheld_sources=len(withheld),
        sent_out=_sent_out(),
        limits=LIMITS,
        ticks=ticks[1::2],
        missing_figures=limits.missing_figures(release.manifest),
    )


def rules_of(source: SourceCard) -> list[Rule]:
    """List the cleaning rules that changed a source's texts, those that changed the most first."""

    def share(counts: Mapping[ClassName, int], name: ClassName) -> float | None:
        return counts[name] / source.cleaned[name] if source.cleaned.get(name) else None

    rules = [
        Rule(name, counts["human"], counts["machine"], share(counts, "human"), share(counts, "machine"))
        for name, counts in source.cleaning.items()
    ]
    return sorted(rules, key=lambda rule: -(rule.human + rule.machine))


def citation(release: Release, address: str) -> str:
    """Return the BibTeX entry that cites a release."""
    return bibtex_entry(
        f"detectboard-{release.name}",
        title=latex_text(f"Detectboard release {release.name}"),
        year=release.published_at and release.published_at.year,
        url=address,
        note=f"SHA-256 of the hidden split begins {release.manifest.files[HIDDEN]:.16}",
    )


def _used(source: SourceCard, manifest: Manifest) -> UsedSource:
    suites = [suite.title for suite in manifest.suites if source.name in suite.sources]
    return UsedSource(source, _links(source, manifest), suites)


def _links(source: SourceCard, manifest: Manifest) -> list[Link]:
    """Link a source's own page, its repository, its Hub data sets and the papers that its credit cites."""
    # An uploaded release's manifest may hold anything as its recipe.
    in_recipe: object = manifest.recipe
    for key in ("sources", source.name):
        in_recipe = in_recipe.get(key) if isinstance(in_recipe, dict) else None
    stated = in_recipe if isinstance(in_recipe, dict) else {}
    links = []
    if page := re.fullmatch(r"https?://(\S+)", str(stated.get("url"))):
        links.append(Link(page[1], page[0]))
    if repository := re.match(r"([\w.-]+/[\w.-]+)@(\S+)", str(stated.get("github"))):
        links.append(Link(f"github.com/{repository[1]}", f"https://github.com/{repository[1]}/tree/{repository[2]}"))
    links += [Link(f"{name} on the Hub", f"https://huggingface.co/datasets/{name}") for name in source.datasets]
    papers = re.findall(r"arXiv:(\d{4}\.\d{4,5})", source.credit)
    return links + [Link(f"arXiv:{paper}", f"https://arxiv.org/abs/{paper}") for paper in papers]


def _sent_out() -> list[Disclosure]:
    """List the disclosures whose run went on to hidden text. One that ended on public text sent none.

    A question stays hidden from one release to the next, so those of every release count. Closed detectors are left
    out, since the groups that they were sent are counted one by one.
    """
    alike = defaultdict(list)
    for disclosure in Disclosure.objects.filter(closed_entry=None).select_related("release"):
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
    """Return the sources that any draft or live release seals, which a retired release must not give away."""
    manifests = Release.objects.filter(retired_at=None).values_list("manifest", flat=True)
    return {name for manifest in manifests for name in sealed_sources(manifest)}


def _bars(histogram: dict[str, list[int]]) -> list[Bar]:
    """Draw each class's share of its own texts in each bin, side by side."""
    shares = {side: [count / sum(counts) for count in counts] for side, counts in histogram.items()}
    highest = max(map(max, shares.values()))
    bars = []
    for side, values in shares.items():
        offset = 2 if side == "human" else 11
        for index, share in enumerate(values):
            if share:
                height = TALLEST * share / highest
                bars.append(
                    Bar(
                        side,
                        share,
                        x=BIN_WIDTH * index + offset,
                        y=round(BASELINE - height, 1),
                        height=round(height, 1),
                    )
                )
    return bars


def _marks(shares: dict[str, dict[str, float]]) -> list[Mark]:
    """Return the formatting marks in which the classes differ most."""
    marks = [Mark(name, shares["human"][name], share) for name, share in shares.get("machine", {}).items()]
    telling = [mark for mark in marks if mark.gap >= MIN_MARK_GAP]
    return sorted(telling, key=lambda mark: -mark.gap)[:MAX_MARKS]
