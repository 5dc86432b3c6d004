"""Reads what libraries.rs prints, and adds PyTorch's and CuPy's microseconds and our gain over the better one."""

import sys
from collections.abc import Callable
from typing import Any

import cupy
import torch
from peers import microseconds
from torch.nn import functional, grad

Calls = dict[str, Callable[[], Any]]
TYPES = {"f16": torch.float16, "f32": torch.float32, "f64": torch.float64, "c32": torch.complex64}


def operand(name: str, dtype: Any, shape: list[int], is_first: bool) -> Any:
    """As `operands` in tests/suite/libraries/operation.rs."""
    values = torch.rand(shape, dtype=dtype, device="cuda") * 2 - (1 + 1j if dtype.is_complex else 1)
    if is_first and name in ("solve", "inverse", "det", "cholesky", "eigh"):
        values = values * (0.3 / shape[-1] ** 0.5) + torch.eye(shape[-1], device="cuda").flip(0)
        return values @ values.mH if name in ("cholesky", "eigh") else values
    return values


def numpy_calls(x: Any, n: list[int], a: Any, b: Any) -> Calls:
    return {
        "fft": lambda: x.fft.fftn(a, None, n),
        "ifft": lambda: x.fft.ifftn(a, None, n),
        "rfft": lambda: x.fft.rfftn(a, None, n),
        "irfft": lambda: x.fft.irfftn(a, None, n[1:]),
        "solve": lambda: x.linalg.solve(a, b),
        "inverse": lambda: x.linalg.inv(a),
        "det": lambda: x.linalg.det(a),
        "cholesky": lambda: x.linalg.cholesky(a),
        "qr": lambda: x.linalg.qr(a),
        "least_squares": lambda: x.linalg.lstsq(a, b),
        "svd": lambda: x.linalg.svd(a, full_matrices=False),
        "eigh": lambda: x.linalg.eigh(a),
    }


def layer_calls(name: str, n: list[int], a: Any, b: Any) -> Calls:
    how, aten = (n[:2], n[2:4], n[4:6]), torch.ops.aten
    if name == "avg_pool2d_grad":
        b = a.new_empty([*a.shape[:2], *n[6:]])
    return {
        "conv2d": lambda: functional.conv2d(a, b, None, *how, n[6]),
        "conv2d_input_grad": lambda: grad.conv2d_input([len(a), b.shape[1] * n[6], *n[7:]], b, a, *how, n[6]),
        "conv2d_weight_grad": lambda: grad.conv2d_weight(b, [a.shape[1], b.shape[1] // n[6], *n[7:]], a, *how, n[6]),
        "max_pool2d": lambda: functional.max_pool2d(a, *how),
        # From the input, as ours is: the indices are found again.
        "max_pool2d_grad": lambda: aten.max_pool2d_with_indices_backward(a, b, *how, 1, False, aten.max_pool2d_with_indices(b, *how)[1]),
        "avg_pool2d": lambda: functional.avg_pool2d(a, *how),
        "avg_pool2d_grad": lambda: aten.avg_pool2d_backward(a, b, *how, False, True, None),
    }


def main() -> None:
    torch.backends.cudnn.allow_tf32 = False
    print("size", "call", "type", "shapes", "cuarray", "torch", "cupy", "gain", sep="\t")
    for line in sys.stdin.readlines():
        size, call, dtype, *shapes, ours = line.split()
        name, _, numbers = call.partition(":")
        n = [int(number) for number in numbers.split(",") if number]
        arrays = [operand(name, TYPES[dtype], list(map(int, shape.split(","))), i == 0) for i, shape in enumerate(shapes)]
        a, b = arrays[0], arrays[-1]
        peers = [numpy_calls(torch, n, a, b) | layer_calls(name, n, a, b), numpy_calls(cupy, n, cupy.from_dlpack(a), cupy.from_dlpack(b))]
        times = [microseconds(calls[name], lambda _: torch.cuda.synchronize()) if name in calls else float("inf") for calls in peers]
        figures = [f"{time:.1f}" for time in times] + [f"{min(times) / float(ours):.2f}"]
        print(size, call, dtype, " ".join(shapes), ours, *figures, sep="\t", flush=True)


if __name__ == "__main__":
    main()
