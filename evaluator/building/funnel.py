"""Following each source's texts from its files into a suite, and saying why a suite came out without enough."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import CLASSES, HUMAN, MACHINE, Corpus, Row, by_class
from evaluator.building.suites import rows_of
from evaluator.errors import InputError
from evaluator.release.folder import SPLITS
from evaluator.release.limits import describe_counts, describe_losses, largest_loss
from evaluator.release.manifest import ClassName, Funnel
from evaluator.release.slices import MANY_TEXTS_PER_GROUP

# With fewer groups than this, a split can be empty by chance.
FEW_GROUPS = 20


def funnels_of(suite: Suite, corpus: Corpus, sources: Mapping[str, Corpus]) -> list[Funnel]:
    """Return a funnel for each source of a built suite, those that lost the most first. Earlier rows are in none."""
    losses = corpus.losses.copy()
    for name in sources.keys() & {*suite.sources, *suite.human_sources}:
        offered = (HUMAN, MACHINE) if name in suite.sources else (HUMAN,)
        losses.update({loss: count for loss, count in sources[name].losses.items() if loss.label in offered})
    kept = Counter((row.source, row.label) for row in corpus.rows if not row.id)
    lost = defaultdict[str, dict[str, Counter[int]]](lambda: defaultdict(Counter))
    for loss, count in (+losses).items():
        lost[loss.source][loss.reason][loss.label] += count
    funnels = []
    for name in sorted({source for source, _ in kept} | lost.keys()):
        reasons = sorted(lost[name].items(), key=lambda item: (-item[1].total(), item[0]))
        kept_here = Counter({label: kept[name, label] for label in (HUMAN, MACHINE)})
        funnels.append(
            Funnel(
                source=name,
                read=by_class(sum(lost[name].values(), kept_here)),
                lost={reason: by_class(counts) for reason, counts in reasons},
                kept=by_class(kept_here),
            )
        )
    return sorted(funnels, key=lambda funnel: sum(funnel.kept.values()) - sum(funnel.read.values()))


def require_enough(recipe: Recipe, suite: Suite, corpus: Corpus, sources: Mapping[str, Corpus]) -> None:
    """Raise an `InputError` if a split that the suite needs lacks a class that it needs."""
    counts = Counter((row.split, row.label) for row in corpus.rows)
    is_test_set = all(row.source_split == "test" for row in rows_of(suite, sources))
    for split in SPLITS if suite.ranked and not (recipe.is_hidden(suite) or is_test_set) else ["test"]:
        for label in [HUMAN] if suite.human_only else [HUMAN, MACHINE]:
            if not counts[split, label]:
                funnels = funnels_of(suite, corpus, sources)
                cause = _cause(suite, rows_of(suite, sources), funnels, split, label)
                raise InputError("\n".join([cause, *describe_funnels(funnels)]))


def describe_funnels(funnels: list[Funnel]) -> list[str]:
    """Describe each funnel on a line."""
    lines = ["From rows read to texts kept, as human + machine:"]
    for funnel in funnels:
        read, kept = describe_counts(funnel.read), describe_counts(funnel.kept)
        lost = "; ".join(describe_losses(funnel)) or "none"
        lines.append(f"  {funnel.source}: read {read}, kept {kept}. Lost: {lost}.")
    return lines


def _cause(suite: Suite, usable: list[Row], funnels: list[Funnel], split: str, label: int) -> str:
    """Name the first step at which things went wrong, since every later loss follows from it."""
    if suite.of:
        return f"Suite {suite.name} is empty: no hidden group of {suite.of} has both a human and a machine text."
    needed = {HUMAN} if suite.human_only else {HUMAN, MACHINE}
    if absent := [CLASSES[each] for each in sorted(needed - {row.label for row in usable})]:
        kind = f"{absent[0]} text" if len(absent) == 1 else "text"
        if loss := largest_loss(_only_classes(funnel, absent) for funnel in funnels):
            return f"Suite {suite.name} has no usable {kind}. {loss}"
        remedy = " For human text alone, set human_only = true and ranked = false." if absent == ["machine"] else ""
        return f"Suite {suite.name} has no {kind}: no row of its sources has that label.{remedy}"
    if grouping := _too_few_groups(usable):
        return f"Suite {suite.name} cannot be split: {grouping}"
    lack = f"Suite {suite.name} has no {CLASSES[label]} text in its {split} split."
    groups = len({row.group for row in usable})
    if groups >= FEW_GROUPS and any(row.split == split and row.label == label for row in usable):
        return f"{lack} {largest_loss(funnels)}"
    if all(row.source_split for row in usable):
        return f'{lack} Its sources give their own splits. To split them by the key instead, set fields.split = "".'
    return f"{lack} Its usable texts are of only {groups:,} groups. {largest_loss(funnels)}".strip()


def _only_classes(funnel: Funnel, names: list[ClassName]) -> Funnel:
    """Return a funnel without the losses of other classes."""
    lost = {reason: {name: counts[name] for name in names} for reason, counts in funnel.lost.items()}
    return funnel.replace(lost={reason: counts for reason, counts in lost.items() if any(counts.values())})


def _too_few_groups(rows: list[Row]) -> str:
    """Say what has tied many texts into a few groups, if something has."""
    groups = Counter(row.group for row in rows)
    largest, size = groups.most_common(1)[0]
    is_few = len(groups) < FEW_GROUPS and len(rows) >= MANY_TEXTS_PER_GROUP * len(groups)
    if not is_few and size < max(0.9 * len(rows), MANY_TEXTS_PER_GROUP):
        return ""
    members = [row for row in rows if row.group == largest]
    if len({row.link for row in members}) == 1:
        tie = "They have the same value in the `group` field, which should link only related texts."
    elif len({row.anchor for row in members}) == 1 and members[0].question:
        tie = (
            f"They have the same question, {members[0].question!r:.80}. "
            'Map `question` to a field that differs from record to record, or set fields.question = "".'
        )
    else:
        tie = "They are copies or near copies of one another."
    if len(groups) == 1:
        return f"all its {len(rows):,} texts form one group, and a group stays in one split. {tie}"
    return f"{size:,} of its {len(rows):,} texts form one group, of only {len(groups):,} groups. {tie}"
