"""The detector's side of the score channel. It runs as a script and imports the standard library only.

Requests are lines of JSON. A reply is a `HEADER` followed by `count` doubles, on a pipe of its own, so that nothing
the detector prints can be taken for a score. Detectboard's packages stay unimported because submitted code may have
packages of the same names.
"""

import errno
import faulthandler
import gc
import importlib
import importlib.machinery
import json
import os
import resource
import shutil
import signal
import struct
import sys
import traceback
from array import array
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import reduce, wraps
from pathlib import Path
from typing import Any

HEADER = struct.Struct("<BII")  # status, count, texts truncated
# After "OK", these are names of failure reasons.
STATUSES = (
    *("OK", "IMPORT_FAILED", "ENTRY_NOT_FOUND", "LOAD_FAILED", "UNTRAINED_HEAD", "BAD_DECLARATION"),
    *("RAISED", "NOT_NUMBERS", "OUT_OF_MEMORY", "OUT_OF_SCRATCH", "UNFIT_DATA", "UNFIT_MODEL", "ENDPOINT"),
)
# The errors of Detectboard's own detectors, whose messages say it all. They are known by name, since the modules that
# define them are not imported.
OWN_ERRORS = {
    "UntrainedWeightsError": "UNTRAINED_HEAD",
    "UnfitDataError": "UNFIT_DATA",
    "UnfitModelError": "UNFIT_MODEL",
    "EndpointError": "ENDPOINT",
    "HttpDetectorError": "ENDPOINT",
    "KeyboardInterrupt": "RAISED",  # from the parent, which needs no traceback
}
MAX_CAUSE_BYTES = 500
# What a loaded detector says of itself, sent as an index into each tuple. The first value is the default.
DECLARATIONS: dict[str, tuple[Any, ...]] = {
    "scale": ("probability", "logit", "raw"),
    "higher_is_machine": (True, False),
    "precision": (None, "fp32", "bf16", "fp16", "nf4"),
    "on_gpu": (False, True),
}
# Importing torch and transformers makes a million objects, and no garbage.
OWN_GC_THRESHOLD = 100_000
SHADOWED = ("detectors", "evaluator", "leaderboard", "detectboard")
HUB_LOOKUPS = ("hf_hub_download", "snapshot_download", "try_to_load_from_cache")
PINNED_CACHE = "DETECTBOARD_PINNED_HUB_CACHE"


class OwnPackagesFirst:
    """Without this, an installed package would win over a submitted folder of that name that has no __init__.py."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, self.paths) if name in SHADOWED else None
        if spec and spec.submodule_search_locations:
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec


class EagerTorch:
    """Tells torch's compiler, once it is imported, to run everything as it is.

    With TORCH_COMPILE_DISABLE alone, code that asks for `fullgraph` fails for want of a compiled frame.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if name != "torch._dynamo" or os.environ.get("TORCH_COMPILE_DISABLE") != "1":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_then_set_stance(module: Any) -> None:
            execute(module)
            with suppress(AttributeError):  # a submission may bring an older torch
                module.set_stance("force_eager")

        spec.loader.exec_module = execute_then_set_stance
        return spec


