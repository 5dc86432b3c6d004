//! The typed API: each method reaches the operation that its name says.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cuarray::prelude::*;
use cuarray::{BlasForm, DynExpr, Layout, Op, R1, RawParts, Result, Scalar, testing};

use crate::assert_error;
use crate::samples::{numbers, occupy};

crate::tests! {
    Both: creation, float_ranges_stop_before_their_end, methods_reach_their_operations, operators, reductions, blas_routines, host_strides, complex_parts, raw_parts, run_time_types;
    Cpu: inspection, pairs_and_pieces, the_comparison_notices;
}

fn creation(stream: &Stream) -> Result<()> {
    assert_eq!(CuVector::arange(stream, 5i8, -128, -50)?.to_vec()?, [5, -45, -95]);
    assert_eq!(CuVector::arange(stream, u64::MAX - 2, u64::MAX, 1)?.to_vec()?, [u64::MAX - 2, u64::MAX - 1]);
    assert_eq!(CuVector::arange(stream, 0.0f32, 1.0, 0.375)?.to_vec()?, [0.0, 0.375, 0.75]);
    assert_eq!(CuVector::arange(stream, 3, 1, 1)?.len() + CuVector::arange(stream, 3.0, 1.0, 1.0)?.len(), 0);
    assert_eq!(CuVector::linspace(stream, 0.1, 0.7, 50)?.slice(step(.., 49))?.to_vec()?, [0.1, 0.7]);
    assert_eq!(
        CuVector::linspace(stream, Complex::new(0.0f32, 4.0), Complex::new(2.0, 0.0), 3)?.get([1])?,
        Complex::new(1.0, 2.0)
    );
    for dtype in DType::ALL.into_iter().skip(1) {
        testing::check_against_cpu(stream.device(), testing::Tolerance::EXACT, |stream| {
            DynTensor::sequence(stream, dtype, 3.3.into(), 1.7.into(), 5001)
        })?;
    }
    let nested = CuTensor::from_nested(stream, &[[[1, 2]], [[3, 4]]])?;
    assert_eq!(nested.shape(), [2, 1, 2]);
    let square = CuMatrix::diagflat(&nested.t())?;
    assert_eq!((square.diagonal(0)?.to_vec()?, square.sum()?.item()?), (vec![1, 3, 2, 4], 10i64));
    assert_eq!(CuMatrix::<bool>::eye(stream, 2)?.to_vec()?, [true, false, false, true]);
    Ok(())
}

fn float_ranges_stop_before_their_end(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream, [start, end, step]: [f64; 3], count: usize) -> Result<()> {
        for sign in [1.0, -1.0] {
            let [start, end, step] = [start, end, step].map(|x| T::from_f64(sign * x));
            let values = CuVector::arange(stream, start, end, step)?.to_vec()?;
            let is_before = |x: &T| sign * x.cast::<f64>() < sign * end.cast::<f64>();
            let is_right = values.len() == count && values[0] == start && values.iter().all(is_before);
            assert!(is_right, "{start}..{end} by {step} as {}: {} up to {:?}", T::DTYPE, values.len(), values.last());
        }
        Ok(())
    }
    for (first, count, unit) in (1..=100).flat_map(|count| [(0, count, 100.0), (10, count, 10.0), (-7, count, 1000.0)])
    {
        let range = [first, first + count, 1].map(|x| f64::from(x) / unit);
        check::<f32>(stream, range, count as usize)?;
        check::<f16>(stream, range, count as usize)?;
    }
    check::<f64>(stream, [1.0, 1.3, 0.1], 3)?;
    check::<f32>(stream, [0.0, 1f32.next_up().into(), 0.5], 3)?;
    check::<bf16>(stream, [0.0, 1000.0, 1.0], 1000)?;
    check::<f64>(stream, [0.0, 1e-300, 1e300], 1)?;
    check::<f64>(stream, [-1.5e308, 1.5e308, 1.1e307], 28)?;
    let unit = 2f64.powi(1021);
    assert_eq!(CuVector::linspace(stream, -6.0 * unit, 6.0 * unit, 13)?.get([11])?, 5.0 * unit);
    Ok(())
}

