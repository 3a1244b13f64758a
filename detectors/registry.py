"""The built-in detectors. Listing them imports none of their libraries.

Most follow "Detecting the Machine" (arXiv:2603.17522) or "DeBERTa-Sentinel" (arXiv:2608.01046).
"""

from dataclasses import replace
from typing import NamedTuple

from detectors import languages
from detectors.builtin import CLASSIFIER_ENTRY, Builtin, Explanation, Options
from detectors.judges.members import JUDGES

GPT2 = "openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e"
GPT2_XL = "openai-community/gpt2-xl"
ROBERTA = "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b"
MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base@e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"
MULTILINGUAL_MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
SMOL = "HuggingFaceTB/SmolLM2-135M@93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
SMOL_INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"

# The licences of the models that are pinned at a commit, as their cards state them. The Hub is asked for the others'.
LICENCES = {
    "openai-community/gpt2": "mit",
    "openai-community/roberta-base-openai-detector": "mit",
    "FacebookAI/roberta-base": "mit",
    "FacebookAI/xlm-roberta-base": "mit",
    "google-bert/bert-base-uncased": "apache-2.0",
    "distilbert/distilbert-base-uncased": "apache-2.0",
    "sentence-transformers/all-MiniLM-L6-v2": "apache-2.0",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "apache-2.0",
    "HuggingFaceTB/SmolLM2-135M": "apache-2.0",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "apache-2.0",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "apache-2.0",
}


class _FeatureSet(NamedTuple):
    family: str
    description: str
    explanation: Explanation = "removal"
    models: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()


_FEATURE_SETS = {
    "classical": _FeatureSet("Classical", "22 counts and ratios of words and sentences", explanation="shap"),
    "stylometric": _FeatureSet(
        "Stylometric",
        "56 measures of wording, readability, syntax and sentence perplexity",
        explanation="shap",
        models=(GPT2,),
        needs=("pyphen", "spacy", "en_core_web_sm"),
    ),
    "embedding": _FeatureSet("Embedding", "MiniLM's sentence embedding", models=(MINILM,)),
}
_ESTIMATOR_TITLES = {"lr": "logistic regression", "rf": "random forest", "svm": "RBF SVM", "xgboost": "XGBoost"}
_FINE_TUNING: Options = {
    "epochs": 1,
    "batch": 32,
    "rate": 2e-5,
    "decay": 0.01,
    "warmup": 0.06,
    "linear_schedule": True,
    "dropout": 0.2,
    "clip": 1.0,
    "tokens": 512,
    "half_precision": True,
    "keep_best": False,
}


def _on_features(features: str, estimator: str, **settings: float) -> Builtin:
    feature_set = _FEATURE_SETS[features]
    return Builtin(
        title=f"{feature_set.family} + {_ESTIMATOR_TITLES[estimator]}",
        description=f"{feature_set.description}, scored by {_ESTIMATOR_TITLES[estimator]}.",
        family=feature_set.family,
        entry="detectors.features.detector:FeatureDetector",
        trainer="detectors.features.detector:train",
        models=feature_set.models,
        variant={"features": features, "estimator": estimator},
        settings=dict(settings),
        needs=feature_set.needs,
        explanation=feature_set.explanation,
        learns_from_labels=True,
        has_english_features=features != "embedding",
    )


def _encoder(
    title: str, model: str, *, family: str = "Encoder", duration: str = "for one epoch", **settings: float
) -> Builtin:
    return Builtin(
        title=title,
        description=f"{model.partition('@')[0]}, fine-tuned {duration}.",
        family=family,
        entry=CLASSIFIER_ENTRY,
        trainer="detectors.neural.finetuning:train",
        models=(model,),
        settings=_FINE_TUNING | settings,
        machine_classes=(1,),
        explanation="gradients",
        learns_from_labels=True,
    )


def _likelihood(
    title: str,
    description: str,
    *,
    method: str,
    models: tuple[str, ...] = (GPT2,),
    first: bool = False,
    large: bool = False,
    needs_gpu: bool = False,
) -> Builtin:
    return Builtin(
        title=title,
        description=description,
        family="Likelihood",
        entry="detectors.likelihood.detector:Likelihood",
        models=models,
        variant={"methods": [method]},
        explanation="surprise",
        first=first,
        large=large,
        needs_gpu=needs_gpu,
    )


