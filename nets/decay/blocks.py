"""Attention computed a block of queries at a time, and summed by distance as it goes."""

from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from nets.decay.tally import CHAPTER_KEY

IMPLEMENTATION = "attncert_blocks"
# Arguments that eager attention ignores. A sliding window arrives in the mask as well.
_HARMLESS = {
    "cache",
    "cache_position",
    "dropout",
    "is_causal",
    "output_attentions",
    "output_hidden_states",
    "output_router_logits",
    "position_ids",
    "return_dict",
    "sliding_window",
    "use_cache",
}


class Unmeasurable(Exception):
    """This way of reading attention does not fit the model."""


class DistanceSums:
    """One layer's weights on one window."""

    def __init__(self, heads: int, length: int, device: torch.device) -> None:
        self._farthest_first = torch.zeros(heads, length, device=device)
        self._first_key = torch.zeros(heads, length, device=device)
        self._chapter_key = torch.zeros(heads, length + CHAPTER_KEY, device=device)

    def add(self, weights: Tensor, stop: int) -> None:
        """Causal weights, [heads, queries, keys], whose last query and key are at `stop` - 1. Key 0 is erased."""
        weights = weights.contiguous()
        heads, queries, keys = weights.shape
        first = stop - keys
        if first <= CHAPTER_KEY < stop:
            self._chapter_key[:, stop - queries : stop] = weights[:, :, CHAPTER_KEY - first]
        if first == 0:
            self._first_key[:, stop - queries : stop] = weights[:, :, 0]
            weights[:, :, 0] = 0
        # A row stride of keys + 1 stands the diagonals upright. A row that starts early runs into the masked end
        # of the row above, which is 0. The top row has none above it, and is added apart.
        offset = weights.storage_offset() + keys + 2 - queries
        diagonals = weights.as_strided((heads, queries - 1, keys), (queries * keys, keys + 1, 1), offset)
        self._farthest_first[:, -keys:] += diagonals.sum(1)
        self._farthest_first[:, queries - 1 - keys :] += weights[:, 0, : keys - queries + 1]

    def result(self) -> Tensor:
        """[3, heads, distance], in the order of a Tally's arrays."""
        return torch.stack([self._farthest_first.flip(1), self._first_key, self._chapter_key[:, CHAPTER_KEY:]]).cpu()


class Recorder:
    """The sums of one forward pass, in the order of its layers."""

    def __init__(self, block: int) -> None:
        self.block = block
        self.layers: list[int | None] = []
        self.sums: list[Tensor] = []


# Not every model hands its keyword arguments down to its attention.
active_recorder: ContextVar[Recorder] = ContextVar("recorder")


class _LazyMask:
    """The model's own rule for who may see whom, evaluated one block at a time."""

    def __init__(self, **arguments: Any) -> None:
        self._arguments: dict[str, Any] = dict(arguments, allow_is_causal_skip=False, allow_is_bidirectional_skip=False)
        self._spans: dict[range, tuple[int, int]] = {}

    def allowed(self, queries: range, first_key: int) -> Tensor:
        block: dict[str, Any] = {"q_offset": queries.start, "q_length": len(queries)}
        block |= {"kv_offset": first_key, "kv_length": queries.stop - first_key}
        mask = sdpa_mask(**self._arguments | block)
        assert mask is not None
        return mask[0, 0]

    def span(self, queries: range) -> tuple[int, int]:
        """The first key that any of the queries sees, and the first from there that not all of them see."""
        if queries not in self._spans:
            allowed = self.allowed(queries, 0)[:, : queries.start]
            seen = allowed.any(0).nonzero()
            first = int(seen[0]) if len(seen) else queries.start
            hidden = (~allowed[:, first:].all(0)).nonzero()
            self._spans[queries] = first, first + int(hidden[0]) if len(hidden) else queries.start
        return self._spans[queries]


def _attend(
    module: torch.nn.Module,
    query: Tensor,  # [1, heads, T, width], after RoPE
    key: Tensor,  # [1, groups, T, width]
    value: Tensor,
    attention_mask: object,
    *,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,  # for each head, the logit of a sink that is no token
    **others: Any,
) -> tuple[Tensor, None]:
    if unknown := [name for name, given in others.items() if given is not None and name not in _HARMLESS]:
        raise Unmeasurable(f"its attention takes {', '.join(unknown)}")
    if not isinstance(attention_mask, _LazyMask) or query.shape[2] != key.shape[2]:
        raise Unmeasurable("its attention is not called in the standard way")
    recorder = active_recorder.get()
    (_, heads, length, width), groups = query.shape, key.shape[1]
    scale = width**-0.5 if scaling is None else scaling
    keys, values = key[0].contiguous(), value[0].contiguous()
    output = query.new_empty(1, length, heads, values.shape[-1])
    sums = DistanceSums(heads, length, query.device)
    for start in range(0, length, recorder.block):
        stop = min(start + recorder.block, length)
        rows = range(start, stop)
        first, first_hidden = attention_mask.span(rows)
        # The heads of a group are stacked as rows, so that its keys are never repeated.
        stacked = (query[0, :, start:stop] * scale).reshape(groups, -1, width)
        scores = (stacked @ keys[:, first:stop].mT).view(heads, len(rows), -1)
        if softcap is not None:
            scores.div_(softcap).tanh_().mul_(softcap)
        scores[:, :, first_hidden - first :].masked_fill_(~attention_mask.allowed(rows, first_hidden), -torch.inf)
        weights = scores.softmax(-1)
        if s_aux is not None:
            weights *= (scores.logsumexp(-1, keepdim=True) - s_aux.view(heads, 1, 1)).sigmoid()
        mixed = weights.view(groups, -1, stop - first) @ values[:, first:stop]
        output[0, start:stop] = mixed.view(heads, len(rows), -1).transpose(0, 1)
        sums.add(weights, stop)
    recorder.layers.append(getattr(module, "layer_idx", None))
    recorder.sums.append(sums.result())
    return output, None


AttentionInterface.register(IMPLEMENTATION, _attend)
AttentionMaskInterface.register(IMPLEMENTATION, _LazyMask)
