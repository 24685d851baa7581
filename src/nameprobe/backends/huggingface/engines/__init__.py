"""Ways to get the next token out of each family of language model."""
