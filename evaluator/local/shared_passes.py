"""Which of a comparison's detectors can share one pass of their language models, and so one process."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from detectors.builtin import LIKELIHOOD_ENTRY
from detectors.likelihood.methods import METHODS
from evaluator.local.items import Item
from evaluator.local.run import LocalRun
from evaluator.packages.spec import Spec
from evaluator.scoring.scorer import Scorer

Runs = list[tuple[Item, LocalRun]]


def by_pass(runs: Sequence[tuple[Item, LocalRun]]) -> list[Runs]:
    """Put together the likelihood built-ins that read texts alike with the same models. Any other run is alone."""
    passes = defaultdict[Hashable, Runs](list)
    for position, (item, run) in enumerate(runs):
        key: Hashable = position
        if run.spec.kind == "builtin" and run.spec.entry_point == LIKELIHOOD_ENTRY:
            key = (repr(run.spec.bases), METHODS[_method_of(run.spec)].past_end, run.sandbox)
        passes[key].append((item, run))
    return list(passes.values())


def hand_over(scorer: Scorer, spec: Spec, sharers: Runs) -> None:
    """Have the process of some `sharers` load this one next. Each text that it reads, it scores for the others too."""
    scorer.spec = spec
    scorer.workspace.options |= {
        "methods": [_method_of(spec)],
        "alongside": [_method_of(run.spec) for _, run in sharers],
    }


def _method_of(spec: Spec) -> str:
    assert spec.member is not None
    return spec.member.variant["methods"][0]
