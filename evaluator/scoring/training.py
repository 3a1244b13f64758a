"""Training a built-in in a child process, and the folder that comes of it."""

import json
import math
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from detectors.builtin import CLASSIFIER_ENTRY
from detectors.examples import Examples
from detectors.registry import BUILTINS
from evaluator.data.language import main_languages
from evaluator.errors import InputError
from evaluator.hub import files, repos
from evaluator.packages import seen, trained
from evaluator.packages.languages import languages_of
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import stage
from evaluator.release.exposure import protected_suites
from evaluator.release.folder import PUBLIC_SPLITS, Release
from evaluator.release.roles import MIN_TO_TRAIN, training_suites
from evaluator.release.sharing import shareable_suites
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import UNLIMITED
from evaluator.sandbox.process import Process
from evaluator.scoring import provenance
from evaluator.scoring.provenance import TrainingRecord
from evaluator.scoring.scorer import Progress

SEED = 42
NOTHING_TO_TRAIN_ON = "This release has no public texts of both classes to train on."


def public_examples(release: Release) -> Examples:
    """Return the train and dev texts of a release that a baseline is trained on.

    Where other suites remain, it leaves out those that no entrant can get. Entrants are set against the baselines on
    just those, and would look like cheats beside one that had been trained on them.
    """
    withheld = set(protected_suites(release.manifest)) - {suite.name for suite in shareable_suites(release.manifest)}
    usable = [suite.name for suite in training_suites(release.manifest)]
    if not usable:
        raise InputError(NOTHING_TO_TRAIN_ON)
    return examples_of(release, [suite for suite in usable if suite not in withheld] or usable)


def examples_of(release: Release, suites: list[str]) -> Examples:
    """Return some suites' train texts, and their dev texts if those are of both classes."""
    train, dev = (release.labelled(split, pc.field("suite").isin(suites)) for split in PUBLIC_SPLITS)
    return Examples(train, dev if len(set(dev.labels)) == 2 else None)


@dataclass(frozen=True)
class Training:
    """How to train one built-in. `settings` override its defaults, and `watch` may raise to stop the training.

    `passes` is the folder of the pass that it shares with other detectors.
    """

    spec: Spec
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = SEED
    passes: Path | None = None
    on_stage: Callable[[str], None] = lambda stage: None
    on_progress: Progress = lambda share: None
    on_log: Callable[[str], None] = lambda log: None
    watch: Callable[[], None] = lambda: None

    def write(self, examples: Examples, out: Path) -> TrainingRecord:
        """Train the built-in and save it in `out`, which appears whole or not at all. Return the record of it."""
        member = BUILTINS[self.spec.builtin]
        human, machine = (examples.train.labels.count(label) for label in (0, 1))
        if min(human, machine) < MIN_TO_TRAIN:
            raise InputError(
                f"Training needs at least {MIN_TO_TRAIN} texts of each class, "
                f"and there are {human:,} human and {machine:,} machine texts."
            )
        if len(set(examples.train.texts)) == 1:
            raise InputError(f"Every text is {examples.train.texts[0]!r:.60}, so there is nothing to learn from.")
        settings = member.settings | dict(self.settings)
        knows_only_its_texts = member.learns_from_labels and not member.languages
        record = TrainingRecord(
            human=human,
            machine=machine,
            seed=self.seed,
            settings=settings,
            versions=provenance.versions(),
            languages=main_languages(examples.train.texts) if knows_only_its_texts else languages_of(self.spec),
        )
        with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as temporary:
            draft = Path(temporary, "out")
            draft.mkdir()
            self._run(examples, Path(temporary, "work"), {"folder": str(draft.resolve()), "seed": self.seed} | settings)
            if member.entry == CLASSIFIER_ENTRY:
                (draft / "README.md").write_text(self._model_card(record))
                trained.declare_languages(draft, record.languages)
            else:
                self._keep_local_models(draft)
                options = member.options | self.spec.options
                trained.write_manifest(draft, self.spec.builtin, self.spec.bases, options, **record.to_json())
            seen.write_hashes(draft, [*examples.train.texts, *(examples.dev.texts if examples.dev else [])])
            draft.rename(out)
        return record

    def _run(self, examples: Examples, folder: Path, settings: Mapping[str, Any]) -> None:
        """Run the trainer in a child process, one step at a time, reporting its progress."""
        self.on_stage("Fetching")
        folder.mkdir()
        workspace = stage(self.spec, folder)
        file = workspace.folder / "examples.json"
        file.write_text(json.dumps(examples))
        trainer = BUILTINS[self.spec.builtin].trainer
        options = {"trainer": trainer, "examples": str(file), **workspace.options, **settings}
        if self.passes:
            options["passes"] = str(self.passes)
        self.on_stage("Training")
        confinement = Confinement("plain", UNLIMITED)
        process = Process(workspace, confinement, self.watch, is_own_code=True, calls_endpoint=self.spec.is_endpoint)
        try:
            progress, is_done = process.ask({"do": "train", "options": options}, 2, math.inf)[0]
            while not is_done:
                self.on_progress(float(progress))
                progress, is_done = process.ask({"do": "train"}, 2, math.inf)[0]
        finally:
            process.close()
            workspace.holds.close()
            self.on_log(process.take_log())

    def _keep_local_models(self, draft: Path) -> None:
        """Copy in each model that is not on the Hub, so that the folder works anywhere."""
        for index, model in enumerate(self.spec.bases):
            if isinstance(model, Path):
                needed = files.checkpoint_files(str(model), files.listing(model))
                if files.has_pickles(needed):
                    raise InputError(f"{model} has pickled weights only. Save it as safetensors.")
                inner = draft / trained.model_folder(index)
                inner.mkdir()
                for name in needed:
                    shutil.copyfile(model / name, inner / name)

    def _model_card(self, record: TrainingRecord) -> str:
        """Return the README of a trained classifier, as the Hub expects one."""
        model = self.spec.bases[0]
        base = f"base_model: {model.id}\n" if isinstance(model, repos.Repo) else ""
        language = f"language: {json.dumps(record.languages)}\n" if record.languages else ""
        return (
            f"---\nlibrary_name: transformers\npipeline_tag: text-classification\n{base}{language}---\n\n"
            f"A detector of machine-written text, from `detectboard train {self.spec.builtin}`. "
            f"Its scores are evidence, not proof.\n\n```json\n{json.dumps(record.to_json(), indent=2)}\n```\n"
        )
