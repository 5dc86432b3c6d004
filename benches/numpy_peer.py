"""Times the yardstick's cases, scaled down, in NumPy, beside the CPU path's figures.

cargo bench --bench yardstick -- --cpu >cpu.tsv && python3 numpy_peer.py cpu.tsv
"""

import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
from cases import CASES, N, Shape
from peers import microseconds
from scipy.special import expit, softmax

TYPES: dict[str, Any] = {"u8": "u1", "f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "f64": "f8", "c32": "c8"}
RNG = np.random.default_rng(1)
NUMPY = SimpleNamespace(
    sum=np.sum, max=np.max, argmax=np.argmax, var=np.var, softmax=softmax, cumsum=np.cumsum, sigmoid=expit, sqrt=np.sqrt,
    permute=np.transpose, flip=np.flip, dense=np.ascontiguousarray, upload=np.copy, download=np.copy,
    uniform=lambda n: RNG.random(n // 16, np.float32), normal=lambda n: RNG.standard_normal(n // 16, np.float32),
    host=RNG.random(N // 16, np.float32),
)  # fmt: skip


def scaled_down(shape: Shape) -> list[int]:
    """As in yardstick.rs: to a sixteenth."""
    if len(shape) == 4:
        return [shape[0] // 16, *shape[1:]]
    return [n // 16 if n >= 1 << 16 else n // 4 if n >= 2048 else n for n in shape]


def main(path: str) -> None:
    ours = {name: float(time) for _, name, time in (line.split("\t") for line in Path(path).read_text().splitlines())}
    ratios = {}
    for case in (case for case in CASES if case.name in ours):
        units = [RNG.random(scaled_down(shape), np.float32) for shape in case.inputs]
        inputs = [(unit * 100 if case.dtype == "u8" else unit + 0.5).astype(TYPES[case.dtype]) for unit in units]
        theirs = microseconds(partial(case.formula, NUMPY, *inputs), lambda _: None)
        ratios[case.name] = theirs / ours[case.name]
        print(f"{case.name:26}{ours[case.name]:12.1f}{theirs:12.1f}{ratios[case.name]:8.2f}")
    worst = min(ratios, key=ratios.__getitem__)
    print(f"{geometric_mean(ratios.values()):.2f}x NumPy in geometric mean; at worst {ratios[worst]:.2f}x, on {worst}")


if __name__ == "__main__":
    main(sys.argv[1])
