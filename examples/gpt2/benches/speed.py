"""PyTorch's side of speed.rs. Each line is the best of its fused attention kernels, with the decoding step in a CUDA graph.

That graph has its length fixed, so it needs no mask and could not serve a second step: a bound on any that could.
With --compile, torch.compile fuses the rest, which takes minutes.
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

LAYERS, HEADS, WIDTH, POSITIONS, VOCABULARY = 12, 12, 768, 1024, 50257
PREFILL, CONTEXT, DECODING_STEPS, ROUNDS = [8, 1024], 512, 20, 5
DEVICE = "cuda"
TYPES = {"bf16": torch.bfloat16, "f32": torch.float32}
KERNELS = {
    "bf16": [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION],
    "f32": [SDPBackend.EFFICIENT_ATTENTION],
}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before_attention, self.before_hidden = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.to_heads, self.from_heads = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.to_hidden, self.from_hidden = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def attend(self, x: Tensor, cache: Tensor, start: int) -> Tensor:
        batch, count, _ = x.shape
        parts = self.to_heads(self.before_attention(x)).view(batch, count, 3, HEADS, -1)
        cache[:, start : start + count] = parts[:, :, 1:]
        keys, values = cache[:, : start + count].permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(parts[:, :, 0].transpose(1, 2), keys, values, is_causal=start == 0)
        return x + self.from_heads(mixed.transpose(1, 2).reshape(batch, count, WIDTH))

    def forward(self, x: Tensor, cache: Tensor, start: int) -> Tensor:
        x = self.attend(x, cache, start)
        return x + self.from_hidden(functional.gelu(self.to_hidden(self.before_hidden(x)), approximate="tanh"))


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.of_tokens, self.of_positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.blocks, self.last_norm = nn.ModuleList(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH)
        for matrix in (parameter for parameter in self.parameters() if parameter.dim() == 2):
            nn.init.normal_(matrix, std=0.02)

    def forward(self, tokens: Tensor, caches: list[Tensor], start: int) -> Tensor:
        """Either a whole prompt from the start, or one token."""
        x = self.of_tokens(tokens) + self.of_positions.weight[start : start + tokens.shape[1]]
        for block, cache in zip(self.blocks, caches, strict=True):
            x = block(x, cache, start)
        return functional.linear(self.last_norm(x[:, -1]), self.of_tokens.weight)


def microseconds(calls: int, call: Callable[[], Any]) -> float:
    def one_round() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6 / calls

    one_round()
    return statistics.median(one_round() for _ in range(ROUNDS))


def new_caches(batch: int, name: str) -> list[Tensor]:
    return [torch.randn(batch, POSITIONS, 2, HEADS, WIDTH // HEADS, dtype=TYPES[name], device=DEVICE) for _ in range(LAYERS)]


def prefill(model: Any, name: str) -> tuple[float, str]:
    tokens, caches = torch.randint(VOCABULARY, PREFILL, device=DEVICE), new_caches(PREFILL[0], name)
    model(tokens, caches, 0)
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    return microseconds(4, lambda: model(tokens, caches, 0)), f"{(torch.cuda.max_memory_allocated() - held) >> 20} MiB\t"


def decode(model: Any, name: str, batch: int) -> tuple[float, str]:
    newest, caches = torch.randint(VOCABULARY, (batch, 1), device=DEVICE), new_caches(batch, name)

    def step() -> None:
        newest.copy_(model(newest, caches, CONTEXT - 1).argmax(1, keepdim=True))

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return microseconds(DECODING_STEPS, graph.replay), ""


def attention(name: str) -> tuple[float, str]:
    queries, keys, values = torch.randn(*PREFILL, 3, HEADS, WIDTH // HEADS, dtype=TYPES[name], device=DEVICE).permute(2, 0, 3, 1, 4)
    return microseconds(20, lambda: functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)), ""


def report(label: str, name: str, measure: Callable[[], tuple[float, str]]) -> None:
    results = []
    for kernel in KERNELS[name]:
        torch.compiler.reset()
        try:
            with sdpa_kernel(kernel), warnings.catch_warnings(action="ignore"):
                results.append((*measure(), kernel.name))
        except RuntimeError as error:
            print(f"{label}: {kernel.name} failed: {str(error).splitlines()[0]}", file=sys.stderr)
    best, memory, kernel_name = min(results)
    print(f"{label}\t{best:.0f} µs\t{memory}{kernel_name}", flush=True)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    for name, dtype in TYPES.items():
        with torch.device(DEVICE):
            eager = Model().to(dtype)
        model = torch.compile(eager, dynamic=False) if "--compile" in sys.argv else eager
        report(f"prefill {name} {PREFILL}", name, partial(prefill, model, name))
        for batch in [1, 4, 16]:
            report(f"decode {name} batch {batch}", name, partial(decode, model, name, batch))
        report(f"attention {name} {PREFILL}", name, partial(attention, name))


if __name__ == "__main__":
    main()
