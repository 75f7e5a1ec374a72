"""Compiled loops for training on a CPU. They share a file because numba's cache watches only one."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from certify.support.files import cache_folder
from certify.support.kernel_cache import cached

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS: Any = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}
_FOLDER = cache_folder("kernels") / hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:20]


def _cached[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, cached(function, _FOLDER, "Compiling the training loops. This takes some seconds, once."))


def _compiled[Function: Callable[..., Any]](function: Function) -> Function:
    return _cached(cast(Function, numba.njit(**_OPTIONS)(function)))


@_cached
@numba.njit(fastmath=False)
def walk(cumulative: Floats, uniforms: Floats) -> Indices:
    """One path for each row of `uniforms`. The last row of `cumulative` is the law of the first symbol."""
    paths = np.empty(uniforms.shape, np.int64)
    for path in range(uniforms.shape[0]):
        symbol = len(cumulative) - 1
        for time in range(uniforms.shape[1]):
            symbol = int(np.searchsorted(cumulative[symbol], uniforms[path, time], side="right"))
            paths[path, time] = symbol
    return paths


def _normal_in_double(x: Any) -> tuple[Any, Any]:
    """The standard normal distribution function and density."""
    return 0.5 * math.erfc(-x / math.sqrt(2)), math.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _normal_in_single(x: Any) -> tuple[Any, Any]:
    """The same to float32's accuracy, with no call to the C library, which would stop vectorisation."""
    f = np.float32
    size = min(abs(x), f(8))  # the density is below 1e-14 from here on; stopping keeps subnormals out
    power = size * size * f(-0.5 / math.log(2))
    whole = np.rint(power)
    r = power - whole
    r2 = r * r
    # A polynomial fit of 2^r on [-1/2, 1/2], times 2^whole written straight into the exponent bits.
    bell = (
        f(1) + r * f(0.69314686) + r2 * (f(0.24022238) + r * f(0.05550893) + r2 * (f(0.00967170) + r * f(0.00132187)))
    )
    bell *= np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    # Abramowitz and Stegun 26.2.17, whose error is below 7.5e-8.
    t = f(1) / (f(1) + f(0.2316419) * size)
    t2 = t * t
    series = f(0.319381530) + t * f(-0.356563782) + t2 * (f(1.781477937) + t * f(-1.821255978) + t2 * f(1.330274429))
    density = bell * f(1 / math.sqrt(2 * math.pi))
    tail = density * t * series
    return (f(1) - tail if x > 0 else tail), density


def _normal(x: Any) -> tuple[Any, Any]:
    return _normal_in_double(x)


@overload(_normal, jit_options=_OPTIONS)
def _normal_by_type(x: Any) -> Callable[[Any], tuple[Any, Any]]:
    return _normal_in_single if x == numba.float32 else _normal_in_double


@_compiled
def gelu(hidden: Floats, bias: Floats, slope: Floats) -> None:
    """Replace `hidden` by GELU(hidden + bias), and write GELU's derivative there to `slope`."""
    for row in range(hidden.shape[0]):
        for column in range(hidden.shape[1]):
            x = hidden[row, column] + bias[column]
            below, density = _normal(x)
            hidden[row, column] = x * below
            slope[row, column] = below + x * density


@_compiled
def gelu_backward(d_hidden: Floats, slope: Floats) -> Floats:
    """Take `d_hidden` back through `gelu` in place. Returns the bias's gradient."""
    d_bias = np.zeros(d_hidden.shape[1], d_hidden.dtype)
    for row in range(d_hidden.shape[0]):
        for column in range(d_hidden.shape[1]):
            scaled = d_hidden[row, column] * slope[row, column]
            d_hidden[row, column] = scaled
            d_bias[column] += scaled
    return d_bias


@_compiled
def layer_norm(x: Floats, gain: Floats, shift: Floats, epsilon: float) -> tuple[Floats, Floats, Floats]:
    """LayerNorm of each row; the same before gain and shift; and each row's reciprocal deviation."""
    f = x.dtype.type
    count, width = x.shape
    normed, standard, scales = np.empty_like(x), np.empty_like(x), np.empty(count, x.dtype)
    for row in range(count):
        total = f(0)
        for column in range(width):
            total += x[row, column]
        mean, squares = total / f(width), f(0)
        for column in range(width):
            centred = x[row, column] - mean
            standard[row, column] = centred
            squares += centred * centred
        scales[row] = f(1) / np.sqrt(squares / f(width) + f(epsilon))
    for row in range(count):
        scale = scales[row]
        for column in range(width):
            value = standard[row, column] * scale
            standard[row, column] = value
            normed[row, column] = value * gain[column] + shift[column]
    return normed, standard, scales


@_compiled
def layer_norm_backward(
    d_normed: Floats, standard: Floats, scales: Floats, gain: Floats, d_x: Floats
) -> tuple[Floats, Floats]:
    """Take `d_normed` back through `layer_norm`, adding to `d_x`. Returns the gradients of gain and shift."""
    f = d_x.dtype.type
    count, width = d_x.shape
    d_gain, d_shift = np.zeros_like(gain), np.zeros_like(gain)
    for row in range(count):
        along_ones, along_standard = f(0), f(0)
        for column in range(width):
            incoming, value = d_normed[row, column], standard[row, column]
            d_gain[column] += incoming * value
            d_shift[column] += incoming
            along_ones += incoming * gain[column]
            along_standard += incoming * gain[column] * value
        along_ones, along_standard, scale = along_ones / f(width), along_standard / f(width), scales[row]
        for column in range(width):
            centred = d_normed[row, column] * gain[column] - along_ones
            d_x[row, column] += scale * (centred - along_standard * standard[row, column])
    return d_gain, d_shift