fn methods_reach_their_operations(stream: &Stream) -> Result<()> {
    let (x, y) = (
        CuVector::from_slice(stream, &[-1.5f64, 0.0, 0.25, 2.5, 3.0])?,
        CuVector::from_slice(stream, &[0.5, 0.0, 2.0, -1.0, 3.0])?,
    );
    macro_rules! check {
        ($($method:ident $arguments:tt)*) => {$(
            let op = crate::operation::op_named(stringify!($method)).unwrap();
            let by_name = DynExpr::apply(op, [&x, &y, &x].into_iter().take(op.operand_types(DType::F64).len()).map(DynExpr::from));
            testing::compare(&x.$method $arguments.eval()?.into(), &by_name.eval()?, testing::Tolerance::EXACT)?;
        )*};
    }
    check!(abs() sign() square() conj() recip() sqrt() exp() exp_m1() ln() ln_1p() sin() cos() tan() tanh() erf() floor() ceil() round());
    check!(is_nan() is_finite() sigmoid() sigmoid_grad() tanh_grad() relu() relu_grad() gelu() gelu_grad() softsign() softsign_grad());
    check!(powf(&y) atan2(&y) minimum(&y) maximum(&y) equal(&y) not_equal(&y) less(&y) less_equal(&y));
    check!(leaky_relu(&y) leaky_relu_grad(&y) elu(&y) elu_grad(&y) mul_add(&y, &x) clip(&y, &x));
    assert!(
        x.greater(&y).equals(y.less(&x))?
            && x.greater_equal(&y).equals(y.less_equal(&x))?
            && x.powi(2).equals(x.square())?
    );
    Ok(())
}

fn operators(stream: &Stream) -> Result<()> {
    let (values, x) = ([1, 2, 7], CuVector::from_slice(stream, &[1i32, 2, 7])?);
    macro_rules! check {
        ($($op:tt $assign:tt)*) => {$(
            assert_eq!((&x $op 3).eval()?.to_vec()?, values.map(|x| x $op 3));
            assert_eq!((20 $op x.view()).eval()?.to_vec()?, values.map(|x| 20 $op x));
            let mut y = (x.deep_clone()? $op &x).eval()?;
            y $assign &x + 1;
            assert_eq!(y.to_vec()?, values.map(|x| (x $op x) $op (x + 1)));
        )*};
    }
    check!(+ += - -= * *= / /= % %= & &= | |= ^ ^= << <<= >> >>=);
    assert_eq!((!-&x).eval()?.to_vec()?, values.map(|x| !-x));
    Ok(())
}

fn reductions(stream: &Stream) -> Result<()> {
    let m = CuMatrix::from_nested(stream, &[[3u8, 0], [4, 200]])?;
    assert_eq!(
        (m.sum()?.item()?, m.prod_axis(0)?.to_vec()?, m.mean_axis(1)?.to_vec()?),
        (207, vec![12, 0], vec![1.5, 102.0])
    );
    assert_eq!((m.var_axis(0, 1)?.to_vec()?, m.std_axes([0], 0)?.to_vec()?), (vec![0.5, 20_000.0], vec![0.5, 100.0]));
    assert_eq!((m.min()?.item()?, m.max()?.item()?, m.t().argmin()?.item()?, m.argmax()?.item()?), (0, 200, 2, 3));
    assert_eq!(
        (m.any_axis(1)?.to_vec()?, m.all_axis(1)?.to_vec()?, m.norm_axis(0)?.get([0])?),
        (vec![true; 2], vec![false, true], 5.0)
    );
    assert_eq!(m.sum_axes([0; 0])?.to_vec()?, [3, 0, 4, 200]);
    assert!(m.equals(&m)? && !m.equals(m.t())? && !m.row(0)?.broadcast([2, 2])?.equals(m.row(0)?)?);

    let v = CuVector::from_slice(stream, &[100.0, f64::INFINITY])?;
    assert!(v.allclose(&v + 0.5, 0.01, 0.0)? && v.allclose(&v + 0.5, 0.0, 0.5)? && !v.allclose(&v + 0.5, 0.001, 0.1)?);
    assert!(!v.allclose(f64::INFINITY, 1.0, 1.0)? && !(&v * 0.0).allclose(&v * 0.0, 1.0, 1.0)?);
    Ok(())
}

