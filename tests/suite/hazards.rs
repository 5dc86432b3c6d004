//! The inputs on which GPU array libraries are known to go wrong. Those of streams and graphs are in
//! `streams.rs` and `graphs.rs`, those past 2^32 elements in `large.rs`, and those of building in `.ci/run`.

use cuarray::prelude::*;
use cuarray::{Result, with_element};

use crate::assert_error;
use crate::samples::numbers;

crate::tests! {
    Both: products_of_strided_views, impossible_sizes, empty_arrays, launch_limits, special_values, precision, long_sums_are_pairwise,
        alignment, overlap, unchecked_arguments, foreign_bools;
}

fn counting(stream: &Stream, count: i32) -> Result<CuVector<f32>> {
    CuVector::arange(stream, 0.0, count as f32, 1.0)
}

fn products_of_strided_views(stream: &Stream) -> Result<()> {
    let cube = counting(stream, 24)?.into_reshape([2, 3, 4])?;
    assert_eq!(cube.index(1, 1)?.matmul(CuMatrix::ones(stream, [4, 1])?)?.to_vec()?, [22.0, 70.0]);
    let (a, b) = (
        CuMatrix::from_shape(stream, [2, 3], &numbers::<f32>(1..7))?,
        CuMatrix::from_nested(stream, &[[1.0, 0.0], [1.0, 1.0]])?,
    );
    assert_eq!(a.t().matmul(&b)?.to_vec()?, numbers::<f32>([5, 4, 7, 5, 9, 6]));

    let (x, eye) = (counting(stream, 12)?.into_reshape([3, 4])?, CuMatrix::eye(stream, 2)?);
    let corner = x.slice((1.., step(1.., 2)))?;
    assert_eq!(corner.matmul(&eye)?.to_vec()?, [5.0, 7.0, 9.0, 11.0]);
    let mut into = CuMatrix::full(stream, [3, 3], -1.0)?;
    into.slice_mut((1.., ..2))?.gemm(1.0, corner, &eye, 0.0)?;
    assert_eq!(into.to_vec()?, numbers::<f32>([-1, -1, -1, 5, 7, -1, 9, 11, -1]));

    let [a, b] = [[1, 2, -2, 4], [2, -1, 0, 1]]
        .map(|values| CuMatrix::from_column_major(stream, [2, 2], &numbers::<f32>(values)));
    assert_eq!(a?.matmul(b?)?.t().to_vec()?, [4.0, 0.0, -2.0, 4.0]);
    Ok(())
}

fn impossible_sizes(stream: &Stream) -> Result<()> {
    assert_error!(CuMatrix::<f32>::zeros(stream, [(1 << 62) + 1, 4]), Shape, "too many");
    assert_error!(CuVector::<f32>::zeros(stream, 1 << 62), Shape, "too many");
    assert_error!(CuMatrix::<f32>::zeros(stream, [0, usize::MAX]), Shape);
    assert_error!(CuTensor::<f32>::zeros(stream, vec![1; 17]), Shape, "16");
    let one = CuVector::<f64>::ones(stream, 1)?;
    assert_error!((one.broadcast([1 << 40, 1])? + one.broadcast(1 << 40)?).sum(), Shape);
    assert_error!(one.broadcast(1 << 62)?.to_vec(), Shape);
    assert_eq!(CuTensor::<f32>::ones(stream, [1; 16])?.sum()?.item()?, 1.0);
    Ok(())
}

fn empty_arrays(stream: &Stream) -> Result<()> {
    let mut empty = CuMatrix::<f32>::zeros(stream, [3, 0])?;
    empty.fill(1.0)?;
    Rng::new(1).fill_normal(&mut empty, 0.0, 1.0)?;
    assert!(empty.cast::<i8>().eval()?.to_vec()?.is_empty() && empty.t().to_contiguous()?.shape() == [0, 3]);
    assert_eq!((empty.sum_axis(1)?.to_vec()?, empty.prod()?.item()?, empty.norm()?.item()?), (vec![0.0; 3], 1.0, 0.0));
    assert!(empty.mean()?.item()?.is_nan() && empty.all()?.item()? && !empty.any()?.item()?);
    assert_error!(empty.max_axis(1), Shape, "max", "[3, 0]");
    assert_error!(empty.take(1, CuVector::zeros(stream, 1)?)?.to_vec(), Index);
    assert_eq!((empty.max_axis(0)?.len(), empty.matmul(empty.t())?.to_vec()?), (0, vec![0.0; 9]));
    assert_eq!(counting(stream, 4)?.sum()?.item()?, 6.0);
    Ok(())
}

