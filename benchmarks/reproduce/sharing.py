"""Members of one family read the same features or token statistics, so here each is computed once."""

from pathlib import Path
from typing import Any

import numpy as np

from detectors.features import detector as features
from detectors.likelihood.tokens import TokenReader


def share_work() -> None:
    known: dict[Any, Any] = {}
    extractor, read = features.load_extractor, TokenReader.read

    def once(key: Any, texts: list[str], compute: Any) -> list[Any]:
        if new := [text for text in texts if (key, text) not in known]:
            known.update(zip(((key, text) for text in new), compute(new), strict=True))
        return [known[key, text] for text in texts]

    def shared_extractor(name: str, **options: Any) -> Any:
        extract = extractor(name, **options)
        return lambda texts: np.array(once(name, texts, extract))

    def shared_read(reader: TokenReader, texts: list[str], statistics: Any, *, past_end: bool = False) -> list[Any]:
        weights = tuple(Path(each.model.name_or_path, "model.safetensors").resolve() for each in reader.models)
        statistics = (
            statistics if reader.sliding_window else {"likelihood", "rank", "expected", "variance", "reference"}
        )

        def read_new(new: list[str]) -> list[Any]:
            tables = read(reader, new, statistics, past_end=past_end)
            return list(zip(tables, reader.is_long, strict=True))

        remembered = once((weights, reader.sliding_window), texts, read_new)
        reader.is_long = [is_long for _, is_long in remembered]
        return [table for table, _ in remembered]

    features.load_extractor, TokenReader.read = shared_extractor, shared_read