def _scaled_likelihood(
    title: str,
    description: str,
    *,
    methods: list[str],
    scaling: str,
    models: tuple[str, ...] = (GPT2,),
    large: bool = False,
) -> Builtin:
    return Builtin(
        title=title,
        description=description,
        family="Likelihood",
        entry="detectors.likelihood.detector:Scaled",
        trainer="detectors.likelihood.detector:train",
        models=models,
        variant={"methods": methods, "scaling": scaling},
        settings={"texts": 512},
        explanation="surprise",
        large=large,
    )


def _scaled_perplexity(scaling: str, scaling_title: str) -> Builtin:
    return _scaled_likelihood(
        f"GPT-2 perplexity, {scaling_title}",
        f"Perplexity as a probability, by {scaling_title} scaling fitted on dev text.",
        methods=["perplexity"],
        scaling=scaling,
    )


# Those marked `first` come cheapest first, which is the order in which a new board fills.
BUILTINS = {
    "random": Builtin(
        title="Random",
        description="A seeded hash of the text. Any detector worth using beats it.",
        family="Trivial",
        entry="detectors.trivial:random",
        languages=(languages.ANY_LANGUAGE,),
        first=True,
    ),
    "tfidf": Builtin(
        title="TF-IDF + logistic regression",
        description="Word and word-pair frequencies, scored by logistic regression.",
        family="Trivial",
        entry="detectors.tfidf:Tfidf",
        trainer="detectors.tfidf:train",
        settings={"terms": 10_000},
        explanation="weights",
        languages=(),
        learns_from_labels=True,
        first=True,
    ),
    "majority": Builtin(
        title="Majority",
        description="The commonest training label, whatever the text.",
        family="Trivial",
        entry="detectors.trivial:Majority",
        trainer="detectors.trivial:train_majority",
        languages=(languages.ANY_LANGUAGE,),
    ),
    "classical-lr": _on_features("classical", "lr", iterations=1000, c=1.0, balanced=False),
    "classical-rf": _on_features("classical", "rf", trees=100, depth=10, leaf=1, balanced=False),
    "classical-svm": _on_features("classical", "svm", c=1.0),
    "embedding-lr": _on_features("embedding", "lr", iterations=1000, c=1.0, balanced=False),
    "embedding-svm": _on_features("embedding", "svm", c=1.0),
    "embedding-rf": _on_features("embedding", "rf", trees=200, depth=0, leaf=1, balanced=False),
    "stylometric-lr": _on_features("stylometric", "lr", iterations=2000, c=1.0, balanced=True),
    "stylometric-rf": _on_features("stylometric", "rf", trees=300, depth=12, leaf=5, balanced=True),
    "stylometric-xgboost": _on_features("stylometric", "xgboost", trees=400, depth=6, rate=0.05, subsample=0.8),
    "cnn": Builtin(
        title="1D-CNN",
        description="Convolutions of four widths over word embeddings that are learnt from scratch.",
        family="CNN",
        entry="detectors.neural.cnn:Cnn",
        trainer="detectors.neural.cnn:train",
        settings={"words": 30_000, "epochs": 10, "batch": 64, "rate": 1e-3, "decay": 1e-4, "clip": 1.0, "patience": 3},
        explanation="gradients",
        languages=(),
        learns_from_labels=True,
        trains_from_scratch=True,
    ),
    "openai-roberta": Builtin(
        title="RoBERTa OpenAI detector",
        description="OpenAI's 2019 classifier, trained to recognise GPT-2.",
        family="Encoder",
        entry=CLASSIFIER_ENTRY,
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
        family="Sentinel",
        duration="for five epochs, of which the best is kept",
        epochs=5,
        batch=8,
        warmup=0.0,
        linear_schedule=False,
        dropout=0.1,
        clip=0.0,
        tokens=256,
        half_precision=False,
        keep_best=True,
    ),
    "roberta-sentinel": Builtin(
        title="RoBERTa-Sentinel",
        description="A two-layer network on the first token of a frozen RoBERTa.",
        family="Sentinel",
        entry="detectors.neural.sentinel:Sentinel",
        trainer="detectors.neural.sentinel:train",
        models=(ROBERTA,),
        settings={"epochs": 15, "batch": 64, "rate": 1e-4, "decay": 1e-3, "dropout": 0.25},
        explanation="gradients",
        learns_from_labels=True,
    ),
    "perplexity": _likelihood(
        "GPT-2 perplexity",
        "How predictable GPT-2 finds the text. It is not trained to detect anything.",
        method="perplexity",
        first=True,
    ),
    "perplexity-rank": _scaled_perplexity("rank", "rank"),
    "perplexity-minmax": _scaled_perplexity("minmax", "min-max"),
    "perplexity-sigmoid": _scaled_perplexity("sigmoid", "sigmoid"),
    "log-rank": _likelihood("Log-rank", "How high GPT-2 ranks the text's tokens, on a log scale.", method="log-rank"),
    "gltr": _likelihood("GLTR", "The share of tokens that are among GPT-2's top guesses.", method="gltr"),
    "fast-detectgpt": _likelihood(
        "Fast-DetectGPT", "How much likelier the text is than GPT-2's own samples would be.", method="fast-detectgpt"
    ),
    "binoculars": _likelihood(
        "Binoculars (SmolLM2-135M)",
        "Perplexity, set against how much two related models surprise each other.",
        method="binoculars",
        models=(SMOL_INSTRUCT, SMOL),
    ),
    "ensemble": replace(
        _likelihood(
            "Ensemble (SmolLM2-135M)",
            "Seven signals from Binoculars' two models and three of style, in a logistic regression that comes fitted.",
            method="ensemble",
            models=(SMOL_INSTRUCT, SMOL),
        ),
        # The news articles that it was fitted on are in imbd-rewrites too.
        trained_on=("eli5", "eli5-gemma", "eli5-llama", "glimpse", "imbd", "imbd-rewrites", "m4", "m4-llama"),
    ),
    "binoculars-falcon": _likelihood(
        "Binoculars (Falcon-7B)",
        "Binoculars with its authors' pair of models.",
        method="binoculars",
        models=("tiiuae/falcon-7b-instruct", "tiiuae/falcon-7b"),
        large=True,
        needs_gpu=True,
    ),
    "contrast": _likelihood(
        "Contrast",
        "How much likelier GPT-2 XL finds the text than GPT-2 does.",
        method="contrast",
        models=(GPT2_XL, GPT2),
        large=True,
    ),
    "contrast-variance": _likelihood(
        "Contrast variance",
        "How steady the gap between GPT-2 XL and GPT-2 is from token to token.",
        method="contrast-variance",
        models=(GPT2_XL, GPT2),
        large=True,
    ),
    "contrast-hybrid": _scaled_likelihood(
        "Contrast hybrid",
        "The mean of the two contrasts, each ranked against dev text.",
        methods=["contrast", "contrast-variance"],
        scaling="rank",
        models=(GPT2_XL, GPT2),
        large=True,
    ),
    **JUDGES,
}

