"""The folder that a detector runs from: its code, wheels and models, and nothing else."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import detectors
from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import files, repos
from evaluator.packages import requirements, uploads
from evaluator.packages.spec import Spec
from evaluator.releases.folder import Release


@dataclass
class Workspace:
    """Large files stay where they are: the folder links to them, and `linked` lists them for the sandbox to show."""

    folder: Path
    import_paths: list[Path] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    linked: set[Path] = field(default_factory=set)

    @property
    def hub_cache(self) -> Path:
        return self.folder / "hub"

    @property
    def working_folder(self) -> Path:
        return self.import_paths[0]

    def link(self, link: Path, target: Path) -> None:
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(target.resolve())
        self.linked.add(target.resolve())


def stage(spec: Spec, folder: Path, *, wheels: Sequence[str] = (), release: Release | None = None) -> Workspace:
    """Fetch and lay out what `spec` needs in the empty `folder`. `wheels` are its resolved requirements."""
    workspace = Workspace(folder.resolve())
    try:
        if spec.kind == "code":
            _stage_code(spec, workspace, wheels)
        else:
            _stage_own(spec, workspace, release)
    except InputError as error:
        raise Failure(Reason.FILES_REFUSED, str(error)) from None
    return workspace


def _stage_own(spec: Spec, workspace: Workspace, release: Release | None) -> None:
    library, model = workspace.folder / "library", workspace.folder / "model"
    workspace.link(library / "detectors", Path(detectors.__file__).parent)
    workspace.import_paths.append(library)
    if spec.repo:
        _link_repo(workspace, spec.repo, model)
    elif spec.path:
        for name in files.checkpoint_files(str(spec.path), [file.name for file in spec.path.iterdir()]):
            workspace.link(model / name, spec.path / name)
    if spec.tuned:
        workspace.options["model"] = str(model)
    if spec.machine_classes is not None:
        workspace.options["machine_classes"] = spec.machine_classes
    if spec.trains and release:
        texts, labels = release.examples("train")
        examples = workspace.folder / "train.json"
        examples.write_text(json.dumps({"texts": texts, "labels": labels.tolist()}))
        workspace.options["train"] = str(examples)


def _stage_code(spec: Spec, workspace: Workspace, wheels: Sequence[str]) -> None:
    code, packages = workspace.folder / "code", workspace.folder / "packages"
    if spec.repo:
        _link_repo(workspace, spec.repo, code)
        # Copies rather than links, so that code finds its weights beside `Path(__file__).resolve()`.
        for module in (code / name for name in spec.repo.files if name.endswith(".py")):
            source = module.read_bytes()
            module.unlink()
            module.write_bytes(source)
        contents = spec.repo.files
    else:
        assert spec.path is not None
        uploads.unpack(spec.path, code)
        contents = uploads.contents(spec.path)
    requirements.install(wheels, packages)
    workspace.import_paths += [code / uploads.import_root(contents, spec.entry.partition(":")[0]), packages]
    for repo in filter(None, [spec.repo, *spec.models]):
        for name in {repo.id, repo.named}:  # "gpt2" is an older name of "openai-community/gpt2"
            cached = workspace.hub_cache / f"models--{name.replace('/', '--')}"
            _link_repo(workspace, repo, cached / "snapshots" / repo.commit)
            for reference in {cached / "refs" / "main", cached / "refs" / repo.revision}:
                reference.parent.mkdir(parents=True, exist_ok=True)
                reference.write_text(repo.commit)


def _link_repo(workspace: Workspace, repo: repos.Repo, folder: Path) -> None:
    for name in repo.files:
        workspace.link(folder / name, repos.download(repo, name))
