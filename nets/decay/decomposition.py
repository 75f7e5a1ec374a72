"""The chapter's sum, gamma = geometry + training + architecture + residual, as far as a set of models fixes it."""

import numpy as np

from nets.decay.results import Parts, Profile

LARGE_MODEL = 400_000_000  # parameters; the chapter has its training term appear from here on
_TRAINING, _ARCHITECTURE = np.array([1, 0, 0]), np.array([0, 1, 1])


def decompose(profiles: list[Profile]) -> list[Parts]:
    """Regress gamma - gamma_Pade on the chapter's three causes: size, grouped queries and a sliding window.

    A model's term counts as identified only if the other models alone would determine it. Otherwise the fit
    would pass that model's residual off as the term.
    """
    with_rope = [each for each in profiles if each.gap is not None]
    causes = [[(p.parameters or 0) >= LARGE_MODEL, p.grouped_queries, bool(p.sliding_window)] for p in with_rope]
    design = np.array(causes, float).reshape(-1, 3)
    effects = np.linalg.pinv(design) @ np.array([each.gap for each in with_rope], float)

    def term(index: int, kind: np.ndarray) -> float | None:
        others, wanted = np.delete(design, index, axis=0), design[index] * kind
        return float(wanted @ effects) if np.allclose(wanted @ np.linalg.pinv(others) @ others, wanted) else None

    parts = []
    for each in profiles:
        if each.gamma is None:
            continue
        if each.gap is None:
            parts.append(Parts(each.model, each.gamma, unseparated=each.gamma))
            continue
        index = with_rope.index(each)
        training, architecture, both = (term(index, k) for k in (_TRAINING, _ARCHITECTURE, _TRAINING + _ARCHITECTURE))
        residual = None if both is None else each.gap - both
        terms = [training, architecture, residual]
        rest = each.gap - sum(value or 0 for value in terms) if None in terms else None
        parts.append(Parts(each.model, each.gamma, each.gamma_pade, training, architecture, residual, rest))
    return parts
