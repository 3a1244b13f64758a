"""Tiny checkpoints of real architectures."""

import json
import shutil

import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
MAX_TOKENS = 64


CHAT = "{% for m in messages %}[CLS] {{ m.content }} [SEP]{% endfor %}{% if add_generation_prompt %} [CLS] {% endif %}"


def tokenizer_for(texts, special=True, **options):
    core = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    core.normalizer, core.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    core.train_from_iterator(texts, trainers.WordLevelTrainer(vocab_size=1000, special_tokens=specials))
    if special:
        core.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, [("[CLS]", 2), ("[SEP]", 3)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, unk_token="[UNK]", pad_token="[PAD]", eos_token="[SEP]", **options
    )


def save_model(folder, texts, kind="bert", auto=transformers.AutoModelForSequenceClassification, **config):
    """A model with random weights, spread widely enough that texts get clearly different scores."""
    torch.manual_seed(0)
    defaults = SIZES | {"vocab_size": 1000, "max_position_embeddings": MAX_TOKENS, "pad_token_id": 0}
    model = auto.from_config(transformers.AutoConfig.for_model(kind, **defaults | {"initializer_range": 0.2} | config))
    model.save_pretrained(folder)
    tokenizer_for(texts, special=kind not in ("gpt2", "llama")).save_pretrained(folder)
    return folder


def save_chat_model(folder, texts, kind="llama", **config):
    texts = [*texts, "yes no " * 100]
    save_model(folder, texts, kind, transformers.AutoModelForCausalLM, max_position_embeddings=1024, **config)
    tokenizer_for(texts, special=False, chat_template=CHAT).save_pretrained(folder)
    return folder


def save_trained(folder, texts, labels):
    """A BERT that has learnt the texts. As in OpenAI's detector, class 0 is machine."""
    save_model(folder, texts, id2label={0: "Fake", 1: "Real"}, initializer_range=0.02)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    batch = tokenizer_for(texts)(texts, truncation=True, max_length=MAX_TOKENS, padding=True, return_tensors="pt")
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for _ in range(30):
        optimizer.zero_grad()
        model(**batch, labels=1 - torch.tensor(labels).long()).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    return folder


def variant(source, folder, *, pickled=False, **config):
    """A copy of a checkpoint with other settings, or with its weights as a pickle."""
    shutil.copytree(source, folder)
    settings = json.loads((folder / "config.json").read_text()) | config
    (folder / "config.json").write_text(json.dumps({k: v for k, v in settings.items() if k != "label2id"}))
    if pickled:
        torch.save(
            {k: v.clone() for k, v in load_file(folder / "model.safetensors").items()}, folder / "pytorch_model.bin"
        )
        (folder / "model.safetensors").unlink()
    return folder
