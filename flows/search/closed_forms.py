"""The equilibria that have closed forms, at one beta or over ranges of it."""

from collections.abc import Sequence
from typing import Any, get_args

from flint import fmpq
from msgspec.structs import replace

from certify.certificates import NoWitness
from certify.numbers import Range, exact
from certify.results import Refusal, conclude
from certify.search.spectrum import find_exact
from certify.support.errors import InputError
from flows.checks.family import KIND, FamilyStatement, Form, constant_tangent_matrix, is_decoupled
from flows.checks.tokens import MAX_DIMENSION, cluster_sizes
from flows.field import Kernel
from flows.search.equilibrium import equilibrium
from flows.search.linearisation import EquilibriumResult, loaded, zero_residual

_USUAL_SIZES = {"one-cluster": (12,), "antipodal": (6, 6), "two-cluster": (6, 6), "simplex": (4, 4, 4)}


def closed_form(
    form: str,
    beta: Any,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    sizes: Sequence[int] | None = None,
    dimension: int | None = None,
    arithmetic: str = "fast",
) -> EquilibriumResult:
    """One cluster, an antipodal pair, or two or more clusters whose inner products are all -1/beta.

    `beta` is a number; or a range such as "(1..inf)", or several joined by commas, for a proof with beta as a symbol.
    """
    if form not in _USUAL_SIZES:
        raise InputError(f"the form must be one of {', '.join(_USUAL_SIZES)}, not {form!r}")
    sizes = _USUAL_SIZES[form] if sizes is None else sizes
    counts = cluster_sizes(sizes, len(sizes) if form == "simplex" else len(_USUAL_SIZES[form]))
    if isinstance(beta, list | tuple) or (isinstance(beta, str) and ".." in beta):
        if form not in get_args(Form):
            raise InputError(f"the form {form} takes one beta, not a range")
        if dimension is not None and not 2 <= dimension <= MAX_DIMENSION:
            raise InputError(f"the dimension must be from 2 to {MAX_DIMENSION}")
        spans = [Range.read(part).spelled() for part in (beta.split(",") if isinstance(beta, str) else [beta])]
        chosen: Any = form
        return _family(FamilyStatement(Kernel.named(kernel, power), chosen, counts, dimension or 3, spans))
    overlap = fmpq(-1)
    if form in ("two-cluster", "simplex"):
        if not (exact(beta) <= -1 or exact(beta) >= max(1, len(counts) - 1)):
            raise InputError(f"{len(counts)} clusters at inner product -1/beta need beta >= {len(counts) - 1}")
        overlap /= exact(beta)
    gram = [[1 if i == j else overlap for j in range(len(counts))] for i in range(len(counts))]
    options: dict[str, Any] = {"kernel": kernel, "power": power, "dimension": dimension, "arithmetic": arithmetic}
    return equilibrium(gram, beta, sizes=counts, gram=True, **options)


def _family(bare: FamilyStatement) -> EquilibriumResult:
    def search_and_check() -> EquilibriumResult:
        statement, not_shown = bare, Refusal("range", "isolation is decided at one beta at a time")
        KIND.establish(bare, NoWitness())  # so that a refusal names what is wrong with the equilibrium itself
        try:
            matrix = constant_tangent_matrix(bare)
            spectrum = [item.stored() for item in find_exact(matrix)]
            statement = replace(bare, spectrum=spectrum, decoupled=is_decoupled(matrix, bare))
        except Refusal as refusal:
            not_shown = refusal
        return EquilibriumResult.of(
            KIND.establish(statement, NoWitness()),
            residual=zero_residual(len(bare.sizes), bare.dimension),
            spectrum=loaded(statement.spectrum),
            decoupled=statement.decoupled or None,
            not_shown=not_shown,
        )

    return conclude(EquilibriumResult, search_and_check)
