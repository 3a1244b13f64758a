"""The built-in detectors. Listing them imports none of their libraries.

[A] is "Detecting the Machine" (arXiv:2603.17522), and [B] is "DeBERTa-Sentinel" (arXiv:2608.01046).
"""

from typing import Any

from detectors.builtin import CLASSIFIER_ENTRY, Builtin
from detectors.judges.members import JUDGES

GPT2 = "openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e"
GPT2_XL = "openai-community/gpt2-xl"
ROBERTA = "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b"
MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
SMOL = "HuggingFaceTB/SmolLM2-135M@93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
SMOL_INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"

# As the cards of the models that are named at a commit state them. The Hub is asked for the others'.
LICENCES = {
    **dict.fromkeys(["openai-community/gpt2", "openai-community/roberta-base-openai-detector"], "mit"),
    "FacebookAI/roberta-base": "mit",
    **dict.fromkeys(["google-bert/bert-base-uncased", "distilbert/distilbert-base-uncased"], "apache-2.0"),
    "sentence-transformers/all-MiniLM-L6-v2": "apache-2.0",
    **{f"HuggingFaceTB/SmolLM2-{size}": "apache-2.0" for size in ("135M", "135M-Instruct", "360M-Instruct")},
}

_ESTIMATORS = {"lr": "logistic regression", "rf": "random forest", "svm": "RBF SVM", "xgboost": "XGBoost"}
_FEATURES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "classical": ("Classical", "22 counts and ratios of words and sentences", {"explanation": "shap"}),
    "stylometric": (
        "Stylometric",
        "56 measures of wording, readability, syntax and sentence perplexity",
        {"explanation": "shap", "models": (GPT2,), "needs": ("pyphen", "spacy", "en_core_web_sm")},
    ),
    "embedding": ("Embedding", "MiniLM's sentence embedding", {"models": (MINILM,)}),
}
_FINE_TUNING = {
    **{"epochs": 1, "batch": 32, "rate": 2e-5, "decay": 0.01, "warmup": 0.06, "linear_schedule": True},
    **{"dropout": 0.2, "clip": 1.0, "tokens": 512, "half_precision": True, "keep_best": False},
}


def _on_features(features: str, **estimators: dict[str, Any]) -> dict[str, Builtin]:
    family, what, fields = _FEATURES[features]
    return {
        f"{features}-{estimator}": Builtin(
            f"{family} + {_ESTIMATORS[estimator]}",
            f"{what}, scored by {_ESTIMATORS[estimator]}.",
            family,
            "detectors.features.detector:FeatureDetector",
            "detectors.features.detector:train",
            variant={"features": features, "estimator": estimator},
            settings=settings,
            **fields,
        )
        for estimator, settings in estimators.items()
    }


def _encoder(title: str, model: str, family: str = "Encoder", how: str = "for one epoch", **settings: Any) -> Builtin:
    return Builtin(
        title,
        f"{model.partition('@')[0]}, fine-tuned {how}.",
        family,
        CLASSIFIER_ENTRY,
        "detectors.neural.finetuning:train",
        (model,),
        settings=_FINE_TUNING | settings,
        machine_classes=(1,),
        explanation="gradients",
    )


def _likelihood(title: str, description: str, methods: str, *models: str, scaling: str = "", **fields: Any) -> Builtin:
    module, variant = "detectors.likelihood.detector", {"methods": methods.split()}
    if scaling:
        fields |= {"entry": f"{module}:Scaled", "trainer": f"{module}:train", "settings": {"texts": 512}}
    fields = {"entry": f"{module}:Likelihood", "variant": variant | ({"scaling": scaling} if scaling else {})} | fields
    return Builtin(title, description, "Likelihood", models=models, explanation="surprise", **fields)