class Host:
    """Holds the detector. `status` is the failure to report if the step under way raises."""

    def __init__(self) -> None:
        self.detector: Any = None
        self.own = False
        self.status = "OK"
        self.last_error = ""

    def start(self, import_paths: list[str], libraries: list[str], threads: int | None) -> Sequence[float]:
        sys.path[:] = dict.fromkeys([*import_paths, *sys.path, *libraries])
        sys.meta_path[:0] = [OwnPackagesFirst(import_paths), EagerTorch()]
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would outlive the sandbox
        if threads:
            with suppress(ValueError):  # the host's own limit is lower
                resource.setrlimit(resource.RLIMIT_NPROC, (threads, threads))
        with suppress(OSError):  # if the host runs out of memory, the detector goes before the worker does
            Path("/proc/self/oom_score_adj").write_text("1000")
        return []

    def preload(self, modules: list[str]) -> Sequence[float]:
        """Import modules for Detectboard's own code."""
        self.own, self.status = True, "IMPORT_FAILED"
        gc.set_threshold(OWN_GC_THRESHOLD)
        for module in modules:
            importlib.import_module(module)
        return []

    def load(self, entry: str, options: dict[str, Any], own: bool) -> Sequence[float]:
        self.detector, self.own = None, own
        gc.collect()
        if own:
            gc.set_threshold(OWN_GC_THRESHOLD)
        module_name, _, name = entry.partition(":")
        self.status = "IMPORT_FAILED"
        module = importlib.import_module(module_name)
        self.status = "ENTRY_NOT_FOUND"
        target: Any = reduce(getattr, name.split("."), module)
        self.status = "UNFIT_MODEL" if own else "LOAD_FAILED"
        self.detector = target(**options) if isinstance(target, type) else target
        if not callable(self.detector):
            self.status = "ENTRY_NOT_FOUND"
            raise TypeError(f"{entry} is neither a function nor a class whose instances can be called.")
        self.status = "BAD_DECLARATION"
        return [self._declared(attribute, values) for attribute, values in DECLARATIONS.items()]

    def fastest_precision(self) -> Sequence[float]:
        """Which precision Detectboard's own models would run fastest in here. It loads none of them."""
        self.preload(["detectors.hardware"])
        hardware = sys.modules["detectors.hardware"]
        self.status = "UNFIT_MODEL"
        return [DECLARATIONS["precision"].index(hardware.chosen_precision("fastest"))]

    def score(self, texts: list[str]) -> Sequence[float]:
        self.status = "RAISED"
        scores = self.detector(texts)
        self.status = "NOT_NUMBERS"
        if isinstance(scores, Mapping | Set | bytes):
            raise TypeError(f"The detector returned a {type(scores).__name__}.")
        return array("d", scores.tolist() if hasattr(scores, "tolist") else scores)

    def extract(self, texts: list[str]) -> Sequence[float]:
        self.status = "RAISED"
        table, truncated = self.detector.extract(texts)
        return [truncated, *table.ravel().tolist()]

    def score_features(self, table: list[list[float]], truncated: int) -> Sequence[float]:
        self.status = "RAISED"
        return self.detector.score_features(table, truncated)

    def explain(self, text: str) -> Sequence[float]:
        self.status = "RAISED"
        base, parts = self.detector.explain(text)
        return [base, *(number for part in parts for number in part)]

    def embed(self, texts: list[str]) -> Sequence[float]:
        self.status = "RAISED"
        return [number for vector in getattr(self.detector, "embed", self.detector)(texts) for number in vector]

    def train(self, options: dict[str, Any] | None = None) -> Sequence[float]:
        """Starts training when given options, and otherwise goes on with it."""
        if options:
            self.own, self.status = True, "IMPORT_FAILED"
            self.detector = importlib.import_module("detectors.training").Trainer(**options)
        self.status = "UNFIT_MODEL"
        return self.detector.advance()

    def used_gpu(self) -> Sequence[float]:
        """Whether the code has put anything on a GPU: through torch or, where it has no torch, through the driver."""
        if torch := sys.modules.get("torch"):
            return [torch.cuda.is_initialized() and torch.cuda.max_memory_allocated() > 0]
        maps = Path("/proc/self/maps")
        return [maps.exists() and b"/libcuda.so" in maps.read_bytes()]

    def pin_hub_cache(self, folder: str) -> Sequence[float]:
        """Have the Hub's client look for the declared models in `folder`, whatever `cache_dir` the code passes."""
        self.status = "IMPORT_FAILED"
        os.environ[PINNED_CACHE] = folder
        _pin_hub_cache(folder)
        return []

    def cause(self) -> Sequence[float]:
        return list(self.last_error.encode(errors="replace")[:MAX_CAUSE_BYTES])

    def _declared(self, attribute: str, values: tuple[Any, ...]) -> int:
        # Only Detectboard's own detectors report on the model. In other code those names may mean anything.
        readable = self.own or attribute in ("scale", "higher_is_machine")
        value = getattr(self.detector, attribute, values[0]) if readable else values[0]
        if value not in values:
            raise ValueError(f"{attribute} is {value!r}, but must be one of {values}.")
        return values.index(value)

    def reply(self, request: dict[str, Any]) -> bytes:
        try:
            numbers = array("d", getattr(self, action := request.pop("do"))(**request))
        except BaseException as error:  # sys.exit() in a detector is its failure too
            return HEADER.pack(STATUSES.index(self._report(error)), 0, 0)
        truncated = getattr(self.detector, "truncated", 0) if self.own and action in ("score", "score_features") else 0
        return HEADER.pack(0, len(numbers), truncated) + numbers.tobytes()

    def _report(self, error: BaseException) -> str:
        """Note an error, print it unless the parent will ask for its message, and return its status."""
        kind = type(error).__name__
        statuses = [OWN_ERRORS[base.__name__] for base in type(error).__mro__ if base.__name__ in OWN_ERRORS]
        if self.own and statuses:
            self.last_error = str(error)
            return statuses[0]
        _print_traceback(error)
        self.last_error = traceback.format_exception_only(error)[0] if self.own else ""
        if isinstance(error, MemoryError) or kind == "OutOfMemoryError":
            return "OUT_OF_MEMORY"
        return "OUT_OF_SCRATCH" if isinstance(error, OSError) and error.errno == errno.ENOSPC else self.status


