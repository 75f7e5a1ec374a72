"""Proofs about numbers and functions, in exact and interval arithmetic."""

lazy from certify.function import Function
lazy from certify.graph.elementary import abs, atan, cos, cosh, erf, exp, log, sign, sin, sinh, sqrt, tan, tanh
lazy from certify.graph.tracing import constant, pi
lazy from certify.numbers import Enclosure
lazy from certify.ode_problems import integrate_file
lazy from certify.problems import read_problem
lazy from certify.results import Result, Verdict
lazy from certify.search.branch import prove_branch
lazy from certify.search.identity import prove_identity
lazy from certify.search.inequality import prove_inequality
lazy from certify.search.residual import prove_residual
lazy from certify.search.root import prove_root
lazy from certify.search.roots import prove_roots
lazy from certify.search.sign import prove_sign
lazy from certify.search.spectrum import prove_spectrum
lazy from certify.search.trajectory import integrate
lazy from certify.support.errors import InputError

__all__ = [
    "Enclosure",
    "Function",
    "InputError",
    "Result",
    "Verdict",
    "abs",
    "atan",
    "constant",
    "cos",
    "cosh",
    "erf",
    "exp",
    "integrate",
    "integrate_file",
    "log",
    "pi",
    "prove_branch",
    "prove_identity",
    "prove_inequality",
    "prove_residual",
    "prove_root",
    "prove_roots",
    "prove_sign",
    "prove_spectrum",
    "read_problem",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]

# glibc hands each large temporary array back to the system, to be faulted in again, until it has freed a larger one.
bytes(2**24)
