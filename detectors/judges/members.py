"""The judges' part of the registry."""

from detectors import languages
from detectors.builtin import Builtin, Options

CHOICES = {"prior": ("none", "neutral", "task"), "yes_means": ("machine", "human")}

_DESCRIPTIONS = {
    "zero-shot": "asked whether an AI wrote the text",
    "few-shot": "shown labelled examples, then asked whether an AI wrote the text",
    "cot": "asked to rate the text's traits before it gives a verdict",
}
_TITLES = {"zero-shot": "zero-shot", "few-shot": "few-shot", "cot": "chain of thought"}

# `local.JudgeOptions` says what each one means.
_DEFAULTS: Options = {
    "yes_means": "machine",
    "prior": "neutral",
    "characters": 600,
    "four_bit": False,
    "retrieve": True,
    "example_characters": 250,
    "cot_tokens": 350,
    "dead_zone": 0.1,
    "more_traits": False,
}
_SMALL: Options = {"prior": "none", "retrieve": False}
_SWAPPED: Options = {"yes_means": "human", "prior": "task", "four_bit": True}
# The models of "Detecting the Machine", each with its settings there.
_PAPER_MODELS: dict[str, tuple[str, Options]] = {
    "tinyllama": ("TinyLlama/TinyLlama-1.1B-Chat-v1.0", _SMALL | {"characters": 400, "example_characters": 200}),
    "qwen2.5-1.5b": ("Qwen/Qwen2.5-1.5B-Instruct", _SMALL | {"characters": 500}),
    "llama-3.1-8b": ("meta-llama/Llama-3.1-8B-Instruct", {"four_bit": True, "more_traits": True}),
    "qwen2.5-7b": ("Qwen/Qwen2.5-7B-Instruct", _SWAPPED | {"dead_zone": 0.15}),
    "llama-2-13b": ("meta-llama/Llama-2-13b-chat-hf", _SWAPPED | {"cot_tokens": 400}),
    "qwen2.5-14b": ("Qwen/Qwen2.5-14B-Instruct", _SWAPPED | {"characters": 700, "cot_tokens": 500, "dead_zone": 0.15}),
}
# The paper gives its two smallest models no chain of thought.
_WITHOUT_COT = ("tinyllama", "qwen2.5-1.5b")
# The multilingual models, by how their names start. The others are made for English.
_LANGUAGES = {"Qwen2.5": languages.QWEN, "Llama-3.1": languages.LLAMA_3}
# Small enough for any CPU.
_DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"


def _local(prompting: str, model: str, options: Options, *, large: bool) -> Builtin:
    name = model.partition("@")[0].partition("/")[2]
    multilingual = [codes for start, codes in _LANGUAGES.items() if name.startswith(start)]
    four_bit = bool(options.get("four_bit"))
    return Builtin(
        title=f"{name}, {_TITLES[prompting]}",
        description=f"{name}, {_DESCRIPTIONS[prompting]}.",
        family="LLM judge",
        entry="detectors.judges.local:Judge",
        trainer="detectors.judges.local:train",
        models=(model,),
        variant={"prompting": prompting},
        options=_DEFAULTS | options,
        needs=("bitsandbytes",) if four_bit else (),
        languages=multilingual[0] if multilingual else languages.ENGLISH_ONLY,
        is_judge=True,
        large=large,
        needs_gpu=four_bit,
    )


def _endpoint(prompting: str) -> Builtin:
    return Builtin(
        title=f"Endpoint, {_TITLES[prompting]}",
        description="A model behind an OpenAI-compatible endpoint, asked to rate the text. Texts are sent to it.",
        family="LLM judge",
        entry="detectors.judges.endpoint:EndpointJudge",
        trainer="detectors.judges.endpoint:train",
        variant={"prompting": prompting},
        options={"url": "", "model": "gpt-4o-mini", "characters": 800, "tokens": 600 if prompting == "cot" else 180},
        languages=(),
        is_judge=True,
    )


def _judges() -> dict[str, Builtin]:
    judges = {}
    for prompting in _TITLES:
        judges[f"judge-{prompting}"] = _local(prompting, _DEFAULT_MODEL, {}, large=prompting == "cot")
    for name, (model, options) in _PAPER_MODELS.items():
        for prompting in _TITLES:
            if prompting != "cot" or name not in _WITHOUT_COT:
                judges[f"{name}-{prompting}"] = _local(prompting, model, options, large=True)
    for prompting in _TITLES:
        judges[f"endpoint-{prompting}"] = _endpoint(prompting)
    return judges


JUDGES = _judges()
