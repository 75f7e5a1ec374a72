"""A graph in a certificate. Loading checks that every step reads only registers that are already written."""

import msgspec
import numpy as np

from certify.graph.tape import ELEMENTARY, FIRST_INPUT, MAX_EXPONENT, Graph, Registers, Tape
from certify.numbers import exact, spell
from certify.support.errors import InputError


class StoredStep(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Results take the next free registers, in order."""

    op: str
    operands: list[list[int]] = []
    rationals: list[str] = []
    doubles: list[float] = []
    starts: list[int] | None = None
    exponent: int | None = None
    inner: int | None = None  # the shared dimension of a matrix product


class StoredGraph(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    steps: list[StoredStep]
    outputs: list[int]
    binary: bool = False


# How many operands each operation takes, and the one other key that it may have.
_FORMS = dict.fromkeys((*ELEMENTARY, "reciprocal"), (1, "")) | {
    "rational": (0, "rationals"),
    "double": (0, "doubles"),
    "dot": (2, "starts"),
    "matmul": (2, "inner"),
    "power": (1, "exponent"),
    "pow": (2, ""),
}


def store(graph: Graph) -> StoredGraph:
    renamed = np.arange(graph.size)
    free = FIRST_INPUT + graph.inputs
    steps = []
    for step in graph.steps:
        stored = StoredStep(step.op, [renamed[operand].ravel().tolist() for operand in step.operands])
        if step.op == "rational":
            stored.rationals = [spell(value) for value in step.data]
        elif step.op == "double":
            stored.doubles = step.data.tolist()
        elif step.op == "dot" and step.data is not None:
            stored.starts = step.data.tolist()
        elif step.op == "matmul":
            stored.inner = len(step.operands[1])
        elif step.op == "power":
            stored.exponent = step.data
        steps.append(stored)
        renamed[step.out] = np.arange(free, free + len(step.out))
        free += len(step.out)
    return StoredGraph(steps, renamed[graph.outputs].ravel().tolist(), graph.binary)


def load(stored: StoredGraph, inputs: int) -> Graph:
    tape = Tape(inputs)
    tape.binary = stored.binary
    for step in stored.steps:
        _record(step, tape)
    return tape.finish(_written(stored.outputs, tape))


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise InputError(f"the stored graph is malformed: {cause}")


def _written(numbers: list[int], tape: Tape) -> Registers:
    _require(numbers and min(numbers) >= 0 and max(numbers) < tape.size, "a register is read before it is set")
    return np.array(numbers, np.intp)


def _record(step: StoredStep, tape: Tape) -> None:
    arity, key = _FORMS.get(step.op, (None, ""))
    _require(arity == len(step.operands), f"no operation {step.op!r} takes {len(step.operands)} operands")
    given = {name for _, name in _FORMS.values() if name and getattr(step, name) not in (None, [])}
    _require(given <= {key}, f"the operation {step.op} has a key that it does not read")
    operands = [_written(operand, tape) for operand in step.operands]
    if step.op == "rational":
        tape.array(step.op, len(step.rationals), data=[exact(text) for text in step.rationals])
    elif step.op == "double":
        _require(np.isfinite(step.doubles).all(), "a constant is not finite")
        tape.array(step.op, len(step.doubles), data=np.array(step.doubles, np.float64))
    elif step.op == "matmul":
        inner = step.inner or 0
        _require(inner > 0 and all(len(operand) % inner == 0 for operand in operands), "matrices do not fit")
        a, b = operands[0].reshape(-1, inner), operands[1].reshape(inner, -1)
        tape.array(step.op, len(a) * b.shape[1], (a, b))
    else:
        count = len(operands[0])
        _require(len(operands[-1]) == count, "operands differ in length")
        if step.op == "dot" and step.starts is not None:
            bounds = [*step.starts, count]
            _require(bounds[0] == 0 and bounds == sorted(set(bounds)), "runs do not ascend from 0")
            tape.array(step.op, len(step.starts), operands, np.array(step.starts, np.intp))
        elif step.op == "power":
            _require(2 <= (step.exponent or 0) <= MAX_EXPONENT, "an exponent is out of range")
            tape.array(step.op, count, operands, step.exponent)
        else:
            tape.array(step.op, count, operands)
