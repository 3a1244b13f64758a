"""The files of a data set on the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import huggingface_hub

from evaluator.errors import InputError
from evaluator.hub import xet


class HubDataSet:
    """A data set on the Hugging Face Hub, named as `org/name[@revision]`."""

    def __init__(self, reference: str) -> None:
        self.name, _, revision = reference.partition("@")
        with downloading(self.name):
            info = huggingface_hub.HfApi().dataset_info(self.name, revision=revision or None, timeout=30)
        self.commit = info.sha
        self.files = [file.rfilename for file in info.siblings or []]

    def candidates(self, pattern: str) -> list[str]:
        return self.files

    def path(self, file: str) -> Path:
        with downloading(self.name), xet.standard_errors():
            return Path(huggingface_hub.hf_hub_download(self.name, file, repo_type="dataset", revision=self.commit))


@contextmanager
def downloading(name: str) -> Iterator[None]:
    """Turn a failed download into an `InputError` that says how to use a local copy."""
    try:
        yield
    except (httpx2.HTTPError, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{name} could not be downloaded ({cause:.300}). "
            "A local copy can be given instead, with --data or a build's --sources."
        ) from error
