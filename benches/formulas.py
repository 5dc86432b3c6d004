"""Times whole formulas on the Python peers, as peers.py times single calls. formulas.rs has ours.

    python3 formulas.py PEER [CASE_GLOB ...]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from importlib import import_module
from typing import Any

from cases import Shape
from peers import PEERS, report


@dataclass(frozen=True)
class Indices:
    shape: Shape
    below: int


@dataclass(frozen=True)
class Formula:
    name: str
    dtype: str
    inputs: list[Shape | Indices]
    compute: Callable[..., Any]


def open_peer(peer: str) -> Any:
    """The peer's namespace, with the names that it spells otherwise than NumPy."""
    x = PEERS[peer]()
    n = x.numpy = import_module({"cupy": "cupy", "jax": "jax.numpy"}.get(peer, "torch"))
    if peer.startswith("torch"):
        x.cast, x.sort, x.min = lambda a, dtype: a.to(dtype), lambda a: n.sort(a).values, n.amin
        x.arange, x.take_along = lambda count: n.arange(count, device="cuda", dtype=n.int32), n.take_along_dim
        x.pad = lambda a: n.nn.functional.pad(a, (1, 1, 1, 1))
    else:
        x.cast, x.sort, x.min = lambda a, dtype: a.astype(dtype), n.sort, n.min
        x.arange, x.take_along = lambda count: n.arange(count, dtype=n.int32), n.take_along_axis
        x.pad = lambda a: n.pad(a, 1)
    x.f32 = lambda a: x.cast(a, n.float32)
    return x


def standardize(x: Any, a: Any, axes: tuple[int, ...] = (0,)) -> Any:
    kept = [1 if axis in axes else length for axis, length in enumerate(a.shape)]
    return (a - a.mean(axes).reshape(kept)) / x.sqrt(x.var(a, axes)).reshape(kept)


def logsumexp(x: Any, a: Any) -> Any:
    top = x.max(a, 1)
    return x.numpy.log(x.numpy.exp(a - top[:, None]).sum(1)) + top


def gravity(_: Any, p: Any, q: Any, m: Any) -> Any:
    dx, dy = p - p[:, None], q - q[:, None]
    weight = m / (dx * dx + dy * dy + 0.01) ** 1.5
    return (dx * weight).sum(1), (dy * weight).sum(1)


def squared_distances(a: Any, b: Any) -> Any:
    return ((a[:, None] - b[None]) ** 2).sum(2)


def laplacian(x: Any, u: Any) -> Any:
    roll = x.numpy.roll
    return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - u * 4


def padded_blur(x: Any, u: Any) -> Any:
    p = x.pad(u)
    return (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]) * 0.25


def edges(x: Any, u: Any) -> Any:
    level = x.numpy.log(u)
    return x.sqrt((level[1:, :-1] - level[:-1, :-1]) ** 2 + (level[:-1, 1:] - level[:-1, :-1]) ** 2)


def interpolation(x: Any, a: Any, table: Any) -> Any:
    place = (a - 0.5) * 999
    below, share = x.cast(x.numpy.floor(place), x.numpy.int64), place - x.numpy.floor(place)
    return table[below] * (1 - share) + table[below + 1] * share


def residual_norm(x: Any, a: Any, b: Any, gain: Any, bias: Any) -> Any:
    return x.layer_norm(a + b, gain, bias, 1e-5) if hasattr(x, "layer_norm") else standardize(x, a + b, (1,)) * gain + bias


def bodies(x: Any, p: Any) -> Any:
    apart = p - p[:, None]
    squared = (apart * apart).sum(2)[..., None] + 0.01
    return (apart / (squared * x.sqrt(squared))).sum(1)


