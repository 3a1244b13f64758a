"""What every detector built on a transformers checkpoint shares: loading it safely, feeding it and placing it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
import transformers

from detectors import hardware, pickles
from detectors.batching import Batcher, pad
from detectors.damage import naming_damaged_files
from detectors.protocol import Precision, UnfitModelError, UntrainedWeightsError

# For the few architectures that state no limit in either their tokenizer or their configuration.
DEFAULT_MAX_TOKENS = 512
UNLIMITED = 10**9
# Arguments of every `from_pretrained`: no network, and none of the checkpoint's own code.
SAFE_LOADING: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
TOKENIZER_FILES = ("config.json", "*token*.json", "vocab.*", "merges.txt", "*.model")
MODEL_FILES = ("config.json", "*.index.json", "*.safetensors")

# The tokenizer's output: for each of the model's inputs, one unpadded row for each text.
Encoding = dict[str, list[list[int]]]

transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()


def load_config(folder: str) -> Any:
    with naming_damaged_files(folder, "config.json"):
        return transformers.AutoConfig.from_pretrained(folder, **SAFE_LOADING)


def load_tokenizer(folder: str, **options: Any) -> Any:
    with naming_damaged_files(folder, *TOKENIZER_FILES):
        return transformers.AutoTokenizer.from_pretrained(folder, **SAFE_LOADING | options)


def load_partly(folder: str | None, auto_class: Any, *, new_head: bool = False, **options: Any) -> tuple[Any, set[str]]:
    """Load a checkpoint in one of the library's own architectures. Return it with the names of the weights it lacks.

    With `new_head`, weights of another shape than the configuration's count as lacking. Otherwise they are an error.
    """
    options = {"dtype": torch.float32, "attn_implementation": None} | SAFE_LOADING | options
    # transformers calls `torch.load` for any weights that are not safetensors.
    with naming_damaged_files(folder, *MODEL_FILES), patch.object(torch, "load", pickles.load):
        model, report = auto_class.from_pretrained(
            folder, output_loading_info=True, ignore_mismatched_sizes=True, **options
        )
    if report["mismatched_keys"] and not new_head:
        name, saved, expected = min(report["mismatched_keys"])
        raise UnfitModelError(f"Its {name} has shape {list(saved)}, and its config.json asks for {list(expected)}.")
    model.config.use_cache = False
    return model, set(report["missing_keys"]) | {name for name, *_ in report["mismatched_keys"]}


def load_whole(folder: str | None, auto_class: Any, *, unused_prefixes: tuple[str, ...] = (), **options: Any) -> Any:
    """Load a checkpoint, and refuse it if it lacks any weight but those whose names have `unused_prefixes`."""
    model, missing = load_partly(folder, auto_class, **options)
    refuse_missing(name for name in missing if not name.startswith(unused_prefixes))
    return model


def refuse_missing(names: Iterable[str]) -> None:
    if missing := sorted(names):
        raise UntrainedWeightsError(f"The checkpoint has no weights for {', '.join(missing[:8])}.")


class Pretrained:
    """A model with its tokenizer, which encodes texts and batches them.

    The model must be loaded with `hardware.loading_options(precision)`. A subclass probes it, then calls `place`.
    """

    truncated = 0

    def __init__(self, tokenizer: Any, model: Any, max_tokens: int = UNLIMITED, precision: Precision = "fp32") -> None:
        self.tokenizer = tokenizer
        self.model = model
        self.precision = precision
        self.vocab_size: int = getattr(model.config, "vocab_size", None) or UNLIMITED
        if tokenizer.vocab_size > self.vocab_size:
            raise UnfitModelError(
                f"Its tokenizer has {tokenizer.vocab_size:,} tokens, and the model knows only {self.vocab_size:,}. "
                "Save the model with the tokenizer that it was trained with."
            )
        if precision in ("bf16", "fp16"):
            hardware.upcast_all_but_matmul_weights(model)
        self.max_tokens = min(self._max_tokens(), max_tokens)
        self.pad_id: int | None = getattr(model.config, "pad_token_id", None)
        if self.pad_id is not None and not 0 <= self.pad_id < self.vocab_size:
            self.pad_id = None
        self.device = hardware.best_device()
        self.on_gpu = self.device.type == "cuda"
        self.batcher = Batcher(hardware.token_budget(self.device))

    def in_fp32(self) -> AbstractContextManager[Any]:
        """Return a context in which the model, before it is placed, computes in fp32. Optimisations are tried in it."""
        has_16_bit_weights = any(weight.dtype in hardware.SIXTEEN_BITS for weight in self.model.parameters())
        return hardware.Fp32Arithmetic() if has_16_bit_weights and self.precision != "nf4" else nullcontext()

    def place(self) -> None:
        """Move the model to its device and optimise it for inference there."""
        hardware.place(self.model, self.device, self.precision)
        self.batcher.streams = hardware.streams(self.device)

    def encode(self, texts: list[str], **options: Any) -> Encoding:
        """Tokenise as an encoder reads, and count the texts that were cut short."""
        encoding = self._encode(texts, self.max_tokens, **options)
        full = [text for text, ids in zip(texts, encoding["input_ids"], strict=True) if len(ids) == self.max_tokens]
        longer = self._encode(full, self.max_tokens + 1)["input_ids"] if full else []
        self.truncated = sum(len(ids) > self.max_tokens for ids in longer)
        return encoding

    def inputs(self, encoding: Encoding, batch: list[int]) -> dict[str, torch.Tensor]:
        """Return the model's padded inputs for the rows of `encoding` whose indices are in `batch`."""
        return {
            name: pad([rows[i] for i in batch], (self.pad_id or 0) if name == "input_ids" else 0, self.model.device)
            for name, rows in encoding.items()
        }

    def logits(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        """Return a classifier's logits for a batch.

        BART and T5 refuse a batch in which a text spells their end-of-sequence token, so that one is run row by row.
        """
        if getattr(self.model.config, "is_encoder_decoder", False):
            eos_counts = (inputs["input_ids"] == self.model.config.eos_token_id).sum(1)
            if eos_counts.min() != eos_counts.max():
                rows = ({name: tensor[[row]] for name, tensor in inputs.items()} for row in range(len(eos_counts)))
                return torch.cat([self.model(**row).logits for row in rows])
        return self.model(**inputs).logits

    def _encode(self, texts: list[str], max_tokens: int, **options: Any) -> Encoding:
        # A tokenizer that adds no special tokens would turn an empty text into no input at all.
        placeholder = "" if self.tokenizer.num_special_tokens_to_add() else " "
        filled = [text or placeholder for text in texts]
        options |= {"truncation": True, "max_length": max_tokens, "return_attention_mask": True}
        encoding = dict(self.tokenizer(filled, **options))
        if len(self.tokenizer) > self.vocab_size:  # tokens were added to the tokenizer alone, and a text may spell one
            unknown = self.tokenizer.unk_token_id or 0
            encoding["input_ids"] = [
                [token if token < self.vocab_size else unknown for token in row] for row in encoding["input_ids"]
            ]
        return encoding

    def _max_tokens(self) -> int:
        positions = getattr(self.model.config, "max_position_embeddings", None) or 0
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1  # RoBERTa's family numbers positions from after the padding index
        limits = [limit for limit in (self.tokenizer.model_max_length, positions) if 0 < limit < UNLIMITED]
        return int(min(limits, default=DEFAULT_MAX_TOKENS))
