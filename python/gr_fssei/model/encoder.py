"""The dual-branch CNN and light Transformer.

Tensors are (batch, time, channel), and convolutions are matrix products: on a CPU that is several
times as fast as `Conv1d` at these sizes.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gr_fssei.model.bundle import STRIDE, Architecture

_MAX_POSITIONS = 64


class LinearAttentionLayer(nn.Module):
    """A Transformer layer whose cost grows with the length, not with its square."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.key_width = width // 2
        self.before_attention = nn.LayerNorm(width)
        self.query_key = nn.Linear(width, 2 * self.key_width)
        self.value = nn.Linear(width, width)
        self.before_mixing = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 2 * width)
        self.contract = nn.Linear(2 * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.before_attention(tokens)
        features = self.query_key(normed).relu() + 0.01
        query, key = features[:, :, : self.key_width], features[:, :, self.key_width :]
        summary = torch.bmm(key.transpose(1, 2), self.value(normed))
        total = (query * key.sum(1, keepdim=True)).sum(2, keepdim=True)
        tokens = tokens + torch.bmm(query / total, summary)
        return tokens + self.contract(self.expand(self.before_mixing(tokens)).relu())


class Encoder(nn.Module):
    """From z-scored slices, (batch, window, 2), to `z_shared` and `z_spec`."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        stem, branch, width = architecture.stem, architecture.branch, architecture.width
        self.steps = architecture.window // STRIDE
        self.pool = architecture.pool
        self.stem = nn.Linear(2 * STRIDE, stem)
        # Slices are anchored on the sync sequence, so each position may be read in its own way.
        # A long window could not afford that for every step, and has it for every token.
        self.by_step = self.steps <= _MAX_POSITIONS
        positions = self.steps if self.by_step else self.steps // self.pool
        self.position_bias = nn.Parameter(torch.zeros(self.steps if self.by_step else 1, stem))
        self.position_gain = nn.Parameter(1 + 0.5 * torch.randn(positions, 2 * branch))
        # Means over many steps differ little between bursts, and train slowly unless normalised.
        self.centre = (
            nn.Identity() if self.by_step else nn.BatchNorm1d(positions * 2 * branch, affine=False)
        )
        self.shared = nn.Linear(3 * stem, branch)
        self.depthwise = nn.Parameter(
            0.3 * torch.randn(3, stem) + torch.tensor([[0.0], [1.0], [0.0]])
        )
        self.pointwise = nn.Linear(stem, branch)
        self.merge = nn.Linear(2 * branch, width)
        self.transformer = LinearAttentionLayer(width)
        self.shared_head = nn.Linear(width, architecture.embedding)
        self.specific_head = nn.Linear(self.steps // self.pool * width, architecture.embedding)

    def forward(self, slices: Tensor) -> tuple[Tensor, Tensor]:
        if self.by_step:
            pooled = self._tokens(self._branches(slices) * self.position_gain).sum(2)
        else:
            # A few at a time, so that the activations stay in the cache.
            at_once = slices.size(0) if slices.is_cuda else 8
            parts = [self._tokens(self._branches(part)).mean(2) for part in slices.split(at_once)]
            means = torch.cat(parts)
            pooled = self.centre(means.flatten(1)).reshape(means.shape) * self.position_gain
        tokens = self.transformer(self.merge(pooled))
        return self.shared_head(tokens.mean(1)), self.specific_head(tokens.flatten(1))

    def _branches(self, slices: Tensor) -> Tensor:
        now = self.stem(slices.reshape(slices.size(0), self.steps, -1)) + self.position_bias
        padded = functional.pad(now, [0, 0, 1, 1])
        before, after = padded[:, :-2], padded[:, 2:]
        shared = self.shared(torch.cat([before, now, after], 2))
        mixed = (now * self.depthwise[1]).addcmul(before, self.depthwise[0])
        specific = self.pointwise(mixed.addcmul(after, self.depthwise[2]))
        return torch.cat([shared, specific], 2).relu_()

    def _tokens(self, features: Tensor) -> Tensor:
        return features.reshape(features.size(0), self.steps // self.pool, self.pool, -1)
