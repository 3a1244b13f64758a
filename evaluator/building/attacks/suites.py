"""A diagnostic suite from the hidden rows of a finished one. It comes after cleaning, which would undo most attacks."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from random import Random

from evaluator.building import cleaning, groups
from evaluator.building.attacks.edits import EDITS, insert_paragraphs
from evaluator.building.context import BuildContext
from evaluator.building.generation.rewriting import rewrite
from evaluator.building.generation.tasks import TASKS
from evaluator.building.generation.writer import Writer
from evaluator.building.languages import by_language
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import HUMAN, MACHINE, Corpus, Row, is_attacked, with_both_classes
from evaluator.data.facets import mixed_attack
from evaluator.data.language import ENGLISH, language_name
from evaluator.data.prose import is_mostly_cjk, split_words
from evaluator.errors import InputError

# The attack recorded on machine texts that are left as they were, for comparison.
UNATTACKED = "none"
# These use English word lists or English models.
NEED_ENGLISH = ("article_deletion", "alternative_spelling", "perplexity_misspelling", "synonym")
MIX_PERCENTS = range(10, 101, 10)


def derive(suite: Suite, base: list[Row], recipe: Recipe, context: BuildContext) -> Corpus:
    """Make an attack or mixing suite from the `base` suite's hidden rows.

    It has one human and one machine text from each sampled group, and the machine text again under each attack.
    """
    reference = next(other.reference for other in recipe.suites if other.name == suite.of)
    unattacked = [row for row in base if row.attack == reference or not is_attacked(row)]
    if any(row.label == MACHINE for row in unattacked):
        base = unattacked
    hidden = with_both_classes([row for row in base if row.split == "test"], lambda row: row.group)
    chosen = groups.sample((row.group for row in hidden), suite.count, context.key)
    one_each = {
        (row.group, row.label): row
        for row in sorted(hidden, key=lambda row: groups.hmac_digest(context.key, "pick", row.text))
    }
    humans = [one_each[group, HUMAN] for group in sorted(chosen)]
    machines = [one_each[group, MACHINE] for group in sorted(chosen)]
    corpus = Corpus([*humans, *(replace(row, attack=UNATTACKED) for row in machines)])
    in_language = by_language(machines)
    english = in_language.get(ENGLISH, [])
    if in_language and not english and (refused := [attack for attack in suite.attacks if attack in NEED_ENGLISH]):
        raise InputError(
            f"Suite {suite.name}: the attack {refused[0]} needs English, and the texts of {suite.of} are in "
            f"{', '.join(sorted(map(language_name, in_language)))}. Leave it out."
        )
    for attack in suite.attacks:
        context.on_stage(f"Attacking with {attack}")
        for language, rows in in_language.items():
            if attack in NEED_ENGLISH and language != ENGLISH:
                for row in rows:
                    corpus.count_drop(row, f"{attack} needs English")
                continue
            attacked = _attacked(attack, [row.text for row in rows], language, suite, recipe, context)
            for row, text in zip(rows, attacked, strict=True):
                if text:  # kept even if the attack found nothing to edit, so that every attack has the same groups
                    corpus.rows.append(replace(row, text=text, attack=attack))
                else:
                    corpus.count_drop(row, f"{attack} was rejected")
    if suite.mixing:
        donors = by_language(humans)
        for language, rows in in_language.items():
            corpus.rows += _mixtures(rows, donors.get(language, humans), context.key)
    return corpus


def _attacked(
    attack: str, texts: list[str], language: str, suite: Suite, recipe: Recipe, context: BuildContext
) -> list[str]:
    """Return each text under one attack. A paraphrase that was rejected is the empty string."""
    if attack == "paraphrase":
        writer = Writer(recipe.generators[str(suite.paraphraser)], context)
        outputs = rewrite(writer, TASKS[attack], texts, attempts=3, language=language)
        return ["" if output.rejected else cleaning.clean(output.text, language) for output in outputs]
    edit = partial(insert_paragraphs, language=language) if attack == "insert_paragraphs" else EDITS.get(attack)
    if edit is None:
        from evaluator.building.attacks import substitutions

        edit = substitutions.Synonym() if attack == "synonym" else substitutions.Misspelling()
    attacked = []
    for text in texts:
        attacked.append(edit(text, Random(groups.hmac_digest(context.key, attack, text))))
        context.on_progress(len(attacked) / len(texts))
    return attacked


def _mixtures(machines: list[Row], humans: list[Row], key: bytes) -> Iterator[Row]:
    """Yield each machine text with 10% to 100% of its words, from the end, replaced by unrelated human text."""
    donors = sorted(((_spaced_words(human.text), human.group) for human in humans), key=lambda donor: len(donor[0]))
    for row in machines:
        words = _spaced_words(row.text)
        random = Random(groups.hmac_digest(key, "mixing", row.text))
        long_enough = bisect_left(donors, len(words), key=lambda donor: len(donor[0]))
        # From a text that is long enough or else the longest, and on to shorter ones if that is not enough.
        first = random.randrange(min(long_enough, len(donors) - 1), len(donors))
        unrelated = (donors[first - step] for step in range(len(donors)) if donors[first - step][1] != row.group)
        donated = list(islice(chain.from_iterable(text for text, _ in unrelated), len(words)))
        for percent in MIX_PERCENTS:
            count = len(words) * percent // 100
            yield replace(
                row,
                text="".join([*words[: len(words) - count], *donated[:count]]).rstrip(),
                attack=mixed_attack(percent),
            )


def _spaced_words(text: str) -> list[str]:
    """Split a text into words that others can follow: each has its space, in a script that uses them."""
    return split_words(text if is_mostly_cjk(text) else f"{text.rstrip()} ")
