"""PyTorch's fused Adam with its default settings, called directly.

`torch.optim.Adam` wraps the same kernel in bookkeeping that takes longer than the update of these
small networks, and it imports the whole compiler stack.
"""

from collections.abc import Iterable

import torch
from torch import Tensor


class Adam:
    def __init__(self, weights: Iterable[Tensor], learning_rate: float) -> None:
        self._weights, self._learning_rate = list(weights), learning_rate
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = torch.zeros((), dtype=torch.float32, device=self._weights[0].device)

    def state(self) -> list[Tensor]:
        """All that a step changes."""
        return [*self._weights, *self._means, *self._squares, self._steps]

    def descend(self, loss: Tensor) -> None:
        # The kernel walks raw memory, so each gradient must be laid out as its weight is.
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self._weights)]
        self._steps += 1
        with torch.no_grad():
            torch._fused_adam_(
                self._weights,
                gradients,
                self._means,
                self._squares,
                [],
                [self._steps] * len(gradients),
                lr=self._learning_rate,
                beta1=0.9,
                beta2=0.999,
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
