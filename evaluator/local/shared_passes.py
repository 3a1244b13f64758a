"""Running a comparison's detectors so that those that read one pass of a model pay for it once."""

import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from detectors.passes import PassCache
from evaluator.local.items import Item
from evaluator.local.run import LocalRun
from evaluator.packages.spec import Spec
from evaluator.scoring.passes import pass_name
from evaluator.scoring.scorer import Scorer

Runs = list[tuple[Item, LocalRun]]


def by_pass(runs: Sequence[tuple[Item, LocalRun]]) -> list[Runs]:
    """Put together the runs that share a pass. Any other is alone."""
    passes = defaultdict[Hashable, Runs](list)
    for position, (item, run) in enumerate(runs):
        passes[pass_name(run.spec) or position].append((item, run))
    return list(passes.values())


class SharedPass:
    """Starts the scorers of one pass in turn. Zero-shot detectors differ only in an option, and so share a process."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._passes = PassCache(stack.enter_context(tempfile.TemporaryDirectory(prefix="detectboard-")))
        self._zero_shot: Scorer | None = None

    @contextmanager
    def started(self, run: LocalRun) -> Iterator[Scorer]:
        if run.spec.kind == "builtin":
            self._zero_shot = self._zero_shot or self._stack.enter_context(run.started())
            _hand_over(self._zero_shot, run.spec)
            self._zero_shot.passes = self._passes
            yield self._zero_shot
        else:
            with run.started() as scorer:
                scorer.passes = self._passes
                yield scorer


def _hand_over(scorer: Scorer, spec: Spec) -> None:
    assert spec.member is not None
    scorer.spec = spec
    scorer.workspace.options |= spec.member.variant
