"""Times the sweep's cases that have no floor in PyTorch, and prints both times, the worst ratio last.

python3 sweep_torch.py SWEEP.tsv
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peers import microseconds

TYPES = {"f16": "half", "bf16": "bfloat16", "f32": "float", "f64": "double", "i32": "int32", "i64": "int64", "u8": "uint8"}

# Each gets the operation's number, which is an axis or a step, and the operands.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "sort": lambda axis, a: torch.sort(a, dim=axis, stable=True),
    "argsort": lambda axis, a: torch.argsort(a, dim=axis, stable=True),
    "take": lambda axis, a, indices: torch.index_select(a, axis, indices),
    "correlate": lambda step, a, b: torch.nn.functional.conv2d(a[None, None], b[None, None], stride=step),
    "matmul": lambda _, a, b: a @ b,
}


def operand(text: str, limit: int) -> Any:
    name, shape = text.rstrip("]").split("[")
    dtype, unit = getattr(torch, TYPES[name]), torch.rand([int(n) for n in shape.split(",")], device="cuda")
    return (unit + 0.5 if dtype.is_floating_point else unit * limit * 0.999).to(dtype)


def main(path: str) -> None:
    torch.backends.cudnn.allow_tf32 = False
    rows = []
    for case, description, ours, floor, _ in (line.split("\t") for line in Path(path).read_text().splitlines()):
        if floor == "-":
            name, _, digits = case.partition(":")
            number, (first, *others) = int(digits or 0), description.split()
            inputs = [operand(first, 5)]
            inputs += [operand(text, inputs[0].shape[number] if name == "take" else 5) for text in others]
            theirs = microseconds(partial(OPERATIONS[name], number, *inputs), lambda _: torch.cuda.synchronize())
            rows.append((float(ours) / theirs, f"{case}\t{description}\t{ours}\t{theirs:.2f}"))
    for ratio, row in sorted(rows):
        print(f"{row}\t{ratio:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
