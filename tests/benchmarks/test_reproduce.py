from benchmarks import direct
from benchmarks.reproduce.protocols import by_papers_protocol, leaked_share
from detectors.likelihood.detector import Likelihood


def test_a_detector_scores_texts_that_another_has_read(language_models, examples, tmp_path):
    models, texts = [str(language_models[0])], [" ".join(examples[0][:9]), "the people"]
    expected = direct.in_calls(Likelihood(models, ["gltr"]), texts)
    direct.in_calls(Likelihood(models, ["log-rank"]), texts, tmp_path)
    second = Likelihood(models, ["gltr"])
    second.backbone.read = None
    assert (direct.in_calls(second, texts, tmp_path), second.truncated) == (expected, 1)


def test_the_papers_protocol_matches_lengths_and_leaks_machine_texts():
    pairs = [(f"human{n} " * (20 + n % 5), f"machine{n} " * (20 + n % 50)) for n in range(200)] + [("Short.", "A b c.")]
    corpus = by_papers_protocol(pairs)
    assert (len(corpus.examples.train.texts), len(corpus.test.texts), sum(corpus.test.labels)) == (320, 80, 40)
    assert max(len(text.split()) for text in corpus.test.texts) <= 28
    assert leaked_share(corpus) > 0.5
