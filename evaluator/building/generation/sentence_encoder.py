"""How close two texts are in meaning, by a small sentence-embedding model."""

from transformers import AutoModel

from detectors.features.embedding import SENTENCE_TOKENS, Embedding
from detectors.pretrained import Pretrained
from detectors.registry import MINILM
from evaluator.building.generation.loading import load_on_device


class SentenceEncoder(Embedding):
    """MiniLM's sentence embeddings. Unlike a detector, it downloads its own model."""

    def __init__(self, reference: str = MINILM) -> None:
        name, revision = reference.split("@")
        tokenizer, model = load_on_device(AutoModel, name, revision, unused_prefixes=("pooler.",))
        Pretrained.__init__(self, tokenizer, model, SENTENCE_TOKENS)
        self.pooling = "mean"
        self.place()

    def similarities(self, pairs: list[tuple[str, str]]) -> list[float]:
        """Return the cosine similarity of the two texts of each pair."""
        if not pairs:
            return []
        texts = sorted({text for pair in pairs for text in pair})
        vector_of = dict(zip(texts, self(texts), strict=True))
        return [float(vector_of[left] @ vector_of[right]) for left, right in pairs]
