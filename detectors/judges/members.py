"""The judges' part of the registry."""

from typing import Any

from detectors.builtin import Builtin

CHOICES = {"prior": ("none", "neutral", "task"), "yes_means": ("machine", "human")}

_PROMPTING = {
    "zero-shot": "asked whether an AI wrote the text",
    "few-shot": "shown labelled examples, then asked whether an AI wrote the text",
    "cot": "asked to rate the text's traits before it gives a verdict",
}
_TITLES = {"zero-shot": "zero-shot", "few-shot": "few-shot", "cot": "chain of thought"}
_OPTIONS = {
    **{"yes_means": "machine", "prior": "neutral", "characters": 600, "four_bit": False},
    **{"retrieve": True, "example_characters": 250, "cot_tokens": 350, "dead_zone": 0.1, "more_traits": False},
}
_SMALL = {"prior": "none", "retrieve": False}
_SWAPPED = {"yes_means": "human", "prior": "task", "four_bit": True}
# The models of "Detecting the Machine", each with its settings there. It gives the two smallest no chain of thought.
_PAPERS: dict[str, tuple[str, dict[str, Any]]] = {
    "tinyllama": ("TinyLlama/TinyLlama-1.1B-Chat-v1.0", _SMALL | {"characters": 400, "example_characters": 200}),
    "qwen2.5-1.5b": ("Qwen/Qwen2.5-1.5B-Instruct", _SMALL | {"characters": 500}),
    "llama-3.1-8b": ("meta-llama/Llama-3.1-8B-Instruct", {"four_bit": True, "more_traits": True}),
    "qwen2.5-7b": ("Qwen/Qwen2.5-7B-Instruct", _SWAPPED | {"dead_zone": 0.15}),
    "llama-2-13b": ("meta-llama/Llama-2-13b-chat-hf", _SWAPPED | {"cot_tokens": 400}),
    "qwen2.5-14b": ("Qwen/Qwen2.5-14B-Instruct", _SWAPPED | {"characters": 700, "cot_tokens": 500, "dead_zone": 0.15}),
}


def _local(prompting: str, model: str, options: dict[str, Any], *, large: bool) -> Builtin:
    name = model.partition("@")[0].partition("/")[2]
    return Builtin(
        f"{name}, {_TITLES[prompting]}",
        f"{name}, {_PROMPTING[prompting]}.",
        "LLM judge",
        "detectors.judges.local:Judge",
        "detectors.judges.local:train",
        (model,),
        {"prompting": prompting},
        _OPTIONS | options,
        needs=("bitsandbytes",) if options.get("four_bit") else (),
        large=large,
        needs_gpu=options.get("four_bit", False),
    )


def _endpoint(prompting: str) -> Builtin:
    return Builtin(
        f"Endpoint, {_TITLES[prompting]}",
        "A model behind an OpenAI-compatible endpoint, asked to rate the text. Texts are sent to it.",
        "LLM judge",
        "detectors.judges.endpoint:EndpointJudge",
        "detectors.judges.endpoint:train",
        variant={"prompting": prompting},
        options={"url": "", "model": "gpt-4o-mini", "characters": 800, "tokens": 600 if prompting == "cot" else 180},
    )


_ANY_CPU = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"

JUDGES = {
    **{f"judge-{prompting}": _local(prompting, _ANY_CPU, {}, large=prompting == "cot") for prompting in _PROMPTING},
    **{
        f"{name}-{prompting}": _local(prompting, model, options, large=True)
        for name, (model, options) in _PAPERS.items()
        for prompting in _PROMPTING
        if prompting != "cot" or options.get("four_bit")
    },
    **{f"endpoint-{prompting}": _endpoint(prompting) for prompting in _PROMPTING},
}
