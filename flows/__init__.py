"""Tokens on a sphere, moving under attention."""

lazy from flows.search.census import census
lazy from flows.search.closed_forms import closed_form
lazy from flows.search.equilibrium import equilibrium, isolate
lazy from flows.search.fate import fate
lazy from flows.search.law import law
lazy from flows.search.nearby import nearby_equilibrium
lazy from flows.search.state import enclose, passage
lazy from flows.search.threshold import threshold
lazy from flows.simulation import simulate
lazy from flows.sweeping.sweep import sweep
lazy from flows.tokens import start

__all__ = [
    "census",
    "closed_form",
    "enclose",
    "equilibrium",
    "fate",
    "isolate",
    "law",
    "nearby_equilibrium",
    "passage",
    "simulate",
    "start",
    "sweep",
    "threshold",
]