FORMULAS = [
    Formula("one.add_mid", "f32", [(1000, 777), (1000, 777)], lambda x, a, b: a + b),
    Formula("one.image", "u8", [(96, 299, 299, 3), (3,)], lambda x, a, m: x.dense(x.permute((x.f32(a) - x.f32(m)) / 58, (0, 3, 1, 2)))),
    Formula("one.sum_mid", "f32", [(1000, 1000)], lambda x, a: a.sum()),
    Formula("one.sort", "f32", [(20_000_000,)], lambda x, a: x.sort(a)),
    Formula("product.decode", "bf16", [(4, 4096), (11008, 4096)], lambda x, a, b: a @ b.T),
    Formula("formula.rms_norm", "f32", [(24000, 2560), (2560,)], lambda x, a, g: a / x.sqrt((a * a).mean(1)[:, None] + 1e-6) * g),
    Formula("formula.standardize", "f32", [(900_000, 70)], standardize),
    Formula("formula.logsumexp", "f32", [(50000, 1000)], logsumexp),
    Formula("formula.masked_softmax", "f32", [(48, 1000, 1000), (1000, 1000)], lambda x, a, m: x.softmax(x.numpy.where(m > 0.7, a * 0.125, -1e9), 2)),
    Formula("formula.nearest", "f32", [(400_000, 32), (300, 32)], lambda x, a, c: x.argmax(2 * (a @ c.T) - (c * c).sum(1), 1)),
    Formula("formula.nearest_direct", "f32", [(300_000, 3), (500, 3)], lambda x, a, c: squared_distances(a, c).argmin(1)),
    Formula("formula.gravity", "f32", [(12000,), (12000,), (12000,)], gravity),
    Formula("formula.dense_layer", "bf16", [(16384, 768), (768, 3072), (3072,)], lambda x, a, w, b: (a @ w + b).clip(0, None)),
    Formula("formula.attention", "bf16", [(96, 1024, 64)] * 3, lambda x, q, k, v: x.softmax(q @ k.swapaxes(1, 2) * 0.125, 2) @ v),
    Formula("formula.small_standardize", "f32", [(256, 30)], standardize),
    Formula("more.laplacian", "f32", [(6000, 7000)], laplacian),
    Formula("more.small_laplacian", "f32", [(300, 200)], laplacian),
    Formula("more.padded_blur", "f32", [(5000, 9000)], padded_blur),
    Formula("more.edges", "f32", [(7000, 6500)], edges),
    Formula("more.rotary", "f32", [(80, 4096, 128), (4096, 128), (4096, 128)], lambda x, a, cos, sin: a * cos + x.numpy.concatenate([-a[..., 64:], a[..., :64]], 2) * sin),
    Formula("more.swiglu", "bf16", [(16000, 5632)], lambda x, a: a[:, :2816] * x.sigmoid(a[:, :2816]) * a[:, 2816:]),
    Formula("more.pooling", "f32", [(64, 64, 112, 112)], lambda x, a: x.max(a.clip(0, None).reshape(-1, 56, 2, 56, 2), (2, 4))),
    Formula("more.power", "c32", [(6000, 5000)], lambda x, z: x.numpy.log(z.real**2 + z.imag**2)),
    Formula("more.largest_magnitude", "c32", [(9000, 5000)], lambda x, z: abs(z).max()),
    Formula("more.row_function", "f32", [(12000, 5000), (5000,)], lambda x, a, v: a * x.numpy.tanh(x.numpy.sin(v))),
    Formula("more.device_scalars", "f32", [(12000, 5000), (), ()], lambda x, a, centre, spread: (((a - centre) * spread) ** 2).sum()),
    Formula("more.chirp", "f32", [(40_000_000,)], lambda x, a: a * x.numpy.sin((x.f32(x.arange(len(a))) * 1e-7) ** 2)),
    Formula("more.embedding", "bf16", [(50000, 1024), (2048, 1024), Indices((24 * 2048,), 50000)], lambda x, table, places, ids: table[ids].reshape(-1, 2048, 1024) + places),
    Formula("more.interpolation", "f32", [(30_000_000,), (1001,)], interpolation),
    Formula("more.cross_entropy", "f32", [(16000, 3000), Indices((16000, 1), 3000)], lambda x, a, labels: (logsumexp(x, a) - x.take_along(a, labels, 1)[:, 0]).mean()),
    Formula("more.vocabulary", "f32", [(1024, 50257)], logsumexp),
    Formula("more.causal_softmax", "f32", [(24, 1500, 1500)], lambda x, a: x.softmax(x.numpy.where(x.arange(1500) <= x.arange(1500)[:, None], a, -1e9), 2)),
    Formula("more.residual_norm", "bf16", [(40000, 1536), (40000, 1536), (1536,), (1536,)], residual_norm),
    Formula("more.group_norm", "f32", [(64, 32, 8, 56, 56)], lambda x, a: standardize(x, a, (2, 3, 4))),
    Formula("more.batch_norm", "f32", [(128, 96, 56, 56)], lambda x, a: standardize(x, a, (0, 2, 3))),
    Formula("more.min_max", "f32", [(600_000, 100)], lambda x, a: (a - x.min(a, 0)) / (x.max(a, 0) - x.min(a, 0))),
    Formula("more.cosine", "f32", [(200_000, 300), (200_000, 300)], lambda x, a, b: (a * b).sum(1) / x.sqrt((a * a).sum(1) * (b * b).sum(1))),
    Formula("more.slope", "f32", [(50_000_000,), (50_000_000,)], lambda x, a, b: (a * b).sum() / (a * a).sum()),
    Formula("more.density", "f32", [(20000,), (30000,)], lambda x, a, b: x.numpy.exp((a[:, None] - b) ** 2 * -50).mean(1)),
    Formula("more.bodies", "f32", [(8000, 3)], bodies),
    Formula("more.chamfer", "f32", [(20000, 3), (15000, 3)], lambda x, a, b: x.min(squared_distances(a, b), 1).mean()),
    Formula("more.distances", "f32", [(6000, 8), (7000, 8)], lambda x, a, b: x.sqrt(squared_distances(a, b))),
    Formula("more.residual_layer", "bf16", [(12000, 1024), (1024, 1024), (1024,)], lambda x, a, w, b: a @ w + b + a),
    Formula("more.scaled_product", "f32", [(9000, 7000), (7000,)], lambda x, a, v: (1.5 * a) @ v),
]  # fmt: skip


def prepare(x: Any, formula: Formula) -> Callable[[], Any]:
    def make(shape: Shape | Indices) -> Any:
        if isinstance(shape, Indices):
            return x.cast((x.make(shape.shape, "f32") - 0.5) * (shape.below - 1), x.numpy.int64)
        return x.make(shape, formula.dtype)

    inputs = [make(shape) for shape in formula.inputs]
    function = x.prepare(lambda *arrays: formula.compute(x, *arrays))
    return lambda: function(*inputs)


def main(peer: str, globs: list[str]) -> None:
    x = open_peer(peer)
    for formula in FORMULAS:
        if any(fnmatch(formula.name, glob) for glob in globs or "*"):
            report(peer, formula.name, partial(prepare, x, formula), x.wait)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
