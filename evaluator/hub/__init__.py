"""Pinning and fetching Hugging Face repositories."""

from huggingface_hub import constants

# Mirrors ask for a timeout that never ends, and httpcore2 raises OverflowError on any that is over 24 days.
LONGEST_TIMEOUT_SECONDS = 86_400
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT_SECONDS)
