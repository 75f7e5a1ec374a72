"""A function's graphs as the arrays that the compiled search runs."""

from typing import Any, NamedTuple

import numpy as np

from certify.arithmetic.fast import Fast
from certify.graph.flat import OPS, flatten
from certify.graph.tape import FIRST_INPUT, Graph
from certify.search.pruning.layout import CLEARED
from certify.search.pruning.search import mark_dependencies
from certify.support.errors import InputError

MAX_WORK = 2**27  # registers times variables


class Program(NamedTuple):
    code: Any
    pairs: Any
    lists: Any
    order: Any
    outputs: Any
    memory: Any


def compile_program(graph: Graph, slopes: Graph, cleared: Graph | None) -> Program:
    """The three graphs share one memory. The slopes' graph starts as `graph` does, and the cleared one follows it."""
    count = graph.inputs
    if graph.size * count > MAX_WORK:
        raise InputError(f"operations times variables is past the limit of {MAX_WORK}")
    memory = np.zeros((slopes.size + (cleared.size if cleared else 0), 2))
    memory[:FIRST_INPUT] = np.array([0.0, 1.0, -1.0])[:, None]
    code, pairs = _instructions(slopes, np.arange(slopes.size), memory)
    twin = np.arange(graph.size)  # where the slopes' graph has each register of `graph`
    for step, copy in zip(graph.steps, slopes.steps, strict=False):
        twin[step.out] = copy.out
    own = np.arange(sum(len(step.out) for step in graph.steps if step.operands))
    lists, values = [own, np.arange(len(code)), own[:0]], [twin[graph.outputs.ravel()]] * 2
    if cleared is not None:
        renamed = np.arange(cleared.size)
        renamed[FIRST_INPUT + count :] += slopes.size
        more_code, more_pairs = _instructions(cleared, renamed, memory)
        more_code[:, 2:] += len(pairs)
        lists[CLEARED], values[1] = len(code) + np.arange(len(more_code)), renamed[cleared.outputs]
        code, pairs = np.concatenate([code, more_code]), np.concatenate([pairs, more_pairs])
    depends = np.zeros((graph.size + count, count), bool)
    mark_dependencies(code[: len(own)], pairs, depends)
    lists += [np.flatnonzero(column) for column in depends[code[: len(own), 1]].T]
    bounds = np.cumsum([0, *map(len, lists)])
    outputs = np.ascontiguousarray(np.column_stack([slopes.outputs, *values]))
    # Unsigned, so that the compiled loops need not allow for negative indices.
    tables = (table.view(np.uintp) for table in (code, pairs, bounds, np.concatenate(lists), outputs))
    code, pairs, bounds, order, outputs = tables
    return Program(code, pairs, bounds, order, outputs, memory)


def _instructions(graph: Graph, renamed: Any, memory: Any) -> tuple[Any, Any]:
    flat, fast = flatten(graph), Fast()
    for step in flat.constants:
        memory[renamed[step.out]] = (fast.rationals if step.op == "rational" else fast.doubles)(step.data).T
    is_exponent = np.repeat(flat.op == OPS.index("power"), np.diff(flat.bounds))
    right = np.where(is_exponent, flat.right, renamed[np.where(is_exponent, 0, flat.right)])
    code = np.column_stack([flat.op, renamed[flat.out], flat.bounds[:-1], flat.bounds[1:]])
    return code, np.column_stack([renamed[flat.left], right])