fn launch_limits(stream: &Stream) -> Result<()> {
    for n in [1025, 8193, 32000] {
        assert_eq!(counting(stream, n)?.flip(0)?.argsort(0)?.to_vec()?, numbers::<i64>((0..n).rev()));
    }
    // More than a grid's second and third dimensions hold.
    let many = CuTensor::<f32>::ones(stream, [70_000, 2, 2])?;
    assert_eq!(many.matmul(&many)?.sum()?.item()?, 560_000.0);
    assert_eq!(many.cast::<i32>().matmul(many.cast::<i32>())?.cumsum(1)?.sum()?.item()?, 840_000);
    Ok(())
}

fn special_values(stream: &Stream) -> Result<()> {
    let holes = CuVector::from_slice(stream, &[2.0, f32::NAN, 9.0, f32::NAN])?;
    assert!(holes.max()?.item()?.is_nan() && holes.min()?.item()?.is_nan());
    assert_eq!((holes.argmax()?.item()?, holes.argmin()?.item()?), (1, 1));
    assert_eq!(format!("{:?}", holes.clip(0.0, 5.0).eval()?.to_vec()?), "[2.0, NaN, 5.0, NaN]");
    for (values, expected) in [(&[-5.0, -2.0, -9.0][..], (-2.0, 1)), (&[f32::NEG_INFINITY; 2], (f32::NEG_INFINITY, 0))]
    {
        let v = CuVector::from_slice(stream, values)?;
        assert_eq!((v.max()?.item()?, v.argmax()?.item()?), expected);
    }
    for size in [1e-30f32, 1e30] {
        assert!((CuVector::from_slice(stream, &[3.0 * size, -4.0 * size])?.norm()?.item()? / size - 5.0).abs() < 1e-5);
    }
    // Long enough for the softmax that takes two passes.
    let mut masked = CuVector::full(stream, 100_000, f32::NEG_INFINITY)?;
    masked.slice_mut(70_000..70_002)?.fill(1e4)?;
    assert_eq!(masked.softmax(0)?.slice(69_999..70_003)?.to_vec()?, [0.0, 0.5, 0.5, 0.0]);
    Ok(())
}

fn precision(stream: &Stream) -> Result<()> {
    fn halves<T: Float>(stream: &Stream) -> Result<[f64; 5]> {
        let ones = CuVector::<T>::ones(stream, 8192)?;
        let through_blas = ones.broadcast([2, 8192])?.matmul(&ones)?.get([1])?;
        Ok([
            ones.sum()?.item()?,
            ones.mean()?.item()?,
            ones.dot(&ones)?.item()?,
            through_blas,
            ones.cumsum(0)?.get([8191])?,
        ]
        .map(T::cast))
    }
    assert_eq!([halves::<f16>(stream)?, halves::<bf16>(stream)?], [[8192.0, 1.0, 8192.0, 8192.0, 8192.0]; 2]);
    let fine = CuMatrix::full(stream, [256, 256], 1.0 + 2f32.powi(-20))?;
    assert!(fine.matmul(CuMatrix::eye(stream, 256)?)?.equals(&fine)?);
    // Rounding through f32 first would give 1 and 2^60.
    let casts = (
        CuScalar::new(stream, 1.0 + 2f64.powi(-11) + 2f64.powi(-40))?,
        CuScalar::new(stream, (1i64 << 60) + (1 << 52) + 1)?,
    );
    assert_eq!(casts.0.cast::<f16>().eval()?.item()?.to_f64(), 1.0 + 2f64.powi(-10));
    assert_eq!(casts.1.cast::<bf16>().eval()?.item()?.to_f64(), 2f64.powi(60) + 2f64.powi(53));
    let far_from_zero = (counting(stream, 4000)? % 2.0 + 1e4).eval()?;
    assert!((far_from_zero.var(0)?.item()? - 0.25).abs() < 1e-3);
    Ok(())
}

fn long_sums_are_pairwise(stream: &Stream) -> Result<()> {
    const N: usize = 3 << 20;
    let tenths = CuMatrix::full(stream, [N, 2], 0.1f32)?;
    let sums = [tenths.sum()?.item()? / 2.0, tenths.sum_axis(0)?.get([1])?, tenths.col(0)?.cumsum(0)?.get([N - 1])?];
    for sum in sums {
        let error = f64::from(sum) / (f64::from(0.1f32) * N as f64) - 1.0;
        assert!(error.abs() < (N as f64).log2() * f64::from(f32::EPSILON) / 2.0, "{sums:?}");
    }
    let mut noise = CuVector::<f32>::zeros(stream, N)?;
    Rng::new(1).fill_normal(&mut noise, 0.0, 1.0)?;
    let (sum, running) = (noise.sum()?.item()?, noise.cumsum(0)?);
    for _ in 0..3 {
        assert!(noise.sum()?.item()? == sum && noise.cumsum(0)?.equals(&running)?);
    }
    Ok(())
}

