"""manifest.json: what a release holds, where it came from, and what its audit found."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field, field_validator

from evaluator.data.facets import STORED_FACETS
from evaluator.metrics.bootstrap import Interval
from evaluator.records import Json, Record
from evaluator.release.titles import default_title

# Format 2 adds the reserve and languages, and lets a source be raw, be sealed and name its data sets.
FORMAT, READABLE_FORMATS = 2, (1, 2)

NAME_PATTERN = r"^[a-z0-9][a-z0-9_.-]{0,49}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Title = Annotated[str, Field(max_length=100)]
SplitName = Literal["train", "dev", "test"]
ClassName = Literal["human", "machine"]
Exposure = Literal["public-source", "fresh"]
# By split and then by class, as in `counts["test"]["human"]`.
Counts = dict[SplitName, dict[ClassName, int]]


class SourceCard(Record):
    """One source. `revisions` identifies its files or models, and `dropped` counts its lost texts by reason.

    `cleaned` counts the texts of each class that went through cleaning, and `cleaning` those that each rule changed.
    `spared` names, for each attack, the rules that were left out because they would have erased it.
    The texts of a `raw` source are as they were published.
    """

    name: Name
    licence: str
    credit: str
    redistribute: bool
    exposure: Exposure
    sealed: bool = False
    datasets: list[str] = []
    revisions: dict[str, str]
    generation: Json | None = None
    kept: int
    dropped: dict[str, int]
    raw: bool = False
    cleaned: dict[ClassName, int] = {}
    cleaning: dict[str, dict[ClassName, int]] = {}
    spared: dict[str, list[str]] = {}


class SliceCard(Record):
    """One slice that a suite reports: a stored facet, and one of its values."""

    facet: str
    value: str

    @field_validator("facet")
    @classmethod
    def _is_stored(cls, facet: str) -> str:
        if facet not in STORED_FACETS:
            raise ValueError(f"must be one of {', '.join(STORED_FACETS)}")
        return facet


class SmallSlice(SliceCard):
    """A slice that is not reported, since one of its classes has only so many hidden `groups`."""

    groups: int


class Funnel(Record):
    """What became of the texts that one source offered one suite. Each that was `read` is `kept`, or `lost`.

    `lost` is by reason, the largest first, and covers the source's own losses. `kept` includes the reserve. A
    release that has grown has the funnels of each `release` that added to it.
    """

    source: Name
    release: str = ""
    read: dict[ClassName, int]
    lost: dict[str, dict[ClassName, int]]
    kept: dict[ClassName, int]


class SuiteCard(Record):
    """One suite. `reference` is the attack that marks its unattacked texts, which count in their own slice alone.

    `languages` are those stated or identified. It is `raw` if it has texts that are as they were published.
    `hidden_sources` are those of its `sources` that have no text in its public splits.
    """

    name: Name
    description: str
    ranked: bool
    title: Title
    sources: list[Name]
    reference: str
    exposure: dict[ClassName, Exposure]
    texts: Counts
    groups: Counts
    slices: list[SliceCard]
    dropped: dict[str, int]
    languages: list[str] = []
    hidden_sources: list[Name] = []
    raw: bool = False
    funnels: list[Funnel] = []
    unreported: list[SmallSlice] = []

    @property
    def is_human_only(self) -> bool:
        return not any(counts["machine"] for counts in self.texts.values())

    @property
    def public_sources(self) -> list[str]:
        return [name for name in self.sources if name not in self.hidden_sources]

    @property
    def has_public_splits(self) -> bool:
        return any(any(counts.values()) for split, counts in self.texts.items() if split != "test")


class Shortcuts(Record):
    """The AUROC, with its interval, that `length` alone and `formatting` alone give on some texts.

    `mark` is the formatting mark in which the classes differ most, and `mark_shares` the share of each that bears it.
    """

    length: Interval | None
    formatting: Interval | None
    mark: str = ""
    mark_shares: dict[ClassName, float] = {}


class AttackProof(Record):
    """The evidence that an attack's `texts` differ from unattacked ones.

    `compared` of them could be set beside their originals, and `changed` of those differ. If the attack consists of a
    mark, such as an invisible character, `marked` counts the texts that bear it.
    """

    texts: int
    compared: int
    changed: int
    marked: int | None = None

    @property
    def evidence(self) -> str:
        """What was found, in words."""
        findings = []
        if self.compared:
            findings.append(f"{self.changed:,} of {self.compared:,} differ from their originals")
        if self.marked is not None:
            findings.append(f"{self.marked:,} bear its mark")
        return "; ".join(findings) or "no originals to compare with"


class SuiteAudit(Shortcuts):
    """The shortcuts that one suite offers, as a whole and in each of its `languages` if it has several.

    `median_words`, `histogram` and `marks` describe each class, and `overlap` counts the hidden groups and texts that
    are public too.
    """

    median_words: dict[str, float]
    histogram: dict[str, list[int]]
    marks: dict[str, dict[str, float]]
    overlap: dict[str, int]
    languages: dict[str, Shortcuts] = {}
    attacks: dict[str, AttackProof] = {}


class Audit(Record):
    """What the audit found in each suite.

    A release passes if it has no `failures`. It cannot be published at all with slices that are `too_small`.
    """

    suites: dict[str, SuiteAudit]
    failures: list[str]
    too_small: list[str] = []


class Manifest(Record):
    """All that is known of a release without reading its tables.

    `files` holds the tables' hashes. A public download has no `recipe` and no `audit`. A release that is
    `grown_from` another holds all of that one's texts, unchanged.
    """

    format: int
    name: Name
    description: str
    demo: bool
    held_out: list[str]
    title: Title
    key_fingerprint: str
    files: dict[str, str]
    sources: list[SourceCard]
    suites: list[SuiteCard] = Field(min_length=1)
    recipe: Json | None = None
    audit: Audit | None = None
    grown_from: Name | None = None

    @property
    def is_human_only(self) -> bool:
        """Whether it has no machine text. It then has no ranked suite, and gives false accusations alone."""
        return all(suite.is_human_only for suite in self.suites)

    @property
    def is_test_only(self) -> bool:
        """Whether it has no public splits, and so nothing to train, check or calibrate on."""
        return not any(suite.has_public_splits for suite in self.suites)

    @property
    def ranked_suites(self) -> list[SuiteCard]:
        return [suite for suite in self.suites if suite.ranked]

    def title_of(self, facet: str, value: str) -> str:
        """Return the title that readers see for a value of a facet: the recipe's own, or else the default."""
        given = (self.recipe or {}).get("titles", {}).get(facet, {})
        return given.get(value) or default_title(facet, value)

    def titles_of(self, facet: str, values: Iterable[str]) -> dict[str, str]:
        """Return the titles of values that are shown together. Any that would share a title have their name added."""
        titles = {value: self.title_of(facet, value) for value in values}
        uses = Counter(titles.values())
        return {
            value: f"{title} ({value})" if uses[title] > 1 and title != value else title
            for value, title in titles.items()
        }
