"""From a recipe to an audited release."""
