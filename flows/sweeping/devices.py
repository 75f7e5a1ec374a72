"""Where a sweep's arrays live: in NumPy under compiled loops, or in torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy import torch

from certify.support.errors import InputError
from flows.sweeping.loops import Compiled


class Device:
    """The CPU."""

    def array(self, values: Any) -> Any:
        return np.asarray(values, float)

    def numpy(self, array: Any) -> Any:
        return array

    def compile(self, function: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
        return Compiled(function)


class TorchDevice(Device):
    def __init__(self, name: str) -> None:
        self._device = torch.device(name)
        if self._device.type == "cuda" and (self._device.index or 0) >= torch.cuda.device_count():
            raise InputError(f"torch finds no CUDA device {name!r} where the sweep runs; use the device cpu")

    def array(self, values: Any) -> Any:
        return torch.tensor(np.asarray(values, float), device=self._device)

    def numpy(self, array: Any) -> Any:
        return array.cpu().numpy()

    def compile(self, function: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
        def run(first: Any, *others: Any, picks: Any = ...) -> list[Any]:
            return function(first, *(array[picks] for array in others))

        return run


def open_device(name: str) -> Device:
    return Device() if name == "cpu" else TorchDevice(name.removeprefix("torch-"))
