"""Times cuSOLVER's f32 Cholesky factor in place, with no copy and no check, on the matrices of special_products.rs."""

import cupy as c
from cupy_backends.cuda.libs import cublas, cusolver


def main() -> None:
    handle, status = c.cuda.device.get_cusolver_handle(), c.zeros(1, c.int32)
    for size in 4096, 6144, 10_000, 16384:
        places = c.arange(size, dtype=c.float64)
        a = (100 / (abs(places[:, None] - places) + 100)).astype(c.float32)
        times = []
        for _ in range(5):
            factor, start, end = a.copy(), c.cuda.Event(), c.cuda.Event()
            arguments = handle, cublas.CUBLAS_FILL_MODE_LOWER, size, factor.data.ptr, size
            workspace = c.empty(cusolver.spotrf_bufferSize(*arguments), c.float32)
            start.record()
            cusolver.spotrf(*arguments, workspace.data.ptr, workspace.size, status.data.ptr)
            end.record()
            end.synchronize()
            times.append(1e3 * c.cuda.get_elapsed_time(start, end))
        lower = c.tril(factor.T).astype(c.float64)
        residual = c.linalg.norm(lower @ lower.T - a) / c.linalg.norm(a.astype(c.float64))
        print(f"{size}\t{sorted(times)[2]:.0f}\t{float(residual):.2e}")


if __name__ == "__main__":
    main()
