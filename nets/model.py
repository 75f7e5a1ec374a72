"""The paper's MLP and Transformer as one model, in counted form.

With no positional encoding, positions that hold the same input have the same state in every layer.
So a sequence is a set of rows, each with a count, and a key that occurs n times has log n added to
its attention logit. A plain sequence is the case where every count is 1.

Shapes: B sequences, R rows a sequence, V symbols, d width, H heads, L blocks.
The weights of a block multiply from the right, as in x W.
"""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from certify.support.errors import InputError
from nets import packed

EPSILON = 1e-5  # of LayerNorm; PyTorch's default

Heads = Collection[tuple[int, int]]  # pairs (block, head), both counted from 0


class FeedForward(NamedTuple):
    """The weights of an MLP sublayer."""

    gain: Tensor  # [d]
    shift: Tensor  # [d]
    up: Tensor  # [d, 4d]
    up_bias: Tensor  # [4d]
    down: Tensor  # [4d, d]
    down_bias: Tensor  # [d]

    def __call__(self, x: Tensor) -> Tensor:
        """What the sublayer adds to x [..., d]."""
        normed = functional.layer_norm(x, self.gain.shape, self.gain, self.shift, EPSILON)
        return functional.gelu(normed @ self.up + self.up_bias) @ self.down + self.down_bias


