"""A graph as a list of scalar instructions in plain arrays, for compiled loops."""

from dataclasses import dataclass

import numpy as np

from certify.graph.tape import ELEMENTARY, ONE, Graph, Registers, Step, check_size

OPS = ("dot", "power", "pow", "reciprocal", *ELEMENTARY)


@dataclass(frozen=True)
class Flat:
    """Instruction i sets out[i] to OPS[op[i]] of the pairs (left[t], right[t]) for bounds[i] <= t < bounds[i + 1].

    A dot sums the pairs' products, and a matrix product becomes dots. Every other instruction has one pair,
    whose right is the integer exponent for a power, and unused for a function of one argument.
    """

    op: Registers
    out: Registers
    bounds: Registers
    left: Registers
    right: Registers
    constants: tuple[Step, ...]  # to be loaded before the first instruction
    steps: tuple[tuple[Step, int], ...]  # each other step, and the index of its first instruction


def flatten(graph: Graph) -> Flat:
    computed = [step for step in graph.steps if step.operands]
    nothing = np.empty(0, np.intp)
    starts, lefts, rights = [nothing], [nothing], [nothing]
    terms = 0
    for step in computed:
        left, right, own = step.operands[0], step.operands[-1], step.data
        if step.op == "matmul":
            check_size(terms + left.size * right.shape[1])
            own = np.arange(len(step.out)) * len(right)
            left, right = np.repeat(left, right.shape[1], axis=0).ravel(), np.tile(right.T.ravel(), len(left))
        elif step.op != "dot" or own is None:
            own = np.arange(len(left))
            right = right if len(step.operands) == 2 else np.full(len(left), step.data or ONE)
        starts.append(own + terms)
        lefts.append(left)
        rights.append(right)
        terms += len(left)
    counts = np.array([len(step.out) for step in computed], np.intp)
    codes = np.array([0 if step.op == "matmul" else OPS.index(step.op) for step in computed], np.intp)
    return Flat(
        np.repeat(codes, counts),
        np.concatenate([nothing, *(step.out for step in computed)]),
        np.concatenate([*starts, [terms]]),
        np.concatenate(lefts),
        np.concatenate(rights),
        tuple(step for step in graph.steps if not step.operands),
        tuple(zip(computed, (counts.cumsum() - counts).tolist(), strict=True)),
    )
