"""Effective rank and the comparison of kernels, for any tensors or arrays.

The last axis holds features, and all the others are examples. The work is done in float64 on the CPU.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from certify.support.errors import InputError


def _examples(values: Any, centred: bool) -> Tensor:
    try:
        tensor = values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    except (TypeError, ValueError) as error:
        raise InputError(f"expected a tensor or an array of real numbers ({error})") from error
    if tensor.ndim < 2 or not tensor.numel() or tensor.is_complex():
        raise InputError(f"expected real examples by features, on two or more axes, not shape {list(tensor.shape)}")
    matrix = tensor.cpu().double().flatten(0, -2)
    if not matrix.isfinite().all():
        raise InputError("the representation holds NaN or an infinity")
    if centred:
        matrix = matrix - matrix[0]  # exact for a constant feature, which the rounded mean would leave as noise
        matrix = matrix - matrix.mean(0)
    if not matrix.any():
        raise InputError(f"every example is {'the same' if centred else 'zero'}, so the measure is not defined")
    return matrix


def spectral_rank(singular_values: Tensor) -> Tensor:
    """exp of the entropy of the values along the last axis, once they are scaled to sum to 1."""
    return torch.special.entr(singular_values / singular_values.sum(-1, keepdim=True)).sum(-1).exp()


def effective_rank(values: Any, centred: bool = False) -> float:
    """Roy and Vetterli's effective rank; if `centred`, after the mean example is subtracted."""
    return float(spectral_rank(torch.linalg.svdvals(_examples(values, centred))))


def _kernel_products(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """<K, K>, <K, L> and <L, L> for the linear kernels of x and y, by whichever way is cheaper."""
    if len(x) != len(y):
        raise InputError(f"kernels are compared on the same examples, but there are {len(x)} and {len(y)}")
    if len(x) < max(x.shape[1], y.shape[1]):
        k, m = x @ x.T, y @ y.T
        return k.square().sum(), (k * m).sum(), m.square().sum()
    return (x.T @ x).square().sum(), (x.T @ y).square().sum(), (y.T @ y).square().sum()


def cka(first: Any, second: Any) -> float:
    """Linear centred kernel alignment: 1 for representations that differ by a rotation, a scale and a shift."""
    x, y = _examples(first, True), _examples(second, True)
    kk, kl, ll = _kernel_products(x / x.abs().max(), y / y.abs().max())
    return float((kl / (kk.sqrt() * ll.sqrt())).clamp(max=1))


def relative_frobenius(reference: Any, other: Any) -> float:
    """|L - K| / |K|, where K is the centred linear kernel of `reference`, and L that of `other`."""
    x, y = _examples(reference, True), _examples(other, True)
    kk, kl, ll = _kernel_products(x / x.abs().max(), y / x.abs().max())
    return float(((kk - 2 * kl + ll) / kk).clamp(min=0).sqrt())
