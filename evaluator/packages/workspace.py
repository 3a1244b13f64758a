"""The folder that a detector runs from: its code, wheels and models, and nothing else."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

import detectors
from detectors.builtin import CLASSIFIER_ENTRY
from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import cache, files, repos
from evaluator.packages import requirements, uploads
from evaluator.packages.builtins import require
from evaluator.packages.spec import Spec


@dataclass
class Workspace:
    """Large files stay where they are: the folder links to them, and `linked` lists them for the sandbox to show."""

    folder: Path
    import_paths: list[Path] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    linked: set[Path] = field(default_factory=set)
    # Keeps its models in the cache until it is closed or dropped.
    holds: ExitStack = field(default_factory=ExitStack)

    @property
    def hub_cache(self) -> Path:
        return self.folder / "hub"

    @property
    def working_folder(self) -> Path:
        return self.import_paths[0]

    def parameters(self) -> int | None:
        """The numbers in its safetensors files. None if it has weights in another form, or none at all."""
        weights = {file.resolve() for file in self.folder.rglob("*.safetensors")}
        if not weights or any(self.folder.rglob("pytorch_model*.bin")):
            return None
        try:
            return sum(map(_numbers_in, weights))
        except (SafetensorError, OSError):
            return None

    def link(self, link: Path, target: Path) -> None:
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(target.resolve())
        self.linked.add(target.resolve())


def stage(
    spec: Spec,
    folder: Path,
    *,
    wheels: Sequence[str] = (),
    trained: Path | None = None,
    watch: Callable[[], None] = lambda: None,
) -> Workspace:
    """Fetch and lay out what `spec` needs in the empty `folder`.

    `wheels` are its resolved requirements. `trained` is what training wrote, for a built-in that has been trained.
    """
    workspace = Workspace(folder.resolve())
    try:
        if spec.kind == "code":
            _stage_code(spec, workspace, wheels, watch)
        else:
            _stage_own(spec, workspace, trained or spec.path)
    except InputError as error:
        raise Failure(Reason.FILES_REFUSED, str(error)) from None
    return workspace


def stage_library(workspace: Workspace) -> None:
    """Lay out Detectboard's own detectors, for the child to import."""
    library = workspace.folder / "library"
    workspace.link(library / "detectors", Path(detectors.__file__).parent)
    workspace.import_paths.append(library)


def _stage_own(spec: Spec, workspace: Workspace, source: Path | None) -> None:
    member, own = spec.member, workspace.folder / "model"
    require(member.needs if member else ())
    stage_library(workspace)
    if source:
        _link_folder(workspace, source if source.is_dir() else _unpacked(source, workspace), own)
    elif spec.repo and spec.kind != "builtin":
        _link_repo(workspace, spec.repo, own)
    options = workspace.options
    if spec.kind == "http":
        options |= spec.options
    elif member is None:
        base = next(iter(_link_bases(spec, workspace, own)), None)
        options |= {"model": str(own), "machine_classes": spec.machine_classes, "layout": spec.layout, "base": base}
    elif member.entry == CLASSIFIER_ENTRY and (source or not member.trainer):
        checkpoint = str(own) if source else _link_bases(spec, workspace, own)[0]
        options |= {"model": checkpoint, "machine_classes": spec.machine_classes}
    else:
        options |= {**member.variant, **member.options, **spec.options}
        options |= {"models": _link_bases(spec, workspace, own)} if member.models else {}
        options |= {"folder": str(own)} if own.exists() else {}


def _link_bases(spec: Spec, workspace: Workspace, own: Path) -> list[str]:
    folders = []
    for index, model in enumerate(spec.bases):
        folder = workspace.folder / f"base-{index}"
        if isinstance(model, repos.Repo):
            _link_repo(workspace, model, folder)
        elif model.is_absolute():
            _link_folder(workspace, model, folder)
        else:
            folder = own / model
        folders.append(str(folder))
    return folders


def _link_folder(workspace: Workspace, source: Path, folder: Path) -> None:
    for name in files.detector_files(str(source), files.listing(source)):
        workspace.link(folder / name, source / name)


def _unpacked(upload: Path, workspace: Workspace) -> Path:
    uploads.unpack(upload, folder := workspace.folder / "upload")
    return folder / files.unwrapped(uploads.contents(upload))[0]


def _stage_code(spec: Spec, workspace: Workspace, wheels: Sequence[str], watch: Callable[[], None]) -> None:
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
    requirements.install(wheels, packages, watch)
    workspace.import_paths += [code / uploads.import_root(contents, spec.entry.partition(":")[0]), packages]
    for repo in (model for model in (spec.repo, *spec.models) if isinstance(model, repos.Repo)):
        for name in {repo.id, repo.named}:  # "gpt2" is an older name of "openai-community/gpt2"
            cached = workspace.hub_cache / f"models--{name.replace('/', '--')}"
            _link_repo(workspace, repo, cached / "snapshots" / repo.commit)
            for reference in {cached / "refs" / "main", cached / "refs" / repo.revision}:
                reference.parent.mkdir(parents=True, exist_ok=True)
                reference.write_text(repo.commit)


def _numbers_in(file: Path) -> int:
    with safe_open(file, "numpy") as tensors:
        return sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118


def _link_repo(workspace: Workspace, repo: repos.Repo, folder: Path) -> None:
    workspace.holds.enter_context(cache.hold(repo.id))
    for name in repo.files:
        workspace.link(folder / name, repos.download(repo, name))
