"""The blocks of `nets.model` as one differentiable operation on a CPU, for the mask's row alone.

The rows that occur in a batch are packed into one matrix [N, d], sequence after sequence, each
sequence ending in its mask row. A step is then a hundred small matrix products, and autograd's
bookkeeping between them would add a sixth to the time. So each sublayer returns its own pullback.
A name d_x is the gradient of the loss with respect to x. There are S = V + 1 tokens.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from nets import kernels
from nets.kernels import Floats, Indices

# From the output's gradient, which it may overwrite, to those of the input and of the weights.
Pullback = Callable[[Floats], tuple[Floats, Sequence[Floats]]]


class Rows(NamedTuple):
    sequences: Indices  # [N]: the sequence of each row
    tokens: Indices  # [N]
    starts: Indices  # [B + 1]: where each sequence begins
    log_counts: Floats  # [B, S]

    def queries(self, mask_only: bool) -> tuple[Indices | slice, Indices]:
        """The rows whose next state is needed, and where each sequence begins among them."""
        return (self.starts[1:] - 1, np.arange(len(self.starts))) if mask_only else (slice(None), self.starts)


def _pack(counts: Floats) -> Rows:
    kept = counts > 0
    kept[:, -1] = True  # the mask is the query, even where no position is masked
    sequences, tokens = kept.nonzero()
    return Rows(sequences, tokens, sequences.searchsorted(np.arange(len(counts) + 1)), np.log(counts))


def _feed_forward(x: Floats, weights: Sequence[Floats], epsilon: float) -> tuple[Floats, Pullback]:
    gain, shift, up, up_bias, down, down_bias = weights
    normed, standard, scales = kernels.layer_norm(x, gain, shift, epsilon)
    hidden = normed @ up  # [N, 4d]
    slope = np.empty_like(hidden)
    kernels.gelu(hidden, up_bias, slope)
    output = hidden @ down
    kernels.add_residual(output, down_bias, x)

    def pullback(d_x: Floats) -> tuple[Floats, Sequence[Floats]]:
        # For a single row `@` would not call BLAS, and `dot` does.
        transposed_product = np.dot if len(x) == 1 else np.matmul
        d_down, d_down_bias = transposed_product(hidden.T, d_x), kernels.column_sums(d_x)
        d_hidden = d_x @ down.T
        d_up_bias = kernels.gelu_backward(d_hidden, slope)
        d_up = transposed_product(normed.T, d_hidden)
        d_gain, d_shift = kernels.layer_norm_backward(d_hidden @ up.T, standard, scales, gain, d_x)
        return d_x, (d_gain, d_shift, d_up, d_up_bias, d_down, d_down_bias)

    return output, pullback


def _first_attention(
    table: Floats, weights: Sequence[Floats], epsilon: float, rows: Rows, mask_only: bool
) -> tuple[Floats, Pullback]:
    """From one state for each token, [S, d], which all sequences share, to packed rows."""
    gain, shift, query_key, query_key_bias, value_output, bias = weights
    chosen, _ = rows.queries(mask_only)
    tokens = rows.tokens[chosen]
    normed, standard, scales = kernels.layer_norm(table, gain, shift, epsilon)
    queries, values = normed @ query_key + query_key_bias, normed @ value_output  # [H, S, d]
    logits = (normed @ queries.mT).take(tokens, 2) + rows.log_counts.T.take(rows.sequences[chosen], 1)
    attention = np.exp(logits - logits.max(1, keepdims=True))  # [H, S, N], keys by queries
    attention /= attention.sum(1, keepdims=True)
    output = attention.reshape(-1, len(tokens)).T @ values.reshape(-1, len(gain))
    kernels.add_residual(output, bias, table.take(tokens, 0))

    def pullback(d_output: Floats) -> tuple[Floats, Sequence[Floats]]:
        one_hot = np.eye(len(table), dtype=table.dtype).take(tokens, 0)  # [N, S]
        d_values, d_attention = attention @ d_output, values @ d_output.T
        d_attention -= (attention * d_attention).sum(1, keepdims=True)
        d_logits = (attention * d_attention) @ one_hot  # [H, S, S]
        d_queries = d_logits.mT @ normed
        d_normed = (d_logits @ queries + d_queries @ query_key.mT + d_values @ value_output.mT).sum(0)
        d_table = one_hot.T @ d_output
        d_bias = d_table.sum(0)
        d_gain, d_shift = kernels.layer_norm_backward(d_normed, standard, scales, gain, d_table)
        d_query_key_bias = d_queries.sum(1, keepdims=True)
        return d_table, (d_gain, d_shift, normed.T @ d_queries, d_query_key_bias, normed.T @ d_values, d_bias)

    return output, pullback


def _attention(
    x: Floats, weights: Sequence[Floats], epsilon: float, rows: Rows, mask_only: bool
) -> tuple[Floats, Pullback]:
    gain, shift, query_key, query_key_bias, value_output, bias = weights
    chosen, query_starts = rows.queries(mask_only)
    log_counts = rows.log_counts[rows.sequences, rows.tokens]
    normed, standard, scales = kernels.layer_norm(x, gain, shift, epsilon)
    asking = normed[chosen]
    queries = asking @ query_key  # [H, N, d]
    heads = [
        kernels.attend(head, head_bias[0], query_starts, normed, rows.starts, log_counts)
        for head, head_bias in zip(queries, query_key_bias, strict=True)
    ]
    output = heads[0][0] @ value_output[0]
    for (mixed, _), projection in zip(heads[1:], value_output[1:], strict=True):
        output += mixed @ projection
    kernels.add_residual(output, bias, x[chosen])

    def pullback(d_output: Floats) -> tuple[Floats, Sequence[Floats]]:
        d_normed = np.zeros_like(x)
        d_query_key, d_query_key_bias, d_value_output = map(np.empty_like, weights[2:5])
        for head, (mixed, attention) in enumerate(heads):
            d_value_output[head], d_mixed = mixed.T @ d_output, d_output @ value_output[head].T
            d_queries = kernels.attend_backward(
                d_mixed, attention, queries[head], query_starts, normed, rows.starts, d_normed
            )
            d_query_key[head], d_query_key_bias[head] = asking.T @ d_queries, kernels.column_sums(d_queries)
            d_normed[chosen] += d_queries @ query_key[head].T
        d_bias, d_x = kernels.column_sums(d_output), d_output
        if mask_only:
            d_x = np.zeros_like(x)
            d_x[chosen] = d_output
        d_gain, d_shift = kernels.layer_norm_backward(d_normed, standard, scales, gain, d_x)
        return d_x, (d_gain, d_shift, d_query_key, d_query_key_bias, d_value_output, d_bias)

    return output, pullback


class _MaskStates(torch.autograd.Function):
    """The first `split` of the weights are the attention's."""

    @staticmethod
    @np.errstate(all="ignore")  # as in torch, log 0 and overflow show only in the result
    def forward(ctx: Any, table: Tensor, counts: Tensor, epsilon: float, split: int, *weights: Tensor) -> Tensor:
        x, rows, depth = table.numpy(), _pack(counts.numpy()), len(weights[0])
        ctx.save_for_backward(*weights)
        ctx.tape = []
        for block, layer in enumerate(zip(*(stack.contiguous().numpy() for stack in weights), strict=True)):
            if split:
                attention = _attention if block else _first_attention
                x, pullback = attention(x, layer[:split], epsilon, rows, mask_only=block == depth - 1)
                ctx.tape.append((pullback, block, slice(None, split)))
            x, pullback = _feed_forward(x, layer[split:], epsilon)
            ctx.tape.append((pullback, block, slice(split, None)))
        return torch.from_numpy(x)

    @staticmethod
    @once_differentiable
    @np.errstate(all="ignore")
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        d_x = gradient.numpy().copy()
        d_stacks = [np.empty(stack.shape, d_x.dtype) for stack in ctx.saved_tensors]
        for pullback, block, owned in reversed(ctx.tape):
            d_x, d_weights = pullback(d_x)
            for d_stack, d_weight in zip(d_stacks[owned], d_weights, strict=True):
                d_stack[block] = d_weight
        return torch.from_numpy(d_x), None, None, None, *map(torch.from_numpy, d_stacks)


def handles(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype in (torch.float32, torch.float64)


def mask_states(
    table: Tensor, counts: Tensor, attention: Sequence[Tensor], feed_forward: Sequence[Tensor], epsilon: float
) -> Tensor:
    """The mask's last state in each sequence, [B, d], from the tokens' first states and `counts` [B, S].

    The weights are those of all blocks, each [L, ...]. Without `attention`, the mask is the only token.
    """
    return _MaskStates.apply(table, counts, epsilon, len(attention), *attention, *feed_forward)
