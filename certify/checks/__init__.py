"""The checks. Only these say "proved", and each docstring is the theorem that its code applies."""
