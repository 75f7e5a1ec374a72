"""Tokens on a sphere, moving under attention."""

from certify.support.lazy import lazy_names

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {
        "simulation": "simulate",
        "search.law": "law",
        "search.equilibrium": "equilibrium isolate",
        "search.closed_forms": "closed_form",
        "search.nearby": "nearby_equilibrium",
        "search.state": "enclose passage",
        "search.fate": "fate",
        "search.threshold": "threshold",
        "search.census": "census",
        "sweeping.sweep": "sweep",
        "tokens": "start",
    },
)