def _pin_hub_cache(folder: str) -> None:
    hub = importlib.import_module("huggingface_hub")
    for name in HUB_LOOKUPS:
        lookup = getattr(hub, name)
        for module in (hub, sys.modules[lookup.__module__]):
            setattr(module, name, _with_cache(lookup, folder))


def _with_cache(lookup: Callable[..., Any], folder: str) -> Callable[..., Any]:
    """Wrap a function of the Hub's client so that it reads the cache in `folder`, and links any `local_dir` to it."""

    @wraps(lookup)
    def in_folder(*args: Any, local_dir: str | None = None, **options: Any) -> Any:
        cached = lookup(*args, **options | {"cache_dir": folder})
        if local_dir is None:
            return cached
        snapshot = next(path for path in (Path(cached), *Path(cached).parents) if path.parent.name == "snapshots")
        shutil.copytree(snapshot, local_dir, dirs_exist_ok=True, copy_function=_link_if_missing)
        return str(Path(local_dir, Path(cached).relative_to(snapshot)))

    return in_folder


def _link_if_missing(target: str, link: str) -> None:
    with suppress(FileExistsError):
        Path(link).symlink_to(target)


def _print_traceback(error: BaseException) -> None:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if frame.filename != __file__ and "importlib" not in frame.filename
    ]
    with suppress(OSError):
        os.write(2, "".join(report.format()).encode(errors="replace"))


def main(request_fd: int, reply_fd: int) -> None:
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in a shell's background would ignore it
    host = Host()
    for descriptor in (request_fd, reply_fd):
        os.set_inheritable(descriptor, False)
    with os.fdopen(request_fd, "rb") as requests, os.fdopen(reply_fd, "wb") as replies:
        for line in requests:
            replies.write(host.reply(json.loads(line)))
            replies.flush()
    os._exit(0)  # without waiting for the detector's threads


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
elif __name__ == "__mp_main__":  # a worker that the detector has spawned
    sys.meta_path.insert(0, EagerTorch())
    if PINNED_CACHE in os.environ:
        _pin_hub_cache(os.environ[PINNED_CACHE])
