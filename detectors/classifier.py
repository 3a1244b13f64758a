"""The Hub adapter: any sequence classifier as a detector."""

import torch

from detectors import first_token, layouts
from detectors.neural.attribution import explain_tokens
from detectors.pretrained import Pretrained
from detectors.protocol import Evidence, PrecisionOption, Scale

PROBES = ["A short text.", "A text that goes on for longer than the other."]


class Classifier(Pretrained):
    """Scores a text by the log-odds of the machine classes against the rest.

    For a head with one logit, `machine_classes` is [0] if that logit rises for machine text, and [] if it falls.
    `base` is the folder of the model that an adapter or a custom head builds on.
    """

    def __init__(
        self,
        model: str,
        machine_classes: list[int],
        precision: PrecisionOption = "fp32",
        layout: str = "standard",
        base: str | None = None,
    ) -> None:
        super().__init__(*layouts.LOADERS[layout](model, base))
        self.max_tokens = getattr(self.model, "reads_tokens", self.max_tokens)
        config = self.model.config
        self.machine = list(machine_classes)
        self.human = [index for index in range(config.num_labels) if index not in self.machine]
        # Regression outputs and independent sigmoids are not the log-odds of one class against another.
        unnormalised = config.problem_type == "regression" or (
            config.problem_type == "multi_label_classification" and config.num_labels > 1
        )
        self.scale: Scale = "raw" if unnormalised else "logit"
        if self.pad_id is None or self._padding_moves_scores():
            self.batcher.budget = 0  # one text at a time
        # fp32 takes no shortcut, so that the comparison with it vouches for them all.
        spared = (
            [] if precision == "fp32" else first_token.layers_that_need_one_token(self.model.base_model, self._probe)
        )
        self.place(precision)
        first_token.run_on_first_token(self.model.base_model, spared if self.precision != "fp32" else [])

    def __call__(self, texts: list[str]) -> list[float]:
        if not texts:
            return []
        encoding = self.encode(texts)
        lengths = [len(ids) for ids in encoding["input_ids"]]
        return self.batcher.run(lengths, lambda batch: self._log_odds(self.inputs(encoding, batch)))

    def explain(self, text: str) -> Evidence:
        return explain_tokens(self, text, self._log_odds)

    def embed(self, texts: list[str]) -> list[list[float]]:
        """The first token's state before the last layer."""
        encoding = self.encode(texts)
        return self.batcher.run(
            [len(ids) for ids in encoding["input_ids"]],
            lambda batch: (
                self.model(**self.inputs(encoding, batch), output_hidden_states=True).hidden_states[-2][:, 0].clone()
            ),
        )

    def _log_odds(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        logits = self.model(**inputs).logits
        if logits.shape[1] == 1:
            return logits[:, 0] if self.machine else -logits[:, 0]
        return logits[:, self.machine].logsumexp(1) - logits[:, self.human].logsumexp(1)

    def _probe(self) -> torch.Tensor:
        return self.model(**self.inputs(self.encode(PROBES[1:]), [0])).logits

    def _padding_moves_scores(self) -> bool:
        """Some architectures read the last position or ignore the mask. Their scores would depend on the batch."""
        encoding = self.encode(PROBES)
        with torch.inference_mode():
            alone, padded = (self.model(**self.inputs(encoding, batch)).logits for batch in ([0], [0, 1]))
        return not torch.allclose(alone[0], padded[0], rtol=1e-4, atol=1e-4)
