"""Mutation testing, aimed at the changes that could let a false statement pass."""
