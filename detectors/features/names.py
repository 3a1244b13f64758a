"""Each feature set's columns, in order. A trained detector's weights follow this order, so it never changes."""

CLASSICAL = (
    "word_count",
    "char_count",
    "sentence_count",
    "avg_word_len",
    "avg_sentence_len",
    "type_token_ratio",
    "hapax_ratio",
    "comma_density",
    "period_density",
    "question_mark_ratio",
    "exclamation_ratio",
    "bigram_repetition",
    "trigram_repetition",
    "word_entropy",
    "sentence_len_entropy",
    "sentence_len_variance",
    "sentence_len_std",
    "burstiness",
    "hedging_density",
    "certainty_density",
    "connector_density",
    "contraction_ratio",
)
COMMON_WORDS = ("the", "a", "of", "in", "and", "to", "is", "that", "it", "as")
READABILITY = ("flesch_ease", "flesch_kincaid", "gunning_fog", "smog", "ari", "coleman_liau")
PARTS_OF_SPEECH = ("NOUN", "VERB", "ADJ", "ADV", "DET", "ADP", "PUNCT", "PROPN", "PRON", "NUM")
SYNTAX = (*(f"{tag.lower()}_share" for tag in PARTS_OF_SPEECH), "mean_depth", "max_depth")
PERPLEXITY = ("perplexity_mean", "perplexity_variance", "perplexity_std", "perplexity_cv")
STYLOMETRIC = (
    *(name for name in CLASSICAL if name != "sentence_len_entropy"),
    "stock_phrase_density",
    "function_word_ratio",
    *(f"rate_of_{word}" for word in COMMON_WORDS),
    "punctuation_entropy",
    *READABILITY,
    *SYNTAX,
    *PERPLEXITY,
)

NAMES = {"classical": CLASSICAL, "stylometric": STYLOMETRIC}
