"""The titles under which readers see domains, generators, attacks and other values of facets."""

import re

from evaluator.data.facets import NO_ATTACK, POLISH_DEGREES
from evaluator.data.language import language_name

# The names that well-known corpora, and Detectboard's own attacks and tasks, record.
KNOWN_TITLES = {
    "domain": {
        "eli5": "Reddit ELI5",
        "explainlikeimfive": "Reddit ELI5",
        "m4-reddit": "Reddit, from M4",
        "non-native": "Non-native writers",
        "open_qa": "General knowledge",
        "pubmed": "PubMed abstracts",
        "reddit_eli5": "Reddit ELI5",
        "wiki_csai": "Wikipedia on computing",
        "xsum": "BBC news",
    },
    "generator": {
        "chatGPT": "ChatGPT",
        "claude-3-opus-20240229": "Claude 3 Opus",
        "claude-3-sonnet-20240229": "Claude 3 Sonnet",
        "Deepseek-7b": "DeepSeek-7B",
        "gemini-1.5-pro": "Gemini 1.5 Pro",
        "gpt-3.5-turbo": "GPT-3.5 Turbo",
    },
    "attack": {
        NO_ATTACK: "No attack",
        "L0": "Original (L0)",
        "L1": "Informal (L1)",
        "L2": "Casual (L2)",
        "alternative_spelling": "British spelling",
        "article_deletion": "Articles deleted",
        "dipper": "DIPPER paraphrase",
        "homoglyph": "Look-alike letters",
        "insert_paragraphs": "Added paragraph breaks",
        "number": "Changed numbers",
        "outfox": "OUTFOX evasion",
        "paraphrase": "Paraphrased",
        "perplexity_misspelling": "Misspellings",
        "synonym": "Synonyms",
        "upper_lower": "Swapped case",
        "whitespace": "Added spaces",
        "zero_width_space": "Invisible spaces",
        **{degree: f"{title} polish" for degree, title in POLISH_DEGREES.items()},
    },
}


def default_title(facet: str, value: str) -> str:
    """Return the title of a value to which no recipe gives one.

    >>> default_title("domain", "wiki_csai"), default_title("domain", "game_review")
    ('Wikipedia on computing', 'Game review')
    >>> default_title("generator", "openai-community/gpt2"), default_title("generator", "Qwen/Qwen2.5-7B")
    ('GPT-2', 'Qwen2.5-7B')
    """
    if facet == "language":
        return language_name(value)
    if known := KNOWN_TITLES.get(facet, {}).get(value):
        return known
    if facet == "generator":
        value = re.sub(r"^gpt-?(?=\d)", "GPT-", value.rpartition("/")[2] or value)
    words = value.replace("_", " ").strip() or value
    return words[:1].upper() + words[1:]
