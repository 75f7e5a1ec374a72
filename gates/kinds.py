"""The table from a certificate's kind to the module that checks it."""

from importlib import import_module
from typing import Any

from certify.certificates import Kind
from certify.support.errors import InputError

CHECKS = {
    "root": "certify.checks.root",
    "residual": "certify.checks.residual",
    "identity": "certify.checks.identity",
    "sign": "certify.checks.sign",
    "spectrum": "certify.checks.spectrum",
    "roots": "certify.checks.roots",
    "branch": "certify.checks.branch",
    "inequality": "certify.checks.inequality",
    "trajectory": "certify.checks.trajectory",
    "flow-state": "flows.checks.state",
    "flow-fate": "flows.checks.fate",
    "flow-threshold": "flows.checks.threshold",
    "flow-passage": "flows.checks.passage",
    "flow-census": "flows.checks.census",
    "flow-equilibrium": "flows.checks.equilibrium",
    "flow-nearby-equilibrium": "flows.checks.nearby",
    "flow-family": "flows.checks.family",
    "flow-law": "flows.checks.law",
    "chain": "nets.checks.chain",
    "block-null-vector": "nets.checks.null_vector",
    "block-fixed-direction": "nets.checks.fixed_direction",
    "block-shift": "nets.checks.shift",
    "maximum-entropy": "nets.decay.entropy_check",
}


def find_kind(name: str, version: int) -> Kind[Any, Any]:
    if name not in CHECKS:
        raise InputError(f"unknown kind {name!r}; this release checks {', '.join(CHECKS)}")
    kind = import_module(CHECKS[name]).KIND
    if version != kind.version:
        raise InputError(f"unknown version {version} of the kind {name}; this release checks version {kind.version}")
    return kind
