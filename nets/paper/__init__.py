"""Reproducing the RG paper: its claims beside our figures, over seeds, as tables and plots."""
