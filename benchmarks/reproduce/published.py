"""The papers' figures, as published."""

# AUROC for H→H, H→E, E→E and E→H in arXiv:2603.17522. A detector that is not trained has one for each test corpus.
AUROC: dict[str, tuple[float | None, ...]] = {
    "classical-lr": (0.888, 0.741, 0.845, 0.743),
    "classical-rf": (0.977, 0.783, 0.962, 0.634),
    "classical-svm": (0.799, 0.693, 0.792, 0.599),
    "bert": (0.995, 0.949, 0.994, 0.908),
    "roberta": (0.9994, 0.974, 0.9998, 0.966),
    "electra": (0.997, 0.960, 0.998, 0.932),
    "distilbert": (0.997, 0.958, 0.998, 0.931),
    "deberta-v3": (0.991, 0.876, 0.953, 0.889),
    "cnn": (0.9995, 0.830, 0.998, 0.843),
    "stylometric-xgboost": (0.9996, 0.863, 0.997, 0.904),
    "perplexity": (0.910, None, 0.907, None),
    "contrast": (0.501, None, 0.687, None),
    "llama-2-13b-cot": (0.878, None, 0.898, None),
    "endpoint-zero-shot": (0.847, None, 0.909, None),
}
# Accuracy on held-out Claude in arXiv:2608.01046.
HELD_OUT_ACCURACY = {"deberta-sentinel": 0.9846}