fn blas_routines(stream: &Stream) -> Result<()> {
    let (x, mut y) = (CuVector::from_slice(stream, &[1.0f32, -5.0, 0.5])?, CuVector::ones(stream, 3)?);
    y.axpy(2.0, &x)?;
    y.scale(x.max()? * 3.0)?;
    assert_eq!(y.to_vec()?, [9.0, -27.0, 6.0]);
    assert_eq!(
        (x.asum()?.item()?, x.argmax_abs()?.item()?, x.argmin_abs()?.item()?, x.dot(&y)?.item()?),
        (6.5, 1, 2, 147.0)
    );
    let mut m = CuMatrix::ones(stream, [2, 3])?;
    m.add_outer(2.0, x.slice(..2)?, &x)?;
    assert_eq!(m.to_vec()?, numbers::<f32>([3, -9, 2, -9, 51, -4]));
    assert_eq!(CuVector::from_slice(stream, &[127i8, -128])?.argmax_abs()?.item()?, 1);
    assert_eq!(CuVector::full(stream, 2, Complex::new(3.0f32, -4.0))?.asum()?.item()?, 10.0);
    Ok(())
}

fn host_strides(stream: &Stream) -> Result<()> {
    let (mut m, layout) = (CuMatrix::<i32>::zeros(stream, [2, 2])?, Layout::new(&[2, 2], &[-1, 3], 1)?);
    m.t_mut().write_from_strided(&[10, 11, 12, 13, 14], &layout)?;
    m.set([1, 1], -1)?;
    assert_eq!(m.to_vec()?, [11, 10, 14, -1]);
    let mut host = [0; 5];
    m.read_into_strided(&mut host, &layout)?;
    assert_eq!(host, [14, 11, 0, -1, 10]);
    assert_error!(m.read_into_strided(&mut host[..4], &layout), Shape);
    assert_error!(m.read_into_strided(&mut host, &Layout::new(&[2, 2], &[0, 1], 0)?), Shape, "repeats");
    Ok(())
}

fn complex_parts(stream: &Stream) -> Result<()> {
    let mut z = CuVector::from_slice(stream, &[Complex::new(1.0f32, 2.0), Complex::new(3.0, 4.0)])?;
    assert_eq!((z.flip(0)?.re()?.to_vec()?, z.im()?.to_vec()?), (vec![3.0, 1.0], vec![2.0, 4.0]));
    z.im_mut()?.fill(0.0)?;
    assert_eq!((-&z).arg().abs().eval()?.to_vec()?, [std::f32::consts::PI; 2]);
    Ok(())
}

fn raw_parts(stream: &Stream) -> Result<()> {
    occupy(stream)?;
    let mut parts = CuVector::arange(stream, 0, 4, 1)?.into_flip(0)?.into_raw_parts()?;
    let (freed, release) = (Arc::new(AtomicBool::new(false)), parts.deleter.take().unwrap());
    let flag = freed.clone();
    // SAFETY: the memory stays valid until `release`, and only one array uses it at a time.
    let (mut borrowed, owned) = unsafe {
        assert_error!(
            DynTensor::from_raw_parts(stream, RawParts { base: parts.base.byte_add(1), deleter: None, ..parts }),
            Argument
        );
        let deleter = Box::new(move || {
            release();
            flag.store(true, Ordering::Relaxed);
        });
        let borrowed = DynTensor::from_raw_parts(stream, RawParts { is_read_only: true, deleter: None, ..parts })?;
        (borrowed, DynTensor::from_raw_parts(stream, RawParts { deleter: Some(deleter), ..parts })?)
    };
    assert_eq!(borrowed.view().into_typed::<i32, R1>()?.on(&stream.device().new_stream()?).to_vec()?, [3, 2, 1, 0]);
    assert_error!(borrowed.assign(Scalar::from(0)), Argument, "read-only");
    assert!(!freed.load(Ordering::Relaxed));
    drop((borrowed, owned));
    assert!(freed.load(Ordering::Relaxed));
    Ok(())
}

