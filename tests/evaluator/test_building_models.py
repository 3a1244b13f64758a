"""The models that a build runs, as tiny local checkpoints."""

from dataclasses import replace
from random import Random

import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM

from evaluator.building.attacks.substitutions import Synonym
from evaluator.building.generation import sentence_encoder
from evaluator.building.generation.loading import load_on_device
from evaluator.building.generation.local import LocalGenerator
from evaluator.building.generation.tasks import TASKS
from evaluator.errors import InputError
from tests.support.cuda import gpu
from tests.support.models import save_chat_model, save_model, tokenizer_for

TEXTS = ["the farmer brought fresh bread to market", "quiet river water ran under the stone bridge near the old mill"]


def save_bert(folder, auto_class):
    """Save a BERT that has no more ids than its tokenizer, so that every fill it predicts is a token."""
    tokenizer = tokenizer_for(TEXTS, cls_token="[CLS]", sep_token="[SEP]", mask_token="[UNK]")
    save_model(folder, TEXTS, auto=auto_class, vocab_size=len(tokenizer))
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("bf16", [True, False])
def test_generation_the_sentence_encoder_and_the_synonym_attack_run_on_a_gpu(tmp_path, monkeypatch, bf16):
    chat_model = save_chat_model(tmp_path / "chat", TEXTS, vocab_size=len(tokenizer_for([*TEXTS, "yes no"])))
    monkeypatch.setattr(sentence_encoder, "MINILM", f"{save_bert(tmp_path / 'encoder', AutoModel)}@main")
    monkeypatch.setattr(Synonym, "MODEL", (str(save_bert(tmp_path / "masked", AutoModelForMaskedLM)), None))
    monkeypatch.setattr(Synonym, "MIN_SIMILARITY", -1)
    pairs = [(TEXTS[0], TEXTS[0]), (TEXTS[0], TEXTS[1])]
    on_cpu = sentence_encoder.SentenceEncoder().similarities(pairs)

    with gpu(bf16=bf16):
        generator = LocalGenerator(str(chat_model), None)
        forward_passes = []
        generator.model.register_forward_pre_hook(
            lambda _, args, inputs: forward_passes.append(inputs["input_ids"].shape[1]), with_kwargs=True
        )
        outputs = generator(replace(TASKS["answer"], max_new_tokens=6), TEXTS, [1, 2])
        synonym = Synonym()
        attacked = synonym(TEXTS[1], Random(0))
        on_gpu = synonym.sentence_encoder.similarities(pairs)
        models = [generator.model, synonym.model, synonym.sentence_encoder.model]
        assert [model.device.type for model in models] == ["cuda"] * 3

    assert generator.model.dtype == synonym.model.dtype == (torch.bfloat16 if bf16 else torch.float16)
    assert len(outputs) == 2
    assert any(outputs)
    assert set(forward_passes[1:]) == {1}, "after the prompt, the cache should leave one token to read"
    assert attacked != TEXTS[1]
    assert len(attacked.split()) == len(TEXTS[1].split())
    assert on_gpu == pytest.approx(on_cpu, abs=1e-5)


def test_a_checkpoint_that_lacks_weights_is_refused_by_name(tmp_path):
    folder = save_bert(tmp_path / "headless", AutoModel)
    with pytest.raises(InputError, match="headless could not be loaded: The checkpoint has no weights for cls"):
        load_on_device(AutoModelForMaskedLM, str(folder), None)
