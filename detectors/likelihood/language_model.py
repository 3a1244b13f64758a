"""A causal language model, split into a body that runs on batches and a head that runs on a few tokens at a time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoModelForCausalLM

from detectors import hardware
from detectors.pretrained import UNLIMITED, Pretrained, load_config, load_partly, load_tokenizer
from detectors.protocol import PrecisionOption, UnfitModelError

# Two texts with the same beginning and different ends.
PROBES = [[4, 5, 6, 7, 8], [4, 5, 6, 9, 10]]
SHARED_TOKENS = 3


class LanguageModel(Pretrained):
    """A causal language model whose hidden states and logits are computed in separate steps.

    `full_vocabulary_head()(states(ids))` gives its logits, up to a constant for each position. Logits for a whole batch
    would take tokens x vocabulary x 4 bytes, far more than anything else here.
    """

    def __init__(self, folder: str, precision: PrecisionOption, max_tokens: int = UNLIMITED) -> None:
        chosen = hardware.chosen_precision(precision)
        config = load_config(folder)
        if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
            raise _not_causal(config)
        model, missing = load_partly(folder, AutoModelForCausalLM, **hardware.loading_options(chosen))
        super().__init__(load_tokenizer(folder), model, max_tokens, chosen)
        self.head: nn.Module | None = self.model.get_output_embeddings()
        with self.in_fp32(), torch.inference_mode():
            ids = torch.tensor(PROBES, device=self.model.device)
            logits = self.model(input_ids=ids).logits.float()
            if chosen != "nf4" and _sees_ahead(logits):
                raise _not_causal(config)
            if missing:
                raise UnfitModelError(f"The language model has no weights for {', '.join(sorted(missing)[:8])}.")
            if not self._head_is_plain(ids, logits):
                # Use the model's own logits, for one text at a time.
                self.head = None
                self.batcher.budget = 0
        self.place()

    def states(self, ids: torch.Tensor, **inputs: Any) -> torch.Tensor:
        """Return the last hidden states or, if the head cannot be run apart, the logits themselves.

        Padding goes on the right, where a causal model cannot see it, so no mask is needed.
        """
        if self.head is None:
            return self.model(input_ids=ids, **inputs).logits
        return self.model.base_model(input_ids=ids, **inputs).last_hidden_state

    def chosen_logits(self, states: torch.Tensor, choices: list[list[int]]) -> torch.Tensor:
        """Return the highest logit among each choice's tokens, in fp32 and without the rest of the vocabulary."""
        head: Any = self.head

        def logits_of(tokens: list[int]) -> torch.Tensor:
            if self.head is None:
                return states[:, tokens].float()
            return states.float() @ head.weight[tokens].float().T + (0 if head.bias is None else head.bias[tokens])

        return torch.stack([logits_of(tokens).amax(1) for tokens in choices], 1)

    def tokens(self, texts: list[str], **options: Any) -> Any:
        """Tokenise without special tokens. A text that spells one of them is still read as plain text."""
        return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True, **options)

    def _head_is_plain(self, ids: torch.Tensor, logits: torch.Tensor) -> bool:
        """Return whether the logits are just the last linear layer's output. Some architectures scale or cap them."""
        if type(self.head) is not nn.Linear:
            return False
        return torch.allclose(logits, self.head(self.states(ids)).float(), rtol=1e-5, atol=1e-5)

    def full_vocabulary_head(self) -> Callable[[torch.Tensor], torch.Tensor]:
        """Build the function from states to every token's logit. It copies the head's weights, so build it once."""
        head: Any = self.head
        if head is None:
            return nn.Identity()
        if self.precision == "nf4":
            return head
        # GPT-2's logits lie near -100, where bf16 has steps of 0.5. Taking off their mean changes no probability.
        centred = nn.Linear(head.in_features, head.out_features, bias=False, device="meta")
        centred.weight = nn.Parameter(head.weight - head.weight.mean(0), requires_grad=False)
        if head.bias is not None:
            centred.bias = nn.Parameter(head.bias.clone(), requires_grad=False)
        wrapped = nn.Sequential(centred)  # layers are replaced within their parent
        hardware.optimise_layers(wrapped, self.device, self.precision)

        def logits(states: torch.Tensor) -> torch.Tensor:
            with torch.autocast(self.device.type, hardware.DTYPES[self.precision], enabled=self.precision != "fp32"):
                return wrapped(states)

        return logits


def _sees_ahead(logits: torch.Tensor) -> bool:
    """Return whether the logits for the probes' shared beginning depend on how they end, as an encoder's do."""
    first, second = logits[:, :SHARED_TOKENS]
    return bool((first - second).abs().max() > 1e-4 * first.abs().max())


def _not_causal(config: Any) -> UnfitModelError:
    saved_as = next(iter(config.architectures or []), config.model_type)
    return UnfitModelError(
        f"It is a {saved_as}, and this detector needs a causal language model, such as GPT-2: one that predicts each "
        "token from those before it."
    )
