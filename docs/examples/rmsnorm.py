"""A kernel for gate.py: the RMS norm of a batch of tokens."""

import torch


def inputs() -> tuple[torch.Tensor, torch.Tensor]:
    tokens = torch.randn(16384, 4096, dtype=torch.bfloat16, device="cuda")
    return tokens, torch.randn_like(tokens[0])


def kernel(tokens: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return tokens * torch.rsqrt(tokens.square().mean(-1, keepdim=True) + 1e-6) * weight
