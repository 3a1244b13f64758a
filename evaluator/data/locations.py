"""Finding the files that a user means by a path, a folder, a pattern, a zip or a data set on the Hub."""

import glob
import os
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from evaluator.data.formats.documents import DOCUMENT_SUFFIXES
from evaluator.data.formats.text_files import MAX_RATIO, max_unpacked_size
from evaluator.data.tables import TABLE_SUFFIXES, suffix_of
from evaluator.data.wording import counted, natural_order, some_of
from evaluator.errors import InputError

HUB_PREFIX = "hf://datasets/"
MAX_FILES = 200_000
MAX_ZIP_BYTES = 5_000_000_000
# What editors, operating systems and publishers leave beside the data.
_CLUTTER = re.compile(
    r"\..*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|(README|LICENSE)(\.\w+)?|.*\.partial(-\w+)?"
    r"|(state|dataset_infos?|dataset_dict)\.json",
    re.IGNORECASE,
)
_SPLIT = re.compile(r"(?<![a-z])(train|validation|valid|dev|test)(?![a-z])")


class DataFile(NamedTuple):
    """A file to read.

    `name` is what messages call it. `relative` is its place below the folder that all the files share, from which
    come its id, its label and its facets. A file in a folder of documents `is_document` whatever it holds.
    """

    path: Path
    name: str
    relative: PurePosixPath = PurePosixPath()
    is_document: bool = False

    @property
    def has_document_suffix(self) -> bool:
        return self.path.suffix.lower() in DOCUMENT_SUFFIXES

    def columns(self) -> dict[str, str]:
        """Return the columns that its place gives its rows: `file`, `folder`, `folder1`, `folder2` and so on."""
        folders = self.relative.parent.parts
        levels = {f"folder{depth}": name for depth, name in enumerate(folders, 1)}
        return {"file": str(self.relative), "folder": "/".join(folders), **levels}


def find_files(locations: Sequence[str | Path], unpacked: ExitStack, warnings: list[str]) -> list[DataFile]:
    """List the files at these locations, in the order given and then by name. A zip lasts until `unpacked` closes."""
    files: dict[str, DataFile] = {}
    roots = []
    for location in map(str, locations):
        root, found = _files_at(location, unpacked, warnings)
        roots.append(os.path.abspath(root))  # noqa: PTH100 (resolving links would change the folders' names)
        for file in found:
            if files.setdefault(os.path.abspath(file.name), file) is not file:  # noqa: PTH100
                raise InputError(f"{file.name} is given twice, so its texts would count twice.")
    shared = os.path.commonpath(roots)
    return [file._replace(relative=PurePosixPath(place).relative_to(shared)) for place, file in files.items()]


def names_tables(location: str) -> bool:
    """Return whether a location names tables, by its suffix."""
    return suffix_of(Path(location).name) in (*TABLE_SUFFIXES, ".txt")


def _files_at(location: str, unpacked: ExitStack, warnings: list[str]) -> tuple[str, list[DataFile]]:
    """Return the folder that a location starts from, and its files."""
    if location.startswith(HUB_PREFIX):
        return _on_the_hub(location)
    path = Path(location).expanduser()
    if path.is_dir():
        return str(path), _of_one_kind(location, _in_folder(path, path), warnings)
    if path.suffix.lower() == ".zip" and path.is_file():
        folder = Path(unpacked.enter_context(tempfile.TemporaryDirectory(prefix="detectboard-")))
        inner = _unzip(path, folder)
        return str(path / inner), _of_one_kind(location, _in_folder(folder / inner, path / inner), warnings)
    if path.exists():
        return str(path.parent), [DataFile(path, str(path))]
    if not glob.has_magic(location):
        is_hub_name = re.fullmatch(r"[\w-]+/[\w-]+", location) and not path.parent.exists()
        hint = f" For a data set on the Hub, write {HUB_PREFIX}{location}." if is_hub_name else ""
        raise InputError(f"{location} does not exist.{hint}")
    root = next(parent for parent in path.parents if not glob.has_magic(str(parent)))
    matches = (match for match in root.glob(str(path.relative_to(root))) if not _is_clutter(match.relative_to(root)))
    files = []
    for match in matches:
        files += _in_folder(match, match) if match.is_dir() else [DataFile(match, str(match))]
    return str(root), _of_one_kind(location, files, warnings)


