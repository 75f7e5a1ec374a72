"""Running a model over windows of tokens, by a route that has first been shown to agree with eager attention."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from certify.support.errors import InputError
from nets.decay.blocks import IMPLEMENTATION, DistanceSums, Recorder, Unmeasurable, active_recorder
from nets.decay.tally import Tally

_BLOCKS = {"cpu": 64, "cuda": 512}  # queries at a time: a CPU wants its cache, a GPU few launches
_PROBE_LENGTH, _PROBE_BLOCK = 32, 12
_PROBE_TOLERANCE = 2e-3  # of a query's weight, on average over the queries and heads of a layer


class Reading(NamedTuple):
    layers: list[int | None]
    sums: list[Tensor]  # for each layer, [3, heads, distance]


Route = Callable[[Any, Tensor, int], Reading]


class Capture(NamedTuple):
    tallies: list[Tally]
    route: str
    disagreement: float  # with eager attention, on the probe


@contextmanager
def _using(model: Any, implementation: str) -> Iterator[Any]:
    """Yield the model without its output layer, whose T x vocabulary logits nothing reads."""
    before = model.config._attn_implementation
    model.set_attn_implementation(implementation)
    try:
        with torch.inference_mode():
            yield model.get_decoder() if model.base_model is model else model.base_model
    finally:
        model.set_attn_implementation(before)


def _weights(output: Any) -> list[Tensor]:
    found = [layer[0] for layer in getattr(output, "attentions", None) or () if layer is not None]
    if not found or any(layer.ndim != 3 for layer in found):
        raise Unmeasurable("it has no attention weights of the shape heads x queries x keys")
    return found


def read_eagerly(model: Any, tokens: Tensor) -> Reading:
    """The reference: `output_attentions=True`, which holds every matrix at once."""
    with _using(model, "eager") as body:
        results = []
        for weights in _weights(body(input_ids=tokens[None], use_cache=False, output_attentions=True)):
            # One row shows a model that looks ahead, and costs nothing beside a pass over the matrix.
            if weights.shape[1:] != (len(tokens), len(tokens)) or (weights[:, 0, 1:] > 0).any():
                raise Unmeasurable("its attention is not causal attention over the tokens")
            sums = DistanceSums(len(weights), len(tokens), weights.device)
            sums.add(weights, len(tokens))
            results.append(sums.result())
    return Reading([None] * len(results), results)


def _read_in_blocks(model: Any, tokens: Tensor, block: int) -> Reading:
    recorder = Recorder(block)
    token = active_recorder.set(recorder)
    try:
        with _using(model, IMPLEMENTATION) as body:
            body(input_ids=tokens[None], use_cache=False)
    finally:
        active_recorder.reset(token)
    return Reading(recorder.layers, recorder.sums)


def _read_through_cache(model: Any, tokens: Tensor, block: int) -> Reading:
    """For a model with attention code of its own: feed it a block at a time, as if it were generating."""
    sums: list[DistanceSums] = []
    cache = None
    with _using(model, "eager") as body:
        for start in range(0, len(tokens), block):
            stop = min(start + block, len(tokens))
            output = body(input_ids=tokens[None, start:stop], use_cache=True, output_attentions=True, cache=cache)
            cache = output.cache
            layers = _weights(output)
            sums = sums or [DistanceSums(len(weights), len(tokens), weights.device) for weights in layers]
            for layer, weights in zip(sums, layers, strict=True):
                if weights.shape[-1] > stop:
                    raise Unmeasurable("it attends to keys that are not tokens")
                layer.add(weights, stop)
        return Reading([None] * len(sums), [layer.result() for layer in sums])


ROUTES: dict[str, Route] = {"blocks": _read_in_blocks, "cache": _read_through_cache}


def _choose_route(model: Any, probe: Tensor) -> tuple[str, float]:
    try:
        reference = read_eagerly(model, probe).sums
    except (AttributeError, TypeError, ValueError) as error:
        raise Unmeasurable(str(error)) from error
    _require_finite(reference)
    for name, route in ROUTES.items():
        try:
            pairs = zip(route(model, probe, _PROBE_BLOCK).sums, reference, strict=True)
            gaps = [(ours - eager).abs().sum() / eager[0].numel() for ours, eager in pairs]
        except Exception:  # the model's own code may fail in any way on a route that it was not written for
            continue
        if (gap := float(torch.stack(gaps).max())) <= _PROBE_TOLERANCE:
            return name, gap
    raise Unmeasurable("its attention, read a block at a time, does not agree with its eager attention")


def _require_finite(sums: list[Tensor]) -> None:
    if not all(layer.isfinite().all() for layer in sums):
        raise Unmeasurable("its attention weights are not finite numbers")


def capture(model: Any, windows: Iterable[Any]) -> Capture:
    """Tally a float32 causal model's attention over windows of token ids, all of one length."""
    if model.dtype != torch.float32 or model.training:
        raise InputError("the model must be in float32 and in evaluation mode: pass model.float().eval()")
    readings: list[Reading] = []
    try:
        for window in windows:
            tokens = torch.as_tensor(window, dtype=torch.long, device=model.device)
            if not readings:
                route, disagreement = _choose_route(model, tokens[:_PROBE_LENGTH])
            readings.append(ROUTES[route](model, tokens, _BLOCKS[model.device.type]))
            _require_finite(readings[-1].sums)
    except torch.OutOfMemoryError as error:
        raise InputError("the device is out of memory; use a shorter length, or the device cpu") from error
    except (Unmeasurable, IndexError, RuntimeError) as error:  # the last two, from positions past a model's tables
        raise InputError(f"this {model.config.model_type} model cannot be measured: {error}") from error
    # A hybrid model has attention in some of its layers only, and those keep their own numbers.
    numbers = [number for number in readings[0].layers if number is not None]
    by_layer = list(zip(*(reading.sums for reading in readings), strict=True))
    labels = numbers if len(set(numbers)) == len(by_layer) else range(len(by_layer))
    tallies = [Tally(n, *np.stack([s.numpy() for s in sums], axis=1)) for n, sums in zip(labels, by_layer, strict=True)]
    return Capture(tallies, route, disagreement)
