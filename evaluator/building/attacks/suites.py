"""A diagnostic suite from the hidden rows of a finished one. It comes after cleaning, which would undo most attacks."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from random import Random

from evaluator.building import cleaning, groups
from evaluator.building.attacks.edits import EDITS
from evaluator.building.context import BuildContext
from evaluator.building.generation.rewriting import rewrite
from evaluator.building.generation.tasks import TASKS
from evaluator.building.generation.writer import Writer
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import HUMAN, MACHINE, Corpus, Row, with_both_classes
from evaluator.data.facets import mixed_attack

# The attack recorded on machine texts that are left as they were, for comparison.
UNATTACKED = "none"
MIX_PERCENTS = range(10, 101, 10)


def derive(suite: Suite, base: list[Row], recipe: Recipe, context: BuildContext) -> Corpus:
    """Make an attack or mixing suite from the `base` suite's hidden rows.

    It has one human and one machine text from each sampled group, and the machine text again under each attack.
    """
    hidden = with_both_classes([row for row in base if row.split == "test"], lambda row: row.group)
    chosen = groups.sample((row.group for row in hidden), suite.count, context.key)
    one_each = {
        (row.group, row.label): row
        for row in sorted(hidden, key=lambda row: groups.hmac_digest(context.key, "pick", row.text))
    }
    humans = [one_each[group, HUMAN] for group in sorted(chosen)]
    machines = [one_each[group, MACHINE] for group in sorted(chosen)]
    corpus = Corpus([*humans, *(replace(row, attack=UNATTACKED) for row in machines)])
    for attack in suite.attacks:
        context.on_stage(f"Attacking with {attack}")
        attacked = _attacked(attack, [row.text for row in machines], suite, recipe, context)
        for row, text in zip(machines, attacked, strict=True):
            if text:  # kept even if the attack found nothing to edit, so that every attack has the same groups
                corpus.rows.append(replace(row, text=text, attack=attack))
            else:
                corpus.count_drop(row, f"{attack} was rejected")
    if suite.mixing:
        corpus.rows += _mixtures(machines, humans, context.key)
    return corpus


def _attacked(attack: str, texts: list[str], suite: Suite, recipe: Recipe, context: BuildContext) -> list[str]:
    """Return each text under one attack. A paraphrase that was rejected is the empty string."""
    if attack == "paraphrase":
        writer = Writer(recipe.generators[str(suite.paraphraser)], context)
        outputs = rewrite(writer, TASKS[attack], texts, attempts=3)
        return ["" if output.rejected else cleaning.clean(output.text) for output in outputs]
    if (edit := EDITS.get(attack)) is None:
        from evaluator.building.attacks import substitutions

        edit = substitutions.Synonym() if attack == "synonym" else substitutions.Misspelling()
    attacked = []
    for text in texts:
        attacked.append(edit(text, Random(groups.hmac_digest(context.key, attack, text))))
        context.on_progress(len(attacked) / len(texts))
    return attacked


def _mixtures(machines: list[Row], humans: list[Row], key: bytes) -> Iterator[Row]:
    """Yield each machine text with 10% to 100% of its words, from the end, replaced by unrelated human text."""
    donors = sorted(((human.text.split(), human.group) for human in humans), key=lambda donor: len(donor[0]))
    for row in machines:
        words = row.text.split()
        random = Random(groups.hmac_digest(key, "mixing", row.text))
        long_enough = bisect_left(donors, len(words), key=lambda donor: len(donor[0]))
        # From a text that is long enough or else the longest, and on to shorter ones if that is not enough.
        first = random.randrange(min(long_enough, len(donors) - 1), len(donors))
        unrelated = (donors[first - step] for step in range(len(donors)) if donors[first - step][1] != row.group)
        donated = list(islice(chain.from_iterable(text for text, _ in unrelated), len(words)))
        for percent in MIX_PERCENTS:
            count = len(words) * percent // 100
            yield replace(
                row, text=" ".join([*words[: len(words) - count], *donated[:count]]), attack=mixed_attack(percent)
            )