@_compiled
def add_residual(update: Floats, bias: Floats, x: Floats) -> None:
    for row in range(x.shape[0]):
        for column in range(x.shape[1]):
            update[row, column] += x[row, column] + bias[column]


@_compiled
def column_sums(matrix: Floats) -> Floats:
    sums = np.zeros(matrix.shape[1], matrix.dtype)
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            sums[column] += matrix[row, column]
    return sums


# One sequence's matrices are so small that BLAS spends longer arranging them than multiplying.
# The two products below work in tiles instead, and an index past the edge repeats the last row.


@_compiled
def _inner_products(a: Floats, b: Floats, out: Floats) -> None:
    """out = a b^T."""
    for i in range(0, len(a), 3):
        j, k = min(i + 1, len(a) - 1), min(i + 2, len(a) - 1)
        for p in range(0, len(b), 3):
            q, r = min(p + 1, len(b) - 1), min(p + 2, len(b) - 1)
            ip = iq = ir = jp = jq = jr = kp = kq = kr = a.dtype.type(0)
            for c in range(a.shape[1]):
                ip, iq, ir = ip + a[i, c] * b[p, c], iq + a[i, c] * b[q, c], ir + a[i, c] * b[r, c]
                jp, jq, jr = jp + a[j, c] * b[p, c], jq + a[j, c] * b[q, c], jr + a[j, c] * b[r, c]
                kp, kq, kr = kp + a[k, c] * b[p, c], kq + a[k, c] * b[q, c], kr + a[k, c] * b[r, c]
            out[i, p], out[i, q], out[i, r] = ip, iq, ir
            out[j, p], out[j, q], out[j, r] = jp, jq, jr
            out[k, p], out[k, q], out[k, r] = kp, kq, kr


@_compiled
def _add_product(a: Floats, b: Floats, out: Floats) -> None:
    """out += a b."""
    whole = len(b) - len(b) % 4
    for p in range(0, whole, 4):
        for i in range(len(out)):
            w, x, y, z = a[i, p], a[i, p + 1], a[i, p + 2], a[i, p + 3]
            for c in range(b.shape[1]):
                out[i, c] += w * b[p, c] + x * b[p + 1, c] + y * b[p + 2, c] + z * b[p + 3, c]
    for p in range(whole, len(b)):
        for i in range(len(out)):
            w = a[i, p]
            for c in range(b.shape[1]):
                out[i, c] += w * b[p, c]


@_compiled
def attend(
    queries: Floats,
    bias: Floats,
    query_starts: Indices,
    keys: Floats,
    key_starts: Indices,
    log_counts: Floats,
) -> tuple[Floats, Floats]:
    """One head's attention within each sequence. Returns weights @ keys, and the weights.

    `bias` is added to the queries in place, and then weights = softmax(queries keys^T + log_counts).
    Sequence b owns rows starts[b] to starts[b + 1] of the queries and of the keys.
    """
    for row in range(len(queries)):
        for column in range(len(bias)):
            queries[row, column] += bias[column]
    mixed = np.zeros_like(queries)
    weights = np.empty((len(queries), np.diff(key_starts).max()), queries.dtype)
    for b in range(len(key_starts) - 1):
        asking, seen = slice(query_starts[b], query_starts[b + 1]), slice(key_starts[b], key_starts[b + 1])
        own, offsets = weights[asking], log_counts[seen]
        _inner_products(queries[asking], keys[seen], own)
        for i in range(len(own)):
            largest, total = own[i, 0] + offsets[0], own.dtype.type(0)
            for j in range(len(offsets)):
                own[i, j] += offsets[j]
                largest = max(largest, own[i, j])
            for j in range(len(offsets)):
                own[i, j] = math.exp(own[i, j] - largest)
                total += own[i, j]
            for j in range(len(offsets)):
                own[i, j] /= total
        _add_product(own, keys[seen], mixed[asking])
    return mixed, weights


@_compiled
def attend_backward(
    d_mixed: Floats,
    weights: Floats,
    queries: Floats,
    query_starts: Indices,
    keys: Floats,
    key_starts: Indices,
    d_keys: Floats,
) -> Floats:
    """Take `d_mixed` back through `attend`, adding to `d_keys`. Returns the gradient of the queries."""
    d_queries, d_logits = np.zeros_like(queries), np.empty_like(weights)
    for b in range(len(key_starts) - 1):
        asking, seen = slice(query_starts[b], query_starts[b + 1]), slice(key_starts[b], key_starts[b + 1])
        own, d_own, count = weights[asking], d_logits[asking], key_starts[b + 1] - key_starts[b]
        _inner_products(d_mixed[asking], keys[seen], d_own)
        for i in range(len(own)):
            mean = own.dtype.type(0)
            for j in range(count):
                mean += own[i, j] * d_own[i, j]
            for j in range(count):
                d_own[i, j] = own[i, j] * (d_own[i, j] - mean)
        _add_product(d_own, keys[seen], d_queries[asking])
        _add_product(own.T, d_mixed[asking], d_keys[seen])
        _add_product(d_own.T, queries[asking], d_keys[seen])
    return d_queries
