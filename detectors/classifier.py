"""The Hub adapter: any sequence classifier as a detector."""

import torch

from detectors import first_token, hardware, layouts
from detectors.neural.attribution import explain_tokens
from detectors.pretrained import Pretrained
from detectors.protocol import Evidence, PrecisionOption, Scale, UnfitModelError

# They differ in length and in words, since an optimisation that mixes texts up would pass on identical ones.
PROBES = ["A text that goes on for longer than the others do.", "We are brief.", "Is this one in between?"]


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
        chosen = hardware.chosen_precision(precision)
        tokenizer, network = layouts.LOADERS[layout](model, base, **hardware.loading_options(chosen))
        super().__init__(tokenizer, network, precision=chosen)
        self.max_tokens = getattr(self.model, "max_input_tokens", self.max_tokens)
        config = self.model.config
        self.machine = list(machine_classes)
        self.human = [index for index in range(config.num_labels) if index not in self.machine]
        if any(index >= config.num_labels for index in self.machine):
            raise UnfitModelError(f"It has classes 0 to {config.num_labels - 1} only.")
        # Regression outputs and independent sigmoids are not the log-odds of one class against another.
        unnormalised = config.problem_type == "regression" or (
            config.problem_type == "multi_label_classification" and config.num_labels > 1
        )
        self.scale: Scale = "raw" if unnormalised else "logit"
        with self.in_fp32():
            is_batched = self.pad_id is not None and not self._batching_moves_scores()
            # fp32 runs every layer on every token, so that it is a sound reference for the other precisions.
            first_token_layers = []
            if is_batched and chosen != "fp32":
                first_token_layers = first_token.layers_that_need_one_token(
                    self.model.base_model, self._probes_together
                )
        if not is_batched:
            self.batcher.budget = 0  # one text at a time
        self.place()
        first_token.run_on_first_token(self.model.base_model, first_token_layers)

    def __call__(self, texts: list[str]) -> list[float]:
        if not texts:
            return []
        encoding = self.encode(texts)
        lengths = [len(ids) for ids in encoding["input_ids"]]
        return self.batcher.run(lengths, lambda batch: self._log_odds(self.inputs(encoding, batch)))

    def explain(self, text: str) -> Evidence:
        return explain_tokens(self, text, self._log_odds)

    def embed(self, texts: list[str]) -> list[list[float]]:
        """Return each text's first-token state from before the last layer."""
        encoding = self.encode(texts)

        def forward(batch: list[int]) -> torch.Tensor:
            output = self.model(**self.inputs(encoding, batch), output_hidden_states=True)
            return output.hidden_states[-2][:, 0].clone()

        return self.batcher.run([len(ids) for ids in encoding["input_ids"]], forward)

    def _log_odds(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        logits = self.logits(inputs)
        if logits.shape[1] == 1:
            return logits[:, 0] if self.machine else -logits[:, 0]
        return logits[:, self.machine].logsumexp(1) - logits[:, self.human].logsumexp(1)

    def _probes_together(self) -> torch.Tensor:
        return self.logits(self.inputs(self.encode(PROBES), list(range(len(PROBES)))))

    def _probes_alone(self) -> torch.Tensor:
        return torch.cat([self.logits(self.inputs(self.encode([text]), [0])) for text in PROBES])

    def _batching_moves_scores(self) -> bool:
        """Return whether a score depends on its batch, as when a model reads the last position or ignores the mask."""
        with torch.inference_mode():
            return not torch.allclose(self._probes_alone(), self._probes_together(), rtol=1e-4, atol=1e-4)