fn run_time_types(stream: &Stream) -> Result<()> {
    let mut any = DynTensor::from(CuVector::arange(stream, 0i16, 6, 1)?).into_reshape(vec![2, 3])?;
    any.slice_mut((.., 1..))?.assign(Scalar::from(9i16))?;
    assert_error!(any.assign(Scalar::from(9i32)), DType, "i32", "i16");
    assert_error!(DynExpr::apply(Op::Sqrt, [(&any).into()]).eval(), DType, "sqrt", "i16");
    assert_error!(DynExpr::apply(Op::Add, [(&any).into()]).eval(), Argument);
    assert_error!(any.re(), DType);
    assert_error!(any.view().into_typed::<u16, cuarray::R2>(), DType);
    assert_error!(any.view().into_typed::<i16, R1>(), Shape);
    assert_eq!(CuMatrix::<i16>::try_from(any.t().to_contiguous()?)?.to_vec()?, [0, 3, 9, 9, 9, 9]);
    Ok(())
}

fn inspection(stream: &Stream) -> Result<()> {
    fn is_shareable(_: impl Send + Sync) {}
    let batch = CuTensor::<f64>::zeros(stream, [2, 4, 6])?;
    let block = batch.slice((.., 1.., 2..))?;
    assert_eq!((block.strides(), block.offset(), block.len(), block.byte_size()), (&[24, 6, 1][..], 8, 24, 192));
    assert_eq!(block.as_ptr() as usize - batch.as_ptr() as usize, 64);
    let form = BlasForm { transposed: true, leading_dimension: 6, batch_stride: 24 };
    assert_eq!(
        (block.blas_form(), block.swap_axes(1, 2)?.blas_form()),
        (Some(form), Some(BlasForm { transposed: false, ..form }))
    );
    assert_eq!(block.flip(2)?.blas_form(), None);
    assert_eq!(
        (block.t().deep_clone()?.strides(), block.t().to_contiguous()?.strides()),
        (&[1, 4, 12][..], &[6, 2, 1][..])
    );
    is_shareable((block, &batch + 1.0, stream.capture(|| Ok(()))?, stream.record()?, Rng::new(1), batch.download()?));
    Ok(())
}

fn pairs_and_pieces(stream: &Stream) -> Result<()> {
    let (a, b) = (CuTensor::<f32>::zeros(stream, [5, 1, 2, 3])?, CuTensor::<u8>::zeros(stream, [4, 3, 7])?);
    let (wide_a, wide_b) = a.broadcast_with(&b, 2)?;
    assert_eq!([wide_a.shape(), wide_b.shape()], [[5, 4, 2, 3], [5, 4, 3, 7]]);
    assert_error!(a.broadcast_with(&b, 0), Shape);

    let mut v = CuVector::arange(stream, 0, 6, 1)?;
    assert_eq!(v.chunks(0, 4)?.map(|chunk| chunk.to_vec()).collect::<Result<Vec<_>>>()?, [&[0, 1, 2, 3][..], &[4, 5]]);
    assert_eq!(v.split_at(0, 5)?[1].to_vec()?, [5]);
    assert_eq!(
        [v.reshape([2, 3])?.diagonal(1)?.to_vec()?, v.reshape([3, 2])?.diagonal(-1)?.to_vec()?],
        [[1, 5], [2, 5]]
    );
    assert_error!(v.view_as(&Layout::new(&[2], &[6], 0)?), Shape, "does not fit");
    assert_error!(Layout::new(&[2], &[-1], 0), Shape);
    assert_error!(v.remove_axis(0), Shape);
    let mut carver = v.carve();
    assert_eq!(carver.take([2, 2])?.row(1)?.to_vec()?, [2, 3]);
    assert_error!(carver.take(3), Shape);
    assert_eq!(carver.rest().to_vec()?, [4, 5]);
    Ok(())
}

fn the_comparison_notices(stream: &Stream) -> Result<()> {
    use testing::{Tolerance, compare};
    let pair = |a: f32, b: f32| CuMatrix::from_nested(stream, &[[1.0, a], [b, f32::NAN]]).unwrap();
    let near = 2f32.next_up().next_up();
    assert!(compare(&pair(0.0, near), &pair(-0.0, 2.0), Tolerance::ulps(2)).is_ok());
    assert_error!(compare(&pair(0.0, near), &pair(0.0, 2.0), Tolerance::ulps(1)), Argument, "[1, 0]");
    assert!(compare(&pair(0.0, 2.0), &pair(-0.0, 2.0), Tolerance::EXACT).is_err());
    for wrong in [f32::NAN, f32::INFINITY, 3.1] {
        assert!(compare(&pair(wrong, 2.0), &pair(2.0, 2.0), Tolerance::within(0.25, 0.5)).is_err());
    }
    Ok(())
}
