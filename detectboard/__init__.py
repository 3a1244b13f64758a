"""What users type: the `detectboard` command."""
