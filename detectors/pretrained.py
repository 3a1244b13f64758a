"""What every detector built on a transformers checkpoint shares: loading it safely and placing it."""

from typing import Any

import torch
import transformers

from detectors import hardware
from detectors.batching import Batcher
from detectors.protocol import Precision, PrecisionOption, UntrainedWeightsError

# For the few architectures that state no limit in either their tokenizer or their configuration.
DEFAULT_MAX_TOKENS = 512
UNLIMITED = 10**9


class Pretrained:
    """A checkpoint in a local folder, loaded in fp32 with the library's own architectures only."""

    precision: Precision = "fp32"
    truncated = 0

    def __init__(self, folder: str, auto_class: Any) -> None:
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        self.model, report = auto_class.from_pretrained(
            folder, dtype=torch.float32, attn_implementation=None, output_loading_info=True, **safely
        )
        if missing := sorted(report["missing_keys"]):
            raise UntrainedWeightsError(f"The checkpoint has no weights for {', '.join(missing[:8])}.")
        self.model.config.use_cache = False
        self.max_tokens = self._max_tokens()
        self.device = hardware.best_device()
        self.on_gpu = self.device.type == "cuda"
        self.batcher = Batcher(hardware.token_budget(self.device))

    def place(self, precision: PrecisionOption) -> None:
        self.precision = hardware.fastest_precision(self.device) if precision == "fastest" else precision
        hardware.place(self.model, self.device, self.precision, self.max_tokens)

    def _max_tokens(self) -> int:
        positions = getattr(self.model.config, "max_position_embeddings", None) or 0
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1  # RoBERTa's family numbers positions from after the padding index
        limits = [limit for limit in (self.tokenizer.model_max_length, positions) if 0 < limit < UNLIMITED]
        return int(min(limits, default=DEFAULT_MAX_TOKENS))
