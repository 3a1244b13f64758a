"""The one path from prompts to accepted machine text, whichever task and generator."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import httpx2
import huggingface_hub

from detectors.reasoning import ends_in_reasoning
from detectors.registry import MINILM, MULTILINGUAL_MINILM
from evaluator.building.context import BuildContext
from evaluator.building.generation.journal import Journal
from evaluator.building.generation.screening import rejection, tidy
from evaluator.building.generation.tasks import Task
from evaluator.building.groups import hmac_digest
from evaluator.building.recipe import Generator
from evaluator.data.language import ENGLISH
from evaluator.errors import InputError
from evaluator.hub.repos import parse_reference

if TYPE_CHECKING:
    from evaluator.building.generation.sentence_encoder import SentenceEncoder

# Cosine of a rewrite with its source. Different paragraphs on one subject reach about 0.5.
MIN_SIMILARITY = 0.6
CUT_OFF = "cut off by the token limit while reasoning"


class Output(NamedTuple):
    """What a generator wrote for one input.

    `rejected` is why the last attempt failed, or None if `text` is usable.
    """

    text: str
    rejected: str | None


class Writer:
    """Gets screened text from one generator, whose model is loaded only if the journal lacks some output."""

    def __init__(self, generator: Generator, context: BuildContext) -> None:
        self.generator = generator
        self.context = context
        self.journal = Journal(context.cache)
        self.location, self.revision = _locate(generator)
        self.name = Path(self.location).name if generator.model.startswith((".", "/")) else self.location
        self._sentence_encoders: dict[str, SentenceEncoder] = {}

    def write(self, task: Task, inputs: Sequence[str], attempts: int, language: str = ENGLISH) -> list[Output]:
        """Return each input's first acceptable output, or its last rejected one. The inputs are in `language`."""
        task = task.in_language(language)
        results: dict[str, Output] = {}
        pending = sorted(set(inputs), key=lambda text: (-len(text), text))
        for attempt in range(attempts):
            outputs = self._sample(task, pending, attempt)
            results.update(zip(pending, self._screen(task, outputs, pending, language), strict=True))
            pending = [text for text in pending if results[text].rejected]
        return [results[text] for text in inputs]

    def _sample(self, task: Task, inputs: list[str], attempt: int) -> list[str]:
        """Return one raw output for each input: from the journal, or else generated and added to it."""
        setting = f"{self.location}\n{self.revision}\n{task}\n{attempt}"
        keys = {text: hmac_digest(self.context.key, "generation", f"{setting}\n{text}") for text in inputs}
        outputs = self.journal.read(keys.values())
        missing = [text for text in inputs if keys[text] not in outputs]
        for start in range(0, len(missing), self.generator.batch):
            batch = missing[start : start + self.generator.batch]
            if not start:
                self.context.on_stage(f"Generating {len(missing):,} texts with {self.name} (attempt {attempt + 1})")
            seeds = [int.from_bytes(hmac_digest(keys[text], "seed", "")[:4]) >> 1 for text in batch]
            generated = dict(zip((keys[text] for text in batch), self._model(task, batch, seeds), strict=True))
            self.journal.write(generated)
            outputs |= generated
            self.context.on_progress((start + len(batch)) / len(missing))
        return [outputs[keys[text]] for text in inputs]

    def _screen(self, task: Task, outputs: list[str], inputs: list[str], language: str) -> list[Output]:
        """Tidy raw outputs, and give the reason against each one that is unusable."""
        texts = [tidy(output, language) for output in outputs]
        reasons = [
            CUT_OFF
            if ends_in_reasoning(output)
            else rejection(text, source, rewrite=task.rewrite, keeps_wording=task.keeps_wording, language=language)
            for output, text, source in zip(outputs, texts, inputs, strict=True)
        ]
        passed = [index for index, reason in enumerate(reasons) if not reason]
        if task.rewrite and passed:
            encoder = self._sentence_encoder(MINILM if language == ENGLISH else MULTILINGUAL_MINILM)
            similarities = encoder.similarities([(texts[index], inputs[index]) for index in passed])
            for index, similarity in zip(passed, similarities, strict=True):
                reasons[index] = "lost the meaning" if similarity < MIN_SIMILARITY else None
        return list(map(Output, texts, reasons))

    @cached_property
    def _model(self) -> Callable[[Task, list[str], list[int]], list[str]]:
        """The model that samples, loaded on first use. The imports wait too, since one of them brings in torch."""
        if self.generator.endpoint:
            from evaluator.building.generation.endpoint import EndpointGenerator

            return EndpointGenerator(self.location, self.generator.endpoint)
        from evaluator.building.generation.local import LocalGenerator

        return LocalGenerator(self.location, self.revision)

    def _sentence_encoder(self, model: str) -> "SentenceEncoder":
        from evaluator.building.generation.sentence_encoder import SentenceEncoder

        if model not in self._sentence_encoders:
            self._sentence_encoders[model] = SentenceEncoder(model)
        return self._sentence_encoders[model]


def _locate(generator: Generator) -> tuple[str, str | None]:
    """Return the model's name and, if it is on the Hub, its commit.

    These are the operator's own requests, so their token applies.
    """
    if generator.endpoint or generator.model.startswith((".", "/")):
        return generator.model, None
    model, revision = parse_reference(generator.model)
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return model, revision
    try:
        return model, huggingface_hub.model_info(model, revision=revision).sha
    except (httpx2.HTTPError, OSError) as error:
        raise InputError(f"The generator {generator.model} cannot be had from the Hub: {error}") from error
