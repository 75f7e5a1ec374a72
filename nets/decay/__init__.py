"""How attention falls off with distance in a language model: the measurement, and the algebra of the decay law."""