class Attention(NamedTuple):
    """The weights of an attention sublayer, with each head's four projections multiplied out to two."""

    gain: Tensor  # [d]
    shift: Tensor  # [d]
    query_key: Tensor  # [H, d, d]: W_Q W_K^T / sqrt(d / H)
    query_key_bias: Tensor  # [H, 1, d]
    value_output: Tensor  # [H, d, d]: W_V W_O
    bias: Tensor  # [d]

    def __call__(self, x: Tensor, counts: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """What the sublayer adds to x [B, R, d], and the attention weights [B, H, R, R]."""
        normed = functional.layer_norm(x, self.gain.shape, self.gain, self.shift, EPSILON)[:, None]
        logits = (normed @ self.query_key + self.query_key_bias) @ normed.mT
        if counts is not None:
            logits = logits + counts.to(x).log()[:, None, None]
        weights = logits.softmax(-1)
        return (weights @ normed @ self.value_output).sum(1) + self.bias, weights


class Block(NamedTuple):
    attention: Attention | None
    feed_forward: FeedForward

    def __call__(self, x: Tensor, counts: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """The next state [B, R, d], and the attention weights if there are any."""
        weights = None
        if self.attention is not None:
            update, weights = self.attention(x, counts)
            x = x + update
        return x + self.feed_forward(x), weights


class Trace(NamedTuple):
    hidden: list[Tensor]  # L + 1 of [B, R, d]: the projected input, then the output of each block
    attention: list[Tensor]  # L of [B, H, R, R], queries by keys; empty for the MLP
    logits: Tensor  # [B, R, V]


def _default_feed_forward(width: int) -> dict[str, Tensor]:
    norm, up, down = nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
    weights = (norm.weight, norm.bias, up.weight.T, up.bias, down.weight.T, down.bias)
    return dict(zip(FeedForward._fields, weights, strict=True))


def _default_attention(width: int, heads: int) -> dict[str, Tensor]:
    norm, attention = nn.LayerNorm(width), nn.MultiheadAttention(width, heads)
    query, key, value = attention.in_proj_weight.view(3, heads, -1, width).mT
    # The keys' bias is left out: it adds the same to every logit of a query, so softmax ignores it.
    query_bias, _, value_bias = attention.in_proj_bias.view(3, heads, 1, -1)
    return {
        "gain": norm.weight,  # [d]
        "shift": norm.bias,  # [d]
        "query": query,  # [H, d, d / H]
        "query_bias": query_bias,  # [H, 1, d / H]
        "key": key.mT,  # [H, d / H, d]: W_K^T
        "value": value,  # [H, d, d / H]
        "value_bias": value_bias,  # [H, 1, d / H]
        "output": attention.out_proj.weight.T.reshape(heads, -1, width),  # [H, d / H, d]
        "output_bias": attention.out_proj.bias,  # [d]
    }


def _stacked(layers: list[dict[str, Tensor]]) -> nn.ParameterDict:
    """One parameter [L, ...] for each name: one product then serves all blocks, and Adam sees few tensors."""
    return nn.ParameterDict({name: torch.stack([layer[name] for layer in layers]).contiguous() for name in layers[0]})


class Network(nn.Module):
    """A pre-norm residual stack with PyTorch's default initialisation. With no heads it is the MLP."""

    def __init__(self, symbols: int, width: int, depth: int, heads: int, seed: int = 0) -> None:
        super().__init__()
        self.symbols, self.width, self.depth, self.heads = symbols, width, depth, heads
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            torch.default_generator.manual_seed(seed)
            self.embedding = nn.Linear(symbols, width, bias=False)
            self.feed_forward = _stacked([_default_feed_forward(width) for _ in range(depth)])
            self.final_norm = nn.LayerNorm(width, EPSILON)
            self.head = nn.Linear(width, symbols)
            self.attention = _stacked([_default_attention(width, heads) for _ in range(depth)]) if heads else None

    def _stacks(self, silenced: Heads) -> tuple[FeedForward, Attention | None]:
        """The weights of all blocks at once, each [L, ...]."""
        for block, head in silenced:
            if not (0 <= block < self.depth and 0 <= head < self.heads):
                raise InputError(
                    f"no head {head} in block {block}: there are {self.depth} blocks of {self.heads} heads"
                )
        feed_forward = FeedForward(*(self.feed_forward[name] for name in FeedForward._fields))
        if (weights := self.attention) is None:
            return feed_forward, None
        key, output = weights["key"] * (self.width // self.heads) ** -0.5, weights["output"]
        if silenced:
            output = output.clone()
            for block, head in silenced:
                output[block, head] = 0
        return feed_forward, Attention(
            weights["gain"],
            weights["shift"],
            weights["query"] @ key,
            weights["query_bias"] @ key,
            weights["value"] @ output,
            (weights["value_bias"] @ output).sum((1, 2)) + weights["output_bias"],
        )

    def blocks(self, silenced: Heads = ()) -> list[Block]:
        """The blocks as functions of a state, with the output of each `silenced` head set to zero."""
        feed_forward, attention = self._stacks(silenced)
        return [
            Block(
                None if attention is None else Attention(*(stack[index] for stack in attention)),
                FeedForward(*(stack[index] for stack in feed_forward)),
            )
            for index in range(self.depth)
        ]

    def encode(self, tokens: Tensor) -> Tensor:
        """Tokens [...] as inputs [..., V]: one-hot, and the zero vector for the mask, which is token V."""
        weight = self.embedding.weight
        return functional.one_hot(tokens.to(weight.device), self.symbols + 1)[..., :-1].to(weight.dtype)

    def forward(self, inputs: Tensor, counts: Tensor | None = None, silenced: Heads = ()) -> Trace:
        """Every state for any real `inputs` [B, R, V], row r of sequence b occurring counts[b, r] times."""
        hidden, attention = [self.embedding(inputs)], []
        for block in self.blocks(silenced):
            state, weights = block(hidden[-1], counts)
            hidden.append(state)
            if weights is not None:
                attention.append(weights)
        return Trace(hidden, attention, self.head(self.final_norm(hidden[-1])))

    def masked_logits(self, counts: Tensor, silenced: Heads = ()) -> Tensor:
        """The logits [B, V] at a masked position, from how often each token is seen, [B, V + 1]."""
        if counts.ndim != 2 or counts.shape[1] != self.symbols + 1 or not len(counts):
            raise InputError(
                f"counts needs a row for each sequence and {self.symbols + 1} columns, the mask last; "
                f"its shape is {list(counts.shape)}"
            )
        sequences, weight = len(counts), self.embedding.weight
        # Without attention the mask sees no other token, so one row serves the whole batch.
        tokens = torch.arange(0 if self.heads else self.symbols, self.symbols + 1)
        counts = (counts if self.heads else torch.ones(1, 1)).to(weight)
        inputs = self.encode(tokens)
        if packed.handles(weight):
            feed_forward, attention = self._stacks(silenced)
            last = packed.mask_states(self.embedding(inputs), counts, attention or (), feed_forward, EPSILON)
            logits = self.head(self.final_norm(last))
        else:
            logits = self(inputs[None], counts, silenced).logits[:, -1]
        return logits.expand(sequences, -1)
