"""Members of one family read the same features or token statistics, so here each is computed once."""

from pathlib import Path
from typing import Any

import numpy as np

from detectors.features import detector as features
from detectors.likelihood.tokens import TokenReader


def share_work() -> None:
    known: dict[Any, Any] = {}
    extractor, read = features.extractor, TokenReader.read

    def once(key: Any, texts: list[str], compute: Any) -> list[Any]:
        if new := [text for text in texts if (key, text) not in known]:
            known.update(zip(((key, text) for text in new), compute(new), strict=True))
        return [known[key, text] for text in texts]

    def shared_extractor(name: str, **options: Any) -> Any:
        extract = extractor(name, **options)
        return lambda texts: np.array(once(name, texts, extract))

    def shared_read(reader: TokenReader, texts: list[str], wanted: Any, *, past_end: bool = False) -> list[Any]:
        weights = tuple(Path(each.model.name_or_path, "model.safetensors").resolve() for each in reader.models)
        wanted = wanted if reader.slide else {"likelihood", "rank", "expected", "variance", "second"}
        return once((weights, reader.slide), texts, lambda new: read(reader, new, wanted, past_end=past_end))

    features.extractor, TokenReader.read = shared_extractor, shared_read
