"""The arithmetics that a graph runs on."""
