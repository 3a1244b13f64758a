"""The ways in which the Hub's classifiers are saved. Each loader gives a tokenizer and a model with logits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModelForSequenceClassification
from transformers.modeling_outputs import SequenceClassifierOutput

from detectors import hardware
from detectors.damage import naming_damaged_files
from detectors.labels import HEAD_WEIGHTS
from detectors.pretrained import load_config, load_partly, load_tokenizer, load_whole, refuse_missing
from detectors.protocol import UntrainedWeightsError

# What the authors of the mean-pooled layout let their DeBERTa read. Its positions are relative, so it has no limit.
MEAN_POOLED_TOKENS = 768
ADAPTER_WEIGHTS = "adapter_model.safetensors"


def pool(states: torch.Tensor, mask: torch.Tensor, pooling: str) -> torch.Tensor:
    """Return one vector for each text: the first token's state, or the mean over its tokens."""
    return states[:, 0] if pooling == "first" else (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class PooledHead(nn.Module):
    """An encoder whose pooled states go through a linear layer to one logit."""

    def __init__(self, encoder: Any, head: nn.Linear, pooling: str) -> None:
        super().__init__()
        self.base_model = encoder
        self.head = head
        self.pooling = pooling
        self.config = encoder.config
        self.config.num_labels = 1
        self.config.problem_type = None
        self.set_attn_implementation = encoder.set_attn_implementation
        if pooling == "mean" and not getattr(self.config, "position_biased_input", True):
            self.max_input_tokens = MEAN_POOLED_TOKENS

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, **inputs: torch.Tensor) -> SequenceClassifierOutput:
        states = self.base_model(**inputs).last_hidden_state
        return SequenceClassifierOutput(logits=self.head(pool(states, inputs["attention_mask"], self.pooling)))


def _standard(folder: str, base: str | None, **options: Any) -> tuple[Any, Any]:
    """Load a checkpoint that transformers saved as a sequence classifier."""
    return load_tokenizer(folder), load_whole(folder, AutoModelForSequenceClassification, **options)


def _custom_head(folder: str, base: str | None, **options: Any) -> tuple[Any, Any]:
    """Load an encoder that was saved with a one-logit head of its author's own.

    `model.*` with `classifier` is mean-pooled. The encoder under its usual name with `dense` reads the first token.
    """
    config = load_config(base or folder)
    encoder_class: Any = transformers.MODEL_MAPPING[type(config)]
    weights: dict[str, torch.Tensor] = {}
    for file in Path(folder).glob("model*.safetensors"):
        weights |= _load_safetensors(file)
    layouts = (("model.", "classifier.", "mean"), (f"{encoder_class.base_model_prefix}.", "dense.", "first"))
    for body_prefix, head_prefix, pooling in layouts:
        body_weights = {key.removeprefix(body_prefix): weights[key] for key in weights if key.startswith(body_prefix)}
        head_weights = {
            key.removeprefix(head_prefix): weights[key] for key in weights if not key.startswith(body_prefix)
        }
        if set(head_weights) == {"weight", "bias"} and head_weights["weight"].shape == (1, config.hidden_size):
            head = nn.Linear(config.hidden_size, 1)
            head.load_state_dict(head_weights)
            encoder = load_whole(
                None, encoder_class, unused_prefixes=("pooler.",), config=config, state_dict=body_weights, **options
            )
            return _tokenizer_of_folder_or_base(folder, base, config), PooledHead(encoder, head, pooling).eval()
    raise UntrainedWeightsError("The checkpoint's head is in no layout that Detectboard knows.")


def _adapter(folder: str, base: str | None, **options: Any) -> tuple[Any, Any]:
    """Load a PEFT adapter, merged into its base. Whatever the base lacks, the adapter must supply."""
    from peft import PeftModel

    saved = _load_safetensors(Path(folder, ADAPTER_WEIGHTS))
    weights = {name.removeprefix("base_model.model."): weight for name, weight in saved.items()}
    if heads := [weights[name] for name in HEAD_WEIGHTS if name in weights]:
        options |= {"num_labels": len(heads[0]), "new_head": True}
    model, missing = load_partly(base, AutoModelForSequenceClassification, **options)
    refuse_missing(missing - set(weights))
    hardware.upcast_all_but_matmul_weights(model)  # before the adapter's head is copied in
    tokenizer = _tokenizer_of_folder_or_base(folder, base, model.config)
    with naming_damaged_files(folder, "adapter_config.json"):
        adapted = PeftModel.from_pretrained(model, folder, torch_device="cpu")
    return tokenizer, adapted.merge_and_unload().eval()


def _load_safetensors(file: Path) -> dict[str, torch.Tensor]:
    with naming_damaged_files(file.parent, file.name):
        return load_file(file)


def _tokenizer_of_folder_or_base(folder: str, base: str | None, config: Any) -> Any:
    has_tokenizer = any(any(Path(folder).glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model"))
    return load_tokenizer(folder if has_tokenizer or base is None else base, config=config)


LOADERS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "standard": _standard,
    "custom": _custom_head,
    "adapter": _adapter,
}
