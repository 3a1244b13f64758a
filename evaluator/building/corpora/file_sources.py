"""Where a source's files come from: a folder, a Hub data set or a GitHub repository."""

import glob
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

import httpx2

from evaluator.building.context import BuildContext
from evaluator.building.corpora import patterns
from evaluator.building.recipe import Source
from evaluator.hub.data_sets import HubDataSet, downloading

GITHUB_API = "https://api.github.com"
GITHUB_FILES = "https://raw.githubusercontent.com"


class FileSource(Protocol):
    """A place that holds files. `commit` is its exact version, if it has one."""

    name: str
    commit: str | None

    def candidates(self, pattern: str) -> list[str]:
        """List file names, among them all that fit the pattern."""

    def path(self, file: str) -> Path:
        """Return a local path of the file, downloading it if need be."""


def file_source_of(source: Source, context: BuildContext) -> FileSource:
    """Choose where to read a source from. With `local_copies`, its folder comes before a download."""
    folder = context.root / source.folder
    if not (context.local_copies and folder.is_dir()):
        if source.hub:
            return HubDataSet(source.hub)
        if source.github:
            return GitHubRepository(source.github, context.cache)
    return Folder(folder)


class Folder:
    """Files on this machine."""

    commit: str | None = None

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = str(folder)

    def candidates(self, pattern: str) -> list[str]:
        return glob.glob(patterns.as_glob(pattern), root_dir=self.folder)  # noqa: PTH207  (it may be absolute)

    def path(self, file: str) -> Path:
        return self.folder / file


class GitHubRepository:
    """A repository on GitHub, named as `owner/name@commit`, optionally followed by a folder."""

    commit: str | None

    def __init__(self, reference: str, cache: Path) -> None:
        self.name, _, rest = reference.partition("@")
        commit, _, folder = rest.partition("/")
        self.prefix = f"{folder}/" if folder else ""
        with downloading(self.name), httpx2.Client(timeout=30, follow_redirects=True) as client:
            api = f"{GITHUB_API}/repos/{self.name}"
            self.commit = client.get(f"{api}/commits/{commit}").raise_for_status().json()["sha"]
            tree = client.get(f"{api}/git/trees/{self.commit}?recursive=1").raise_for_status().json()["tree"]
        paths = (entry["path"] for entry in tree if entry["type"] == "blob")
        self.files = [path.removeprefix(self.prefix) for path in paths if path.startswith(self.prefix)]
        self.copies = cache / "github" / str(self.commit) / folder

    def candidates(self, pattern: str) -> list[str]:
        return self.files

    def path(self, file: str) -> Path:
        """Return the cached copy of a file, downloading it first if need be."""
        if not (copy := self.copies / file).exists():
            url = f"{GITHUB_FILES}/{self.name}/{self.commit}/{quote(self.prefix + file)}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            partial = copy.with_name(f"{copy.name}.partial")
            with downloading(self.name), httpx2.stream("GET", url, timeout=60, follow_redirects=True) as response:
                with partial.open("wb") as out:
                    out.writelines(response.raise_for_status().iter_bytes())
                partial.replace(copy)
        return copy