# Those marked `first` come cheapest first, which is the order in which a new board fills.
BUILTINS = {
    "random": Builtin(
        "Random",
        "A seeded hash of the text. Any detector worth using beats it.",
        "Trivial",
        "detectors.trivial:random",
        first=True,
    ),
    "tfidf": Builtin(
        "TF-IDF + logistic regression",
        "Word and word-pair frequencies, scored by logistic regression.",
        "Trivial",
        "detectors.tfidf:Tfidf",
        "detectors.tfidf:train",
        settings={"terms": 10_000},
        explanation="weights",
        first=True,
    ),
    "majority": Builtin(
        "Majority",
        "The commonest training label, whatever the text.",
        "Trivial",
        "detectors.trivial:Majority",
        "detectors.trivial:train_majority",
    ),
    **_on_features(
        "classical",
        lr={"iterations": 1000, "c": 1.0, "balanced": False},
        rf={"trees": 100, "depth": 10, "leaf": 1, "balanced": False},
        svm={"c": 1.0},
    ),
    **_on_features(
        "embedding",
        lr={"iterations": 1000, "c": 1.0, "balanced": False},
        svm={"c": 1.0},
        rf={"trees": 200, "depth": 0, "leaf": 1, "balanced": False},
    ),
    **_on_features(
        "stylometric",
        lr={"iterations": 2000, "c": 1.0, "balanced": True},
        rf={"trees": 300, "depth": 12, "leaf": 5, "balanced": True},
        xgboost={"trees": 400, "depth": 6, "rate": 0.05, "subsample": 0.8},
    ),
    "cnn": Builtin(
        "1D-CNN",
        "Convolutions of four widths over word embeddings that are learnt from scratch.",
        "CNN",
        "detectors.neural.cnn:Cnn",
        "detectors.neural.cnn:train",
        settings={"words": 30_000, "epochs": 10, "batch": 64, "rate": 1e-3, "decay": 1e-4, "clip": 1.0, "patience": 3},
        explanation="gradients",
    ),
    "openai-roberta": Builtin(
        "RoBERTa OpenAI detector",
        "OpenAI's 2019 classifier, trained to recognise GPT-2.",
        "Encoder",
        CLASSIFIER_ENTRY,
        models=("openai-community/roberta-base-openai-detector@6cba99c003b711c7fe94f8a3aa2be35a792cb6fa",),
        machine_classes=(0,),
        explanation="gradients",
        first=True,
    ),
    "distilbert": _encoder("DistilBERT", "distilbert/distilbert-base-uncased@12040accade4e8a0f71eabdb258fecc2e7e948be"),
    "bert": _encoder("BERT", "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594"),
    "roberta": _encoder("RoBERTa", ROBERTA),
    "electra": _encoder("ELECTRA", "google/electra-base-discriminator"),
    "deberta-v3": _encoder("DeBERTa-v3", "microsoft/deberta-v3-base", batch=16, warmup=500.0, half_precision=False),
    "deberta-sentinel": _encoder(
        "DeBERTa-Sentinel",
        "microsoft/deberta-v3-small",
        "Sentinel",
        "for five epochs, of which the best is kept",
        **{"epochs": 5, "batch": 8, "warmup": 0.0, "linear_schedule": False, "dropout": 0.1, "clip": 0.0},
        **{"tokens": 256, "half_precision": False, "keep_best": True},
    ),
    "roberta-sentinel": Builtin(
        "RoBERTa-Sentinel",
        "A two-layer network on the first token of a frozen RoBERTa.",
        "Sentinel",
        "detectors.neural.sentinel:Sentinel",
        "detectors.neural.sentinel:train",
        (ROBERTA,),
        settings={"epochs": 15, "batch": 64, "rate": 1e-4, "decay": 1e-3, "dropout": 0.25},
        explanation="gradients",
    ),
    "perplexity": _likelihood(
        "GPT-2 perplexity",
        "How predictable GPT-2 finds the text. It is not trained to detect anything.",
        "perplexity",
        GPT2,
        first=True,
    ),
    **{
        f"perplexity-{scaling}": _likelihood(
            f"GPT-2 perplexity, {name}",
            f"Perplexity as a probability, by {name} scaling fitted on dev text.",
            "perplexity",
            GPT2,
            scaling=scaling,
        )
        for scaling, name in (("rank", "rank"), ("minmax", "min-max"), ("sigmoid", "sigmoid"))
    },
    "log-rank": _likelihood("Log-rank", "How high GPT-2 ranks the text's tokens, on a log scale.", "log-rank", GPT2),
    "gltr": _likelihood("GLTR", "The share of tokens that are among GPT-2's top guesses.", "gltr", GPT2),
    "fast-detectgpt": _likelihood(
        "Fast-DetectGPT", "How much likelier the text is than GPT-2's own samples would be.", "fast-detectgpt", GPT2
    ),
    "binoculars": _likelihood(
        "Binoculars (SmolLM2-135M)",
        "Perplexity, set against how much two related models surprise each other.",
        "binoculars",
        SMOL_INSTRUCT,
        SMOL,
    ),
    "binoculars-falcon": _likelihood(
        "Binoculars (Falcon-7B)",
        "Binoculars with its authors' pair of models.",
        "binoculars",
        "tiiuae/falcon-7b-instruct",
        "tiiuae/falcon-7b",
        large=True,
        needs_gpu=True,
    ),
    "contrast": _likelihood(
        "Contrast", "How much likelier GPT-2 XL finds the text than GPT-2 does.", "contrast", GPT2_XL, GPT2, large=True
    ),
    "contrast-variance": _likelihood(
        "Contrast variance",
        "How steady the gap between GPT-2 XL and GPT-2 is from token to token.",
        "contrast-variance",
        GPT2_XL,
        GPT2,
        large=True,
    ),
    "contrast-hybrid": _likelihood(
        "Contrast hybrid",
        "The mean of the two contrasts, each ranked against dev text.",
        "contrast contrast-variance",
        GPT2_XL,
        GPT2,
        scaling="rank",
        large=True,
    ),
    **JUDGES,
}