# A multilingual member is an English one with another model. Those of Qwen and Llama 3 are the judges'.
BUILTINS |= {
    "embedding-lr-multilingual": replace(
        BUILTINS["embedding-lr"],
        title="Multilingual embedding + logistic regression",
        description="The multilingual MiniLM's sentence embedding, scored by logistic regression.",
        models=(MULTILINGUAL_MINILM,),
        languages=languages.MULTILINGUAL_MINILM,
    ),
    "xlm-roberta": replace(_encoder("XLM-RoBERTa", XLM_ROBERTA), languages=languages.XLM_ROBERTA),
    "xlm-roberta-sentinel": replace(
        BUILTINS["roberta-sentinel"],
        title="XLM-RoBERTa-Sentinel",
        description="A two-layer network on the first token of a frozen XLM-RoBERTa.",
        models=(XLM_ROBERTA,),
        languages=languages.XLM_ROBERTA,
    ),
    "fast-detectgpt-multilingual": replace(
        BUILTINS["fast-detectgpt"],
        title="Fast-DetectGPT (Qwen2.5-0.5B)",
        description="How much likelier the text is than the multilingual Qwen2.5's own samples would be.",
        models=("Qwen/Qwen2.5-0.5B",),
        languages=languages.QWEN,
    ),
}
