"""Proofs about numbers and functions, in exact and interval arithmetic."""

from certify.support.lazy import lazy_names

# glibc hands each large temporary array back to the system, to be faulted in again, until it has freed a larger one.
bytes(2**24)

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {
        "search.root": "prove_root",
        "search.roots": "prove_roots",
        "search.branch": "prove_branch",
        "search.inequality": "prove_inequality",
        "search.residual": "prove_residual",
        "search.identity": "prove_identity",
        "search.sign": "prove_sign",
        "search.spectrum": "prove_spectrum",
        "search.trajectory": "integrate",
        "ode_problems": "integrate_file",
        "function": "Function",
        "problems": "read_problem",
        "results": "Result Verdict",
        "numbers": "Enclosure",
        "support.errors": "InputError",
        "graph.tracing": "pi constant",
        "graph.elementary": "sqrt exp log sin cos tan atan sinh cosh tanh erf abs sign",
    },
)
