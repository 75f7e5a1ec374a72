"""The paper's networks in plain PyTorch, one row a position: the tests' and the benchmark's reference."""

import torch
from torch import nn
from torch.nn import functional


class PlainBlock(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.attention_norm = nn.LayerNorm(width) if heads else None
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True) if heads else None
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        if self.attention is not None:
            normed = self.attention_norm(x)
            # Asking for no weights lets PyTorch use its fused attention kernel.
            x = x + self.attention(normed, normed, normed, need_weights=False)[0]
        return x + self.mlp(x)


class PlainNetwork(nn.Module):
    def __init__(self, symbols, width, depth, heads):
        super().__init__()
        self.embedding = nn.Linear(symbols, width, bias=False)
        self.blocks = nn.Sequential(*(PlainBlock(width, heads) for _ in range(depth)))
        self.final_norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, symbols)

    def loss(self, truth, masked):
        inputs = functional.one_hot(truth, self.embedding.in_features) * ~masked[..., None]
        last = self.blocks(self.embedding(inputs.to(self.head.weight)))
        logits = self.head(self.final_norm(last[masked]))
        return functional.cross_entropy(logits, truth[masked], reduction="sum") / max(len(logits), 1)

    def as_counted(self, read=torch.Tensor.detach):
        """What `read` takes from each parameter, under the names and in the shapes of `nets.Network`."""
        layers = []
        for block in self.blocks:
            norm, up, _, down = block.mlp
            layer = {
                "feed_forward.gain": read(norm.weight),
                "feed_forward.shift": read(norm.bias),
                "feed_forward.up": read(up.weight).T,
                "feed_forward.up_bias": read(up.bias),
                "feed_forward.down": read(down.weight).T,
                "feed_forward.down_bias": read(down.bias),
            }
            if (attention := block.attention) is not None:
                heads = attention.num_heads
                query, key, value = (part.T.chunk(heads, 1) for part in read(attention.in_proj_weight).chunk(3))
                query_bias, _, value_bias = read(attention.in_proj_bias).chunk(3)
                layer |= {
                    "attention.gain": read(block.attention_norm.weight),
                    "attention.shift": read(block.attention_norm.bias),
                    "attention.query": torch.stack(query),
                    "attention.query_bias": query_bias.view(heads, 1, -1),
                    "attention.key": torch.stack(key).mT,
                    "attention.value": torch.stack(value),
                    "attention.value_bias": value_bias.view(heads, 1, -1),
                    "attention.output": torch.stack(read(attention.out_proj.weight).T.chunk(heads)),
                    "attention.output_bias": read(attention.out_proj.bias),
                }
            layers.append(layer)
        outer = {name: read(weight) for name, weight in self.named_parameters() if not name.startswith("blocks")}
        return outer | {name: torch.stack([layer[name] for layer in layers]) for name in layers[0]}