fn alignment(stream: &Stream) -> Result<()> {
    let ones = CuVector::<f16>::ones(stream, 4097)?;
    let square = ones.slice(1..)?.reshape([64, 64])?;
    assert_eq!(square.matmul(CuMatrix::ones(stream, [64, 64])?)?.to_vec()?, [f16::from_f32(64.0); 4096]);
    for (dtype, offset) in DType::ALL.into_iter().flat_map(|dtype| (1..8).map(move |offset| (dtype, offset))) {
        with_element!(dtype, T => {
            let pattern = || (0..300).map(|i| i32::from(i % 3 == 0));
            let values = CuVector::from_slice(stream, &numbers::<T>(pattern()))?.into_slice(offset..)?;
            assert_eq!(values.to_contiguous()?.to_vec()?, numbers::<T>(pattern().skip(offset)));
            assert_eq!(values.sum()?.item()?.cast::<i32>(), pattern().skip(offset).sum::<i32>());
        });
        let halves = counting(stream, 300)?.cast::<f16>().eval()?;
        let sums = (halves.slice(offset..)? + halves.slice(..300 - offset)?).eval()?;
        assert_eq!(sums.to_vec()?, numbers::<f16>((0..300 - offset as i32).map(|i| 2 * i + offset as i32)));
    }
    Ok(())
}

fn overlap(stream: &Stream) -> Result<()> {
    let mut x = counting(stream, 100 * 100)?.into_reshape([100, 100])?;
    x.update(|x| x + x.t())?;
    assert_eq!(x.to_vec()?, numbers::<f32>((0..10_000).map(|i| i + i % 100 * 100 + i / 100)));

    let m = counting(stream, 4)?.into_reshape([2, 2])?;
    // SAFETY: nothing relies on `m` staying as it is.
    let mut same = unsafe { m.alias() };
    same.gemm(1.0, &m, &m, 1.0)?;
    assert_eq!(m.to_vec()?, [2.0, 4.0, 8.0, 14.0]);
    same.put(0, CuVector::from_slice(stream, &[1, 0])?, &m)?;
    assert_eq!(m.to_vec()?, [8.0, 14.0, 2.0, 4.0]);

    let mut flat = counting(stream, 4)?;
    let mut twice = flat.view_as_mut(&cuarray::Layout::new(&[2, 4], &[0, 1], 0)?)?;
    assert_error!(twice.split_at_mut(0, 1), Shape, "twice");
    assert_error!(twice.chunks_mut(0, 1), Shape, "twice");
    Ok(())
}

fn unchecked_arguments(stream: &Stream) -> Result<()> {
    let mut eight = counting(stream, 8)?;
    assert_error!(eight.read_into(&mut [0.0; 7]), Shape, "8", "7");
    assert_error!(eight.write_from(&[0.0; 9]), Shape, "8", "9");
    assert_error!(CuMatrix::from_shape(stream, [3, 3], &[0.0f32; 8]), Shape, "[3, 3]");
    assert_error!((&eight + counting(stream, 3)?).sqrt().eval(), Shape, "add", "[8]", "[3]");
    assert_error!(eight.assign(CuMatrix::zeros(stream, [2, 8])?), Shape, "assign", "[2, 8]");
    assert_error!(eight.matmul(CuMatrix::zeros(stream, [7, 2])?), Shape, "matmul", "[7, 2]");
    assert_error!(eight.slice(3..9), Index, "3..9");
    assert_error!(eight.slice(step(.., 0)), Argument);
    assert_error!(eight.get([8]), Index);
    assert_error!(eight.sum_axis(1), Index, "sum");
    assert_error!(eight.sum_axes([0, 0]), Index, "twice");
    assert_error!(eight.reshape([3, 3]), Shape);
    assert_error!(eight.reshape([2, 4])?.t().reshape(8), Shape, "to_shape");
    assert_error!(CuVector::arange(stream, 0, 5, 0), Argument);
    assert_error!(scalar(1.0f32).exp().eval(), Argument);
    assert_eq!(eight.to_vec()?, numbers::<f32>(0..8));
    Ok(())
}

fn foreign_bools(stream: &Stream) -> Result<()> {
    let flags: CuVector<bool> = DynTensor::from_bytes(stream, &[4], DType::Bool, &[2, 0, 255, 1])?.into_typed()?;
    assert_eq!((flags.to_bytes()?, flags.sum()?.item()?, flags.argmax()?.item()?), (vec![1, 0, 1, 1], 3, 0));
    assert_eq!((!&flags).eval()?.to_vec()?, [false, true, false, false]);
    assert_eq!(flags.argsort(0)?.to_vec()?, [1, 0, 2, 3]);
    Ok(())
}
