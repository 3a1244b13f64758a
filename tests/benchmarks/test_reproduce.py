from benchmarks.reproduce import sharing
from detectors.features import detector as features
from detectors.likelihood.detector import Likelihood
from detectors.likelihood.tokens import TokenReader


def test_a_detector_scores_texts_that_another_has_read(language_models, examples, monkeypatch):
    models, texts = [str(language_models[0])], ["the people", " ".join(examples[0][:9])]
    expected = Likelihood(models, ["gltr"])(texts)
    monkeypatch.setattr(features, "load_extractor", features.load_extractor)  # so that both are put back
    monkeypatch.setattr(TokenReader, "read", TokenReader.read)
    sharing.share_work()
    Likelihood(models, ["log-rank"])(texts)
    second = Likelihood(models, ["gltr"])
    assert (second(texts), second.truncated) == (expected, 1)
