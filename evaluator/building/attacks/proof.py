"""The audit's proof that each attack's texts differ from unattacked ones, so that its slice tests something."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from evaluator.building import cleaning
from evaluator.building.attacks.keeping import RULE_AGAINST
from evaluator.data.dataset import Dataset
from evaluator.data.facets import NO_ATTACK
from evaluator.release.folder import RESERVE
from evaluator.release.manifest import AttackProof, Manifest, SuiteCard

# Low, because an honest attack may find nothing to edit: most short texts have no American spelling.
MIN_CHANGED_SHARE = 0.05
MIN_MARKED_SHARE = 0.5


def rules_of_attacks(manifest: Manifest, suite: SuiteCard) -> dict[str, list[str]]:
    """Return, for each attack that consists of marks, the cleaning rules that remove them."""
    rules = {attack: [rule] for attack, rule in RULE_AGAINST.items()}
    for source in manifest.sources:
        if source.name in suite.sources:
            for attack, spared in source.spared.items():
                rules[attack] = sorted({*rules.get(attack, []), *spared})
    return rules


def prove_attacks(dataset: Dataset, suite: SuiteCard, rules: dict[str, list[str]]) -> dict[str, AttackProof]:
    """Compare each of a suite's attacks with the unattacked texts of the same groups, and look for its marks."""
    generators = dataset.columns["generator"]
    originals = defaultdict[tuple[str, int], list[int]](list)
    attacked = defaultdict[str, list[int]](list)
    is_reported = (dataset.columns["suite"] == suite.name) & (dataset.columns["split"] != RESERVE)
    for row in np.flatnonzero(is_reported).tolist():
        attack = dataset.columns["attack"][row]
        if attack == suite.reference or attack.lower() in ("", NO_ATTACK):
            originals[dataset.groups[row], dataset.labels[row]].append(row)
        else:
            attacked[attack].append(row)
    proofs = {}
    for attack, rows in sorted(attacked.items()):
        verdicts = []
        for row in rows:
            in_group = originals[dataset.groups[row], dataset.labels[row]]
            references = [dataset.texts[other] for other in in_group if generators[other] == generators[row]]
            verdicts.append(_differs(dataset.texts[row], references))
        marked = None
        if attack in rules:
            marked = sum(cleaning.apply_rules(dataset.texts[row], rules[attack]) != dataset.texts[row] for row in rows)
        proofs[attack] = AttackProof(
            texts=len(rows), compared=len(rows) - verdicts.count(None), changed=verdicts.count(True), marked=marked
        )
    return proofs


def failures(suite: str, proofs: dict[str, AttackProof]) -> Iterator[str]:
    """Describe each attack that the suite would report without testing it."""
    for attack, proof in proofs.items():
        if proof.changed < MIN_CHANGED_SHARE * proof.compared:
            evidence = (
                f"{proof.compared - proof.changed:,} of {proof.compared:,} texts equal their unattacked originals"
            )
        elif attack in RULE_AGAINST and (proof.marked or 0) < MIN_MARKED_SHARE * proof.texts:
            evidence = f"only {proof.marked:,} of {proof.texts:,} texts have any {RULE_AGAINST[attack]}"
        else:
            continue
        yield f"In {suite}, the attack {attack} is not in its texts: {evidence}."


def _differs(text: str, references: list[str]) -> bool | None:
    """Return whether a text differs from all its references, or None if there are none or trimming hides the answer."""
    if text in references:
        return False
    if not references or any(text.startswith(other) or other.startswith(text) for other in references):
        return None
    return True
