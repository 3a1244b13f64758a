"""What is trained on and tested on, and how much of it a CPU gets."""

from pathlib import Path
from typing import NamedTuple

import pyarrow.compute as pc

from detectors.builtin import Options
from detectors.examples import Examples, Labelled
from detectors.registry import BUILTINS
from evaluator import fixtures
from evaluator.building.build import build_release
from evaluator.building.context import BuildContext
from evaluator.building.recipe import read_recipe
from evaluator.release.folder import MANIFEST, Release

# Each column of the table: the corpus trained on, and the corpus tested on.
CELLS = {
    "H→H": ("hc3", "hc3"),
    "H→E": ("hc3", "eli5"),
    "E→E": ("eli5", "eli5"),
    "E→H": ("eli5", "hc3"),
    "Held out": ("generators", "generators"),
}
ALL = 10**9
SEED = 42
# This release is never published, and a known key gives everyone the same splits.
SPLIT_KEY = b"reproduction"


class Budget(NamedTuple):
    """The most texts to train on and to test on, and the settings that change with them."""

    train: int = ALL
    test: int = ALL
    settings: Options = {}


def budget(name: str, *, whole: bool) -> Budget:
    member = BUILTINS[name]
    if whole or not member.models:
        return Budget()
    if member.is_judge:
        return Budget(test=20 if name.endswith("cot") else 60)
    if "methods" in member.variant:  # the likelihood detectors
        return Budget(test=400 if len(member.models) == 1 else 150, settings={"texts": 100} if member.trainer else {})
    if "linear_schedule" in member.settings:  # at the paper's batch size, 1,000 texts would make only 32 steps
        return Budget(1000, 400, {"batch": 8})
    return Budget(ALL if member.variant.get("features") == "embedding" else 1000, 400)


class Corpus(NamedTuple):
    examples: Examples
    test: Labelled

    def within(self, limits: Budget) -> "Corpus":
        def cut(texts: Labelled, limit: int) -> Labelled:
            return texts if len(texts.texts) <= limit else texts.balanced_sample(limit // 2, SEED)

        return Corpus(self.examples._replace(train=cut(self.examples.train, limits.train)), cut(self.test, limits.test))


def built_release(recipe: str, sources: Path, out: Path) -> Release:
    """Return the release that is kept in `out`, building it the first time."""
    out.mkdir(parents=True, exist_ok=True)
    if not (out / "release" / MANIFEST).exists():
        context = BuildContext(SPLIT_KEY, sources, out / "cache")
        build_release(read_recipe(fixtures.RECIPES[recipe]), out / "release", context)
    return Release.open(out / "release")


def corpora(release: Release) -> dict[str, Corpus]:
    """`generators` is tested on held-out models alone (Claude, if it is one), in the domains that they wrote in."""
    held_out = release.manifest.held_out
    tested = pc.field("generator").isin([name for name in held_out if "claude" in name] or held_out)
    many = pc.field("suite") == "cross-llm"
    many &= pc.field("domain").isin(release.table("test").filter(many & tested)["domain"].unique())
    chosen = {name: (pc.field("suite") == name,) * 2 for name in ("hc3", "eli5")}
    chosen["generators"] = many, many & (tested | (pc.field("label") == 0))
    return {
        name: Corpus(
            Examples(release.labelled("train", public), release.labelled("dev", public)), release.labelled("test", test)
        )
        for name, (public, test) in chosen.items()
    }
