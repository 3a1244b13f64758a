"""What a run would send to a server, worked out before anything is sent."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from detectors.http import HttpDetectorError
from detectors.http.cache import AnswerCache
from detectors.http.description import Description
from evaluator.errors import InputError
from evaluator.packages.spec import Spec


@dataclass(frozen=True)
class Outgoing:
    """The distinct texts that a run would send to `host`.

    `cached` others have answers already. Of those sent, `truncated` are cut to the description's maximum.
    `key_variable` names the environment variable whose value goes with them, if a description chose one.
    """

    host: str
    count: int
    cached: int = 0
    truncated: int = 0
    key_variable: str | None = None

    @property
    def sentence(self) -> str:
        """What to tell the user before the run."""
        sentence = f"{self.count:,} {'text' if self.count == 1 else 'texts'} will be sent to {self.host}"
        if self.key_variable:
            sentence += f", with the key in {self.key_variable}"
        if self.truncated:
            sentence += f". {self.truncated:,} of them will be cut to the longest that it takes"
        if self.cached:
            sentence += f". The cache has the answer to {self.cached:,} more"
        return f"{sentence}."


def outgoing(spec: Spec, texts: Iterable[str]) -> Outgoing | None:
    """Return what scoring these texts would send, or None if it would send nothing.

    A server on this machine counts too, since it may pass the texts on. Raises `InputError` if there are texts to send
    and no key to send them with.
    """
    if description := spec.description:
        try:
            return _to_http_detector(description, texts)
        except HttpDetectorError as error:
            raise InputError(str(error)) from None
    count = len(set(texts)) if spec.is_endpoint else 0
    return Outgoing(urlsplit(spec.options["url"]).hostname or "", count) if count else None


def _to_http_detector(description: Description, texts: Iterable[str]) -> Outgoing | None:
    with closing(AnswerCache(description)) as cache:
        is_truncated = {description.request_hash(text): description.truncates(text) for text in texts}
        unsent = [request_hash for request_hash in is_truncated if cache.score(request_hash) is None]
    if not unsent:
        return None
    if description.key:
        description.key.read()
    return Outgoing(
        host=description.host,
        count=len(unsent),
        cached=len(is_truncated) - len(unsent),
        truncated=sum(is_truncated[request_hash] for request_hash in unsent),
        key_variable=description.key.variable if description.key else None,
    )
