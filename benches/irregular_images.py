"""Times filters and resampling on PyTorch and CuPy. irregular/images.rs has ours.

    python3 irregular_images.py PEER [CASE_GLOB ...]      PEER: torch, cupy
"""

import sys
from collections.abc import Iterator
from typing import Any

import cupy as c
import irregular
import torch as t
from cupyx.scipy import ndimage, signal
from irregular import SIDE, Case, N, Way, given, then, uniform
from torch.nn.functional import conv1d, conv2d, interpolate, max_pool2d


def as_bytes(x: Any) -> Any:
    return (x * 256).to(t.uint8)


def torch_correlation(x: Any, weights: Any) -> Any:
    return (conv1d if x.ndim == 1 else conv2d)(x[None, None], weights[None, None], padding="same")


def torch_gaussian(sigma: int) -> Way:
    radius = 4 * sigma
    weights = (-0.5 * (t.arange(-radius, radius + 1, device="cuda") / sigma) ** 2).softmax(0).view(1, 1, 1, -1)
    return lambda x: conv2d(conv2d(x[None, None], weights, padding=(0, radius)), weights.mT, padding=(radius, 0))


def filters() -> Iterator[Case]:
    for taps in 15, 127:
        yield Case(f"FIR 64M f32, {taps} taps", [uniform(N), uniform(taps)], {
            "torch": torch_correlation,
            "cupy(ndimage)": given(ndimage.correlate1d, mode="constant"),
            "cupy(oa)": given(signal.oaconvolve, mode="same"),
        })  # fmt: skip
    correlations = {"torch": torch_correlation, "cupy": given(ndimage.correlate, mode="constant")}
    yield Case("FIR 8192^2 f32 along axis 0, 31 taps", [uniform(SIDE, SIDE), uniform(31, 1)], correlations)
    yield Case("correlate 4095^2 f32 with 7x7", [uniform(4095, 4095), uniform(7, 7)], correlations)

    square, blur = uniform(SIDE, SIDE), ndimage.gaussian_filter
    for sigma in 1, 4:
        ways = {"torch": torch_gaussian(sigma), "cupy": given(blur, sigma=sigma, mode="constant")}
        yield Case(f"Gaussian filter 8192^2 f32, sigma {sigma}", [square], ways)
    yield Case("Gaussian filter 256^2 f32, sigma 1", [uniform(256, 256)], {"torch": torch_gaussian(1), "cupy": given(blur, sigma=1)})
    yield Case("Gaussian filter 256^3 f32, sigma 2", [uniform(256, 256, 256)], {"cupy": given(blur, sigma=2)})
    colours = then(uniform(2160, 3840, 3), as_bytes)
    yield Case("Gaussian filter (2160, 3840, 3) u8, sigma 2", [colours], {"cupy": given(blur, sigma=(2, 2, 0))})

    for name, image in ("float32", square), ("uint8", then(square, as_bytes)):
        ways = {"cupy(ndimage)": given(ndimage.median_filter, size=3, mode="constant"), "cupy(signal)": signal.medfilt2d}
        yield Case(f"median filter 3x3 8192^2 {name}", [image], ways)
    frame = then(uniform(1080, 1920), as_bytes)
    yield Case("median filter 5x5 (1080, 1920) u8", [frame], {"cupy": given(ndimage.median_filter, size=5, mode="nearest")})
    yield Case("maximum filter 15x15 4096^2 f32", [uniform(4096, 4096)], {
        "torch": lambda x: max_pool2d(max_pool2d(x[None], (1, 15), 1, (0, 7)), (15, 1), 1, (7, 0)),
        "cupy": given(ndimage.maximum_filter, size=15, mode="nearest"),
    })  # fmt: skip


def zoom(x: Any, size: tuple[int, int], order: int) -> Any:
    x = x.squeeze()
    factors = (1,) * (x.ndim - 2) + (size[0] / x.shape[-2], size[1] / x.shape[-1])
    return ndimage.zoom(x, factors, order=order, mode="nearest", grid_mode=True)


def resamplings() -> Iterator[Case]:
    for shape, size, mode, smooths in (
        ((1, 1, 4096, 4096), (SIDE, SIDE), "bilinear", False),
        ((32, 3, 1080, 1920), (720, 1280), "bilinear", False),
        ((32, 3, 1080, 1920), (224, 224), "bilinear", True),
        ((4096, 3, 32, 32), (64, 64), "bilinear", False),
        ((32, 3, 540, 960), (1080, 1920), "nearest", False),
    ):
        ways = {"torch": given(interpolate, size=size, mode=mode, antialias=smooths)}
        if not smooths:
            ways["cupy"] = given(zoom, size=size, order=int(mode == "bilinear"))
        yield Case(f"resize {shape} f32 to {size}, {mode}" + ", antialiased" * smooths, [uniform(*shape)], ways)
    turn = given(ndimage.affine_transform, matrix=c.array([[0.8, 0.6], [-0.6, 0.8]]), order=1, mode="grid-constant")
    yield Case("affine transform 4096^2 f32, order 1", [uniform(4096, 4096)], {"cupy": turn})
    poly = given(signal.resample_poly, up=160, down=147, axis=1)
    yield Case("resample_poly (16, 1048576) f32, 160/147", [uniform(16, 2**20)], {"cupy": poly})


if __name__ == "__main__":
    irregular.KINDS[:] = [filters, resamplings]
    irregular.main(sys.argv[1], sys.argv[2:])
