"""Entries that a Python function computes and then discards, as numpy.sqrt(x)[1] does with sqrt(x[0]).

A graph is defined only where every step is. The user's function has a value whatever becomes of such an entry, so
the entry must not hide a root.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from certify.function import Function
from certify.graph.tape import ONE, Graph, Step

_RESTRICTING = ("reciprocal", "sqrt", "log", "pow", "tan", "abs", "sign")  # not smooth everywhere


def ignoring_unused(function: Function) -> Function:
    """The same outputs, on the domain that they need. A formula is kept as written."""
    graph = function.graph
    if function.equations is not None or not any(step.op in _RESTRICTING for step in graph.steps):
        return function
    used = _used_registers(graph)
    if all(used[step.out].all() for step in graph.steps if step.op in _RESTRICTING):
        return function
    steps = []
    for step in graph.steps:
        kept = used[step.out]
        if step.op not in _RESTRICTING or kept.all():
            steps.append(step)
            continue
        if kept.any():
            steps.append(Step(step.op, step.out[kept], tuple(operand[kept] for operand in step.operands)))
        ones = np.full(np.count_nonzero(~kept), ONE)  # other unused steps may still read these registers
        steps.append(Step("dot", step.out[~kept], (ones, ones)))
    widened = copy(function)
    vars(widened).pop("jacobian_graph", None)
    widened.graph = replace(graph, steps=tuple(steps))
    return widened


def _used_registers(graph: Graph) -> np.ndarray:
    used = np.zeros(graph.size, bool)
    used[graph.outputs] = True
    for step in reversed(graph.steps):
        results = used[step.out]
        if step.op == "matmul":
            left, right = step.operands
            table = results.reshape(len(left), -1)
            used[left[table.any(axis=1)]] = used[right[:, table.any(axis=0)]] = True
            continue
        if step.op == "dot" and step.data is not None:
            results = np.repeat(results, np.diff(step.data, append=len(step.operands[0])))
        for operand in step.operands:
            used[operand[results]] = True
    return used
