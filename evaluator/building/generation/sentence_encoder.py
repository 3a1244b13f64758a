"""How close two texts are in meaning, by a small sentence-embedding model."""

from transformers import AutoModel

from detectors.features.embedding import SENTENCE_TOKENS, Embedding
from detectors.pretrained import Pretrained
from detectors.registry import MINILM
from evaluator.building.generation.local import load


class SentenceEncoder(Embedding):
    """Unlike a detector, it downloads its own model."""

    def __init__(self) -> None:
        Pretrained.__init__(self, *load(AutoModel, *MINILM.split("@")), SENTENCE_TOKENS)
        self.pooling = "mean"
        self.place()

    def similarities(self, pairs: list[tuple[str, str]]) -> list[float]:
        """The cosine between the two texts of each pair."""
        if not pairs:
            return []
        texts = sorted({text for pair in pairs for text in pair})
        vector_of = dict(zip(texts, self(texts), strict=True))
        return [float(vector_of[left] @ vector_of[right]) for left, right in pairs]