def _in_folder(folder: Path, shown_as: Path) -> list[DataFile]:
    files: list[DataFile] = []

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not _CLUTTER.fullmatch(name)]
        shown = shown_as / Path(parent).relative_to(folder)
        files += [DataFile(Path(parent, name), str(shown / name)) for name in names if not _CLUTTER.fullmatch(name)]
        if len(files) > MAX_FILES:
            raise InputError(f"{shown_as} holds over {MAX_FILES:,} files.")
        for name in folders:
            if Path(parent).resolve().is_relative_to(Path(parent, name).resolve()):
                raise InputError(f"{shown / name} is a link to a folder that holds it.")
    return files


def _of_one_kind(location: str, files: list[DataFile], warnings: list[str]) -> list[DataFile]:
    """Keep the documents or the tables, whichever are more, and say what was left out."""
    files = sorted(files, key=lambda file: natural_order(file.name))
    documents = [file._replace(is_document=True) for file in files if file.has_document_suffix]
    tables = [file for file in files if suffix_of(file.path.name) in TABLE_SUFFIXES]
    kept = max(tables, documents, key=len)
    kept_names = {file.name for file in kept}
    skipped = [file.name for file in files if file.name not in kept_names]
    if not kept:
        holds = f" It holds {some_of(skipped)}." if skipped else ""
        raise InputError(f"{location} has no tables, and no {', '.join(DOCUMENT_SUFFIXES)} files.{holds}")
    if skipped:
        kind = "tables" if kept is tables else f"{', '.join(DOCUMENT_SUFFIXES)} files"
        warnings.append(f"Only the {kind} of {location} were read. Left out: {counted(skipped, 'file')}.")
    depths = Counter(file.name.count("/") for file in kept if file.is_document)
    if deeper := [file.name for file in kept if len(depths) > 1 and file.name.count("/") > min(depths)]:
        warnings.append(f"In deeper folders than the others, and read as texts too: {counted(deeper, 'file')}.")
    return kept


def _unzip(path: Path, folder: Path) -> Path:
    """Unpack a zip, and return the folder inside it that wraps everything, if one does."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            if len(members) > MAX_FILES:
                raise InputError(f"{path} holds over {MAX_FILES:,} files.")
            if sum(each.file_size for each in members) > min(MAX_ZIP_BYTES, max_unpacked_size(path)):
                raise InputError(
                    f"{path} unpacks to over {MAX_ZIP_BYTES // 10**9} GB or {MAX_RATIO} times its size. "
                    "If that is right, unpack it."
                )
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
                raise InputError(f"{path} is not compressed in the usual way, with Deflate. Unpack it.")
            if repeated := [name for name, count in Counter(archive.namelist()).items() if count > 1]:
                raise InputError(f"{path} holds two files named {repeated[0]!r:.80}.")
            archive.extractall(folder, members)  # which keeps every name inside the folder
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
        raise InputError(f"{path} cannot be unpacked: {error}.") from None
    top = [each for each in folder.iterdir() if not _CLUTTER.fullmatch(each.name)]
    return Path(top[0].name) if len(top) == 1 and top[0].is_dir() else Path()


def _on_the_hub(location: str) -> tuple[str, list[DataFile]]:
    """Download the tables of `hf://datasets/org/name[@revision][/pattern]`."""
    from evaluator.hub.data_sets import HubDataSet  # the Hub's client is slow to import

    parts = location.removeprefix(HUB_PREFIX).strip("/").split("/", 2)
    reference, pattern = "/".join(parts[:2]), "".join(parts[2:])
    data_set = HubDataSet(reference)
    tables = [name for name in data_set.files if suffix_of(name) in TABLE_SUFFIXES and not _is_clutter(Path(name))]
    names = [name for name in tables if not pattern or fnmatchcase(name, pattern) or name.startswith(f"{pattern}/")]
    root = f"{HUB_PREFIX}{reference}"
    if not names:
        raise InputError(f"{location} matches no table. The data set has {some_of(tables, 12) or 'none'}.")
    if not pattern and len(splits := _splits(names)) > 1:
        raise InputError(
            f"{root} has the splits {some_of(splits)}. Choose files, as in '{root}/*{splits[0]}*'. "
            f"It has {some_of(names, 12)}."
        )
    return root, [DataFile(data_set.path(name), f"{root}/{name}") for name in sorted(names, key=natural_order)]


def _splits(names: Iterable[str]) -> list[str]:
    return sorted({split for name in names for split in _SPLIT.findall(name.lower())})


def _is_clutter(relative: Path) -> bool:
    return any(map(_CLUTTER.fullmatch, relative.parts))
