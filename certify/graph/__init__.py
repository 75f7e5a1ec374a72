"""One expression graph, kept as written, built from Python, text or sympy."""
