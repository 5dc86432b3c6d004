"""Times recursive filters, FFT convolution and short-time spectra on PyTorch and CuPy. irregular/signals.rs has ours.

    python3 irregular_signals.py PEER [CASE_GLOB ...]      PEER: torch, cupy
"""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import cupy as c
import irregular
import torch as t
from cupyx.scipy import signal
from irregular import Case, N, Way, given, then, uniform

B, A = [0.0675, 0.1349, 0.0675], [1, -1.143, 0.4128]
LONG_B, LONG_A = [0.004824, 0.019297, 0.028946, 0.019297, 0.004824], [1, -2.369513, 2.313988, -1.054665, 0.187379]


def torchaudio(b: Any, a: Any, x: Any) -> Any:
    return import_module("torchaudio.functional").lfilter(x, a, b, clamp=False)


def filters() -> Iterator[Case]:
    b, a, section, sections = (partial(t.tensor, values, device="cuda") for values in (B, A, [B + A], [B + A] * 4))
    for shape, axis in ((16384, 4096), -1), ((1, N // 4), -1), ((8192, 8192), 0), ((2**20, 50), -1), ((4096,), -1):
        name = f"lfilter biquad {shape} f32" + ", axis 0" * (axis == 0)
        ways: dict[str, Way] = {"cupy": given(signal.lfilter, axis=axis)}
        # It gives a line one thread.
        if axis == -1 and shape[-1] <= 4096:
            ways["torchaudio"] = torchaudio
        yield Case(name, [b, a, uniform(*shape)], ways)
        yield Case(name, [section, uniform(*shape)], {"cupy(sosfilt)": given(signal.sosfilt, axis=axis)})
    long_b, long_a = (partial(t.tensor, values, device="cuda", dtype=t.double) for values in (LONG_B, LONG_A))
    yield Case("lfilter order 4 (64, 500000) f64", [long_b, long_a, then(uniform(64, 500_000), t.Tensor.double)], {"cupy": signal.lfilter})
    yield Case("sosfilt 4 sections (16777216, 2) f32, axis 0", [sections, uniform(N // 4, 2)], {"cupy": given(signal.sosfilt, axis=0)})


def spectra() -> Iterator[Case]:
    cupy = {"cupy(fft)": signal.fftconvolve, "cupy(oa)": signal.oaconvolve}
    for taps in 1025, 4097:
        ways = {"torch": lambda x, h: t.fft.irfft(t.fft.rfft(x, N) * t.fft.rfft(h, N)), **cupy}
        yield Case(f"FFT convolution 64M f32, {taps} taps", [uniform(N - taps + 1), uniform(taps)], ways)
    yield Case("FFT convolution 32M f64, 1025 taps", [then(uniform(length), t.Tensor.double) for length in (N // 2, 1025)], cupy)
    same = {label: given(way, mode="same") for label, way in cupy.items()}
    yield Case("FFT convolution 4096^2 f32, 65x65 taps", [uniform(4096, 4096), uniform(65, 65)], same)
    yield Case("stft magnitude 16M f32, frames of 1024", [uniform(N // 4), partial(t.hann_window, 1024, device="cuda")], {
        "torch": lambda x, window: t.stft(x, 1024, 512, window=window, pad_mode="constant", return_complex=True).abs(),
        "cupy": lambda x, _: c.abs(signal.stft(x, nperseg=1024)[2]),
    })  # fmt: skip
    yield Case("welch 16M f32, frames of 1024", [uniform(N // 4)], {"cupy": given(signal.welch, nperseg=1024)})


if __name__ == "__main__":
    irregular.KINDS[:] = [filters, spectra]
    irregular.main(sys.argv[1], sys.argv[2:])
