"""Hub repositories: naming, pinning and downloading them.

Requests for whatever a submitter names are anonymous.
A token on the host must not open the operator's private repositories to them.
"""

__lazy_modules__ = ["httpx2", "huggingface_hub.utils"]  # slow to import, and most processes never need them

import math
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import httpx2
import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import cache, xet
from evaluator.hub.files import ADAPTER, MANIFEST

MAX_FILES = 300
MAX_LANGUAGES = 500
MAX_CONFIG_BYTES = 2**20
TIMEOUT_SECONDS = 15

_REPO = r"(?P<id>(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}?)"
_ID = re.compile(rf"{_REPO}(?:@(?P<revision>\w[\w./-]{{0,199}}))?", re.ASCII)
_URL = re.compile(
    rf"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/{_REPO}(?:\.git)?"
    r"(?:/(?:tree|blob|resolve|commit)/(?P<revision>\w[\w.%-]{0,199})(?:/[^?#]*)?|/discussions\b[^?#]*|/)?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Repo:
    """Some files of a repository at one commit. `named` and `revision` are what the submitter wrote."""

    id: str
    commit: str
    files: list[str]
    named: str
    revision: str = "main"
    signed_in: bool = False
    licence: str = field(default="", compare=False)
    datasets: list[str] = field(default_factory=list, compare=False)
    languages: list[str] = field(default_factory=list, compare=False)  # as its card writes them


def parse_reference(reference: str) -> tuple[str, str]:
    """Return the id and revision in `org/name[@revision]` or in the URL of a model's page.

    >>> parse_reference("https://huggingface.co/org/name/tree/v2")
    ('org/name', 'v2')
    """
    reference = reference.strip()
    if re.search(r"\.co/(datasets|spaces)/", reference):
        raise InputError(f"{reference:.200} is a data set or a Space, not a model.")
    match = _URL.fullmatch(reference) or _ID.fullmatch(reference)
    revision = unquote(match["revision"] or "main") if match else ""
    if not match or ".." in match["id"] + revision or "--" in match["id"] or not _ID.fullmatch(f"a@{revision}"):
        raise InputError(f"{reference!r:.200} is not a Hub model. Give org/name, org/name@revision or its Hub URL.")
    return match["id"], revision


def pin(
    reference: str, choose: Callable[[str, Collection[str]], list[str]], max_bytes: float, *, signed_in: bool = False
) -> Repo:
    """Resolve a reference to a commit and to the files that `choose` picks. Nothing is downloaded."""
    name, revision = parse_reference(reference)
    api = hub.HfApi(token=None if signed_in else False)
    with _explaining_errors(name, revision):
        info = api.model_info(name, revision=revision, files_metadata=True, timeout=TIMEOUT_SECONDS)
        if info.private:
            raise InputError(f"{name} is private. Make it public, or upload it with a Python entry point.")
        if info.gated and not (signed_in and hub.get_token()):
            raise _gated(name)
        sizes = {file.rfilename: file.size for file in info.siblings or []}
        files = choose(name, sizes)
        if len(files) > MAX_FILES:
            raise InputError(f"{name} is too large: it needs {len(files):,} files, and the limit is {MAX_FILES}.")
        if any(sizes[file] is None for file in files):  # mirrors leave sizes out of a model's description
            tree = api.list_repo_tree(info.id, revision=info.sha, recursive=True)
            sizes |= {entry.path: entry.size for entry in tree if isinstance(entry, hub.RepoFile)}
    total = sum(sizes[file] or 0 for file in files)
    if total > max_bytes:
        raise InputError(
            f"{name} is too large: it needs {total / 1e9:.1f} GB, and the limit is {max_bytes / 1e9:g} GB."
        )
    for file in ("config.json", ADAPTER, MANIFEST):
        if (sizes.get(file) or 0) > MAX_CONFIG_BYTES:
            raise InputError(f"The {file} of {name} is too large: the limit is 1 MB.")
    licence = next((tag.removeprefix("license:") for tag in info.tags or [] if tag.startswith("license:")), "")
    return Repo(
        info.id, str(info.sha), files, name, revision, signed_in, licence[:50], _datasets(info), _languages(info)
    )


def look_up(reference: str) -> Repo:
    """Return a repository without any files, for what its card says."""
    return pin(reference, lambda name, files: [], math.inf)


def download(repo: Repo, file: str) -> Path:
    """Download a file into the Hub's cache, and return its path.

    At a commit, a cached file costs no request.
    """
    with _explaining_errors(repo.id, repo.commit), cache.hold(repo.id), xet.standard_errors():
        token = None if repo.signed_in else False
        return Path(hub.hf_hub_download(repo.id, file, revision=repo.commit, token=token)).resolve()


def read_start(repo: Repo, file: str, size: int) -> bytes:
    """Fetch the first `size` bytes of a file, and no more even from a mirror that ignores ranges."""
    url = hub.hf_hub_url(repo.id, file, revision=repo.commit)
    headers = build_hf_headers(token=None if repo.signed_in else False) | {"Range": f"bytes=0-{size - 1}"}
    with (
        _explaining_errors(repo.id, repo.commit),
        hub.get_session().stream("GET", url, headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=True) as answer,
    ):
        if answer.status_code == 416:  # the file is empty
            return b""
        hf_raise_for_status(answer)
        return next(answer.iter_bytes(size), b"")


def has_moved(repo: Repo) -> bool:
    """Return whether the revision that was named now means another commit.

    One that is gone is an `InputError`.
    """
    with _explaining_errors(repo.id, repo.revision):
        info = hub.HfApi(token=False).model_info(repo.id, revision=repo.revision, timeout=TIMEOUT_SECONDS)
    if info.private or (info.gated and not repo.signed_in):
        raise _gated(repo.id)
    return info.sha != repo.commit


def says_not_found(message: str, name: str) -> bool:
    """Return whether an error's message says that no repository of this name could be found.

    It goes by the words, because `submit` gets nothing else from the server.
    """
    phrases = (
        f"{name!r} is not a Hub model",
        f"{name} is not a valid Hub id",
        f"{name} is private or does not exist",
        f"{name} was not found on the Hub",
        f"refuses access to {name}.",
    )
    return any(phrase in message for phrase in phrases) or (
        Reason.HUB_UNREACHABLE.title in message and f" for {name}." in message
    )


def _datasets(info: hub.ModelInfo) -> list[str]:
    """List the valid data set ids in a model's card and tags."""
    listed = info.card_data.datasets if info.card_data else None
    names = [*listed] if isinstance(listed, list) else [listed]
    names += [tag.removeprefix("dataset:") for tag in info.tags or [] if tag.startswith("dataset:")]
    return sorted({name for name in names if isinstance(name, str) and _ID.fullmatch(name)})[:MAX_FILES]


def _languages(info: hub.ModelInfo) -> list[str]:
    """List the tags of the languages in a model's card."""
    tags: list[object] = []
    for key in ("language", "language_bcp47"):
        listed = info.card_data.get(key) if info.card_data else None
        tags += listed if isinstance(listed, list) else [listed]
    # YAML reads Norwegian's code as false, unless it is quoted.
    return ["no" if tag is False else str(tag)[:50] for tag in tags if tag is False or isinstance(tag, str)][
        :MAX_LANGUAGES
    ]


def _gated(name: str) -> InputError:
    return InputError(f"{name} is gated: its files need an agreement, which workers cannot give. Use an open model.")


@contextmanager
def _explaining_errors(name: str, revision: str) -> Iterator[None]:
    """Turn the Hub's errors into an `InputError` for the submitter, or a `Failure` for an outage."""
    try:
        yield
    except errors.GatedRepoError:
        raise _gated(name) from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{name} has no branch, tag or commit called {revision}.") from None
    except errors.HFValidationError as error:
        raise InputError(f"{name} is not a valid Hub id: {error}") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status == 401:  # the Hub gives strangers the same answer for both
            raise InputError(
                f"{name} is private or does not exist. Check its spelling, and that it is public."
            ) from None
        if status == 404:
            raise InputError(f"{name} was not found on the Hub. Check its spelling.") from None
        if status == 403:
            raise InputError(f"The Hub refuses access to {name}. Check that it exists and is public.") from None
        raise Failure(Reason.HUB_UNREACHABLE, f"It answered {status} for {name}.") from error
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, ConnectionError) as error:
        raise Failure(Reason.HUB_UNREACHABLE, f"It gave no answer for {name}.") from error
