"""Describing a built release's sources and suites, for its manifest."""

from collections import Counter
from collections.abc import Mapping

from evaluator.building.attacks.suites import UNATTACKED
from evaluator.building.funnel import funnels_of
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import CLASSES, Corpus
from evaluator.data.dataset import Dataset
from evaluator.release import slices
from evaluator.release.folder import PUBLIC_SPLITS, SPLITS
from evaluator.release.manifest import Counts, SliceCard, SmallSlice, SourceCard, SuiteCard


def source_card(name: str, recipe: Recipe, corpus: Corpus) -> SourceCard:
    """Describe a source for the manifest."""
    source = recipe.sources[name]
    sealed = recipe.is_sealed(name)
    datasets = set(source.datasets)
    if source.hub:
        datasets.add(source.hub.partition("@")[0])
    return SourceCard(
        name=name,
        licence=source.licence,
        credit=source.credit,
        redistribute=source.redistribute and not sealed,
        exposure=source.exposure_label,
        sealed=sealed,
        datasets=sorted(datasets),
        raw=not source.clean,
        cleaned={name: corpus.cleaned[label] for label, name in enumerate(CLASSES)},
        cleaning={
            rule: {name: corpus.changed[rule, label] for label, name in enumerate(CLASSES)}
            for rule, _ in sorted(corpus.changed)
        },
        spared=corpus.spared,
        **corpus.summary(),
    )


def suite_card(suite: Suite, recipe: Recipe, corpus: Corpus, sources: dict[str, Corpus], hidden: Dataset) -> SuiteCard:
    """Describe a suite for the manifest, with the slices that its `hidden` texts are enough to report."""
    rows = corpus.rows
    reference = UNATTACKED if suite.of else suite.reference
    texts = Counter((row.split, row.label) for row in rows)
    groups = Counter((split, label) for split, label, _ in {(row.split, row.label, row.group) for row in rows})
    origins = {(row.label, row.source) for row in rows if not reference or row.attack != reference}
    # A class is only as fresh as its least fresh source, and "public-source" sorts after "fresh".
    exposures = sorted((label, recipe.sources[source].exposure_label) for label, source in origins)

    def by_class(counts: Counter[tuple[str, int]]) -> Counts:
        return {split: {name: counts[split, label] for label, name in enumerate(CLASSES)} for split in SPLITS}

    reported = slices.facet_slices(suite.name, hidden, reference)
    return SuiteCard(
        name=suite.name,
        description=suite.description,
        ranked=suite.ranked,
        title=suite.title or suite.name,
        sources=sorted({row.source for row in rows}),
        hidden_sources=sorted(
            {row.source for row in rows} - {row.source for row in rows if row.split in PUBLIC_SPLITS}
        ),
        reference=reference,
        exposure={CLASSES[label]: exposure for label, exposure in exposures},
        texts=by_class(texts),
        groups=by_class(groups),
        slices=[SliceCard(facet=slice_.facet, value=slice_.value) for slice_ in reported],
        dropped=corpus.summary()["dropped"],
        languages=sorted({row.language for row in rows} - {""}),
        raw=any(not recipe.sources[source].clean for source in {row.source for row in rows}),
        funnels=[funnel.replace(release=recipe.name) for funnel in funnels_of(suite, corpus, sources)],
        unreported=[
            SmallSlice(facet=slice_.facet, value=slice_.value, groups=count)
            for slice_, count in slices.small_slices_of(suite.name, hidden, reference)
        ],
    )


def with_earlier_sources(cards: list[SourceCard], earlier: list[SourceCard]) -> list[SourceCard]:
    """Add the cards of what a release has gained to those that it had."""
    merged = {card.name: card for card in earlier}
    for card in cards:
        if old := merged.get(card.name):
            rules = sorted(old.cleaning.keys() | card.cleaning.keys())
            merged[card.name] = old.replace(
                revisions=old.revisions | card.revisions,
                kept=old.kept + card.kept,
                dropped=_sum(old.dropped, card.dropped),
                cleaned=_sum(old.cleaned, card.cleaned),
                cleaning={rule: _sum(old.cleaning.get(rule, {}), card.cleaning.get(rule, {})) for rule in rules},
                spared=old.spared | card.spared,
            )
        else:
            merged[card.name] = card
    return list(merged.values())


def with_earlier_losses(cards: list[SuiteCard], earlier: list[SuiteCard]) -> list[SuiteCard]:
    """Add to each suite's card what the suite had lost before it grew."""
    before = {card.name: card for card in earlier}
    return [
        card.replace(dropped=_sum(old.dropped, card.dropped), funnels=[*old.funnels, *card.funnels])
        if (old := before.get(card.name))
        else card
        for card in cards
    ]


def _sum[Key: str](first: Mapping[Key, int], second: Mapping[Key, int]) -> dict[Key, int]:
    return {key: first.get(key, 0) + second.get(key, 0) for key in sorted({*first, *second})}
