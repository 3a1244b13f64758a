"""The table of false accusations: each entry's rates at a threshold, and the columns that can order them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

from evaluator.metrics.names import OVERALL, TARGET_FPRS, ThresholdName
from evaluator.metrics.operating import AtThreshold, Details, Rate
from leaderboard.results.models import Result
from leaderboard.results.ranking import with_details
from leaderboard.results.roster import Entry

NO_RATES = AtThreshold(flagged=None, caught=None)


class Column(NamedTuple):
    """A column, with a `unit` to go under its label. It holds a rate at the threshold, or the TPR at a fixed `fpr`."""

    key: str
    label: str
    unit: str
    counts: Literal["human", "machine"]
    fpr: str = ""

    @property
    def higher_is_better(self) -> bool:
        return self.counts == "machine"


COLUMNS = {
    column.key: column
    for column in (
        Column("flagged", "Flagged", "per 1,000 humans", "human"),
        Column("most_flagged", "Worst slice", "per 1,000", "human"),
        Column("non_native", "Non-native", "per 1,000", "human"),
        Column("caught", "Caught", "machine texts", "machine"),
        Column("least_caught", "Worst slice", "caught", "machine"),
        *(Column(f"tpr_{fpr.removesuffix('%')}", "Caught", f"at {fpr} FPR", "machine", fpr) for fpr in TARGET_FPRS),
    )
}
# The table is ordered by the first of these that it has: what is caught at a safe rate, if that can be measured.
DEFAULT_ORDERS = ("tpr_1", "tpr_5", "flagged")


class EntryRates(NamedTuple):
    """An entry's `rates` on one slice, at the `threshold` named. A `note` says what is amiss with that threshold."""

    entry: Entry
    threshold: ThresholdName
    rates: AtThreshold
    tpr: dict[str, float | None]
    note: str

    def rate(self, column: Column) -> Rate | None:
        """Return its rate in a column that is taken at the threshold."""
        return cast(Rate | None, self.rates.get(column.key))

    def value(self, column: Column) -> float | None:
        """Return its share in any column."""
        if column.fpr:
            return self.tpr[column.fpr]
        rate = self.rate(column)
        return rate["value"] if rate else None


def flags_nothing(rates: AtThreshold | None) -> bool:
    """Say whether no text at all passes a threshold, among texts of both classes."""
    return rates is not None and all(rate and rate["value"] == 0 for rate in (rates["flagged"], rates["caught"]))


def lacks_safe_threshold(overall: Details) -> bool:
    """Say whether a detector can keep to 1% of false accusations only by flagging nothing.

    That befalls one that gives its top score to over 1% of human texts, as one that answers 0 or 1 does. On few texts
    any threshold may flag nothing by chance, so one that is tuned on those texts must catch nothing too.
    """
    return flags_nothing(overall["dev"]) and not overall["tpr"]["1%"]


def rates_of(entries: list[Entry], key: str, threshold: ThresholdName) -> list[EntryRates]:
    """Return each entry's rates on the slice with this key.

    One that lacks a safe threshold would seem to accuse nobody, so its rates are given at its own 0.5 instead.
    """
    detailed = with_details(entries, key)
    if key == OVERALL:
        overall = {entry.id: entry.details for entry in detailed}
    else:
        stored = Result.objects.filter(run__in=[entry.id for entry in entries], slice=OVERALL)
        overall = dict(stored.values_list("run_id", "details"))
    rows = []
    for entry in detailed:
        whole = overall[entry.id]
        assert entry.details is not None
        assert whole is not None
        used, note = threshold, ""
        if threshold == "dev" and lacks_safe_threshold(whole) and whole["half"]:
            used, note = "half", "No safe threshold, so these rates are at its own 0.5"
        if flags_nothing(whole[used]):
            note = "It flags no text at all"
        rows.append(EntryRates(entry, used, entry.details[used] or NO_RATES, entry.details["tpr"], note))
    return rows


def columns_of(rows: Sequence[EntryRates]) -> list[Column]:
    """List the columns in which any row has a figure. The share of humans flagged is always one."""
    return [
        column
        for column in COLUMNS.values()
        if column.key == "flagged" or any(row.value(column) is not None for row in rows)
    ]


def first_of(keys: Sequence[str], columns: Sequence[Column]) -> Column:
    """Return the first of the columns named that a table has, or else the one that orders it by default."""
    return next(COLUMNS[key] for key in (*keys, *DEFAULT_ORDERS) if COLUMNS.get(key) in columns)


def ordered(rows: Sequence[EntryRates], by: Column) -> list[EntryRates]:
    """Sort rows best first, and those without the figure last. Of equals, the better ranked comes first.

    Rates with a note follow the others, or a detector that flags every text, or none, would lead.
    """
    sign = -1 if by.higher_is_better else 1

    def place(row: EntryRates) -> tuple[bool, bool, float]:
        value = row.value(by)
        return value is None, bool(row.note) and not by.fpr, sign * (value or 0)

    return sorted(rows, key=place)
