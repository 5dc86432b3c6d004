//! Products with ways of their own: into a wider type, and of a matrix with its transpose.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Precision, Result, Scalar};

use crate::accuracy::Failures;
use crate::samples::{FORMS, Form, WRITABLE, arrange};

crate::tests! {
    Both: narrow_operands_give_wide_sums, wide_sums_take_an_epilogue, deep_sums_of_bytes_wrap, wide_sums_keep_their_range,
        narrow_operands_are_not_widened_first;
    Gpu: ragged_matrices_meet_vectors, symmetric_products_match_whole_ones, symmetric_products_keep_special_values;
}

pub const WIDENINGS: [[DType; 2]; 3] = [[DType::F16, DType::F32], [DType::BF16, DType::F32], [DType::I8, DType::I32]];

/// Whole numbers, whose sums are exact in any order.
pub fn integers(stream: &Stream, seed: u64, most: i32, shape: &[usize], dtype: DType) -> Result<DynTensor> {
    let mut parts = CuTensor::<i32>::zeros(stream, [&[2], shape].concat())?;
    Rng::new(seed).fill_integers(&mut parts, -most..=most)?;
    let mut values = DynExpr::from(&parts.index(0, 0)?).cast(dtype).eval()?;
    if dtype.is_complex() {
        values.im_mut()?.assign(DynExpr::from(&parts.index(0, 1)?).cast(dtype.real()))?;
    }
    Ok(values)
}

fn ragged_matrices_meet_vectors(stream: &Stream) -> Result<()> {
    let shapes: [&[usize]; 9] = [
        &[1500, 1501],
        &[300_001, 7],
        &[60_000, 40],
        &[2, 1_100_001],
        &[2, 131, 17_000],
        &[2048, 1024],
        &[9, 240_001],
        &[5, 1 << 20],
        &[2, 8, 270_001],
    ];
    let types = [DType::I8, DType::U8, DType::I16, DType::I32, DType::F16, DType::BF16].map(|dtype| [dtype; 2]);
    let mut forms = FORMS[..WRITABLE].iter().cycle();
    let cases = types.into_iter().chain(WIDENINGS).flat_map(|types| shapes.map(|shape| (types, shape)));
    let cases = Vec::from_iter(cases.map(|case| (case, *forms.next().unwrap())));
    Failures::of_all(stream, &cases, |stream, &(([narrow, wide], shape), form)| {
        let check = || {
            let ([a, _], last) = (arrange(stream, &integers(stream, 1, 3, shape, narrow)?, form)?, shape.len() - 1);
            for a in [a.view(), a.flip(last)?, a.flip(last - 1)?] {
                for (a, bias) in [(a.view(), 0), (a.swap_axes(last - 1, last)?, 1), (a.swap_axes(last - 1, last)?, 0)] {
                    let x = integers(stream, 2, 3, &a.shape()[last..], narrow)?;
                    let product = |dtype| {
                        let sums = DynExpr::from(&a).cast(dtype).matmul_expr(DynExpr::from(&x).cast(dtype));
                        if bias == 0 {
                            sums
                        } else {
                            DynExpr::apply(Op::Add, [sums, Scalar::from(1).cast(dtype).into()])
                        }
                    };
                    let exact = product(if wide.is_integer() { DType::I64 } else { DType::F64 }).eval()?;
                    let expected = DynExpr::from(exact).cast(wide).eval()?;
                    compare(&product(wide).eval()?, &expected, Tolerance::within(0.0, 1e-300))?;
                }
            }
            Ok(())
        };
        (check(), format!("{narrow} {wide} {shape:?} {form:?}"))
    })
}

fn widening_product<'a>([a, b]: [&'a DynTensor; 2], wide: DType) -> DynExpr<'a> {
    DynExpr::from(a).cast(wide).matmul_expr(DynExpr::from(b).cast(wide))
}

/// Of widened copies.
fn plain_product(operands: [&DynTensor; 2], wide: DType) -> Result<DynTensor> {
    let [a, b] = operands.map(|operand| DynExpr::from(operand).cast(wide).eval());
    DynExpr::from(a?).matmul(b?.into())
}

fn narrow_operands_give_wide_sums(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 14] = [
        [&[2, 160, 128], &[2, 128, 144]],
        [&[160, 128], &[128, 144]],
        [&[167, 131], &[131, 145]],
        [&[3, 1, 100, 64], &[2, 64, 72]],
        [&[2, 9000], &[9000, 3]],
        [&[64, 128], &[128, 96]],
        [&[67, 131], &[131, 45]],
        [&[2, 3], &[3, 2]],
        [&[5, 1], &[1, 8]],
        [&[1, 48], &[48, 1]],
        [&[300], &[300, 7]],
        [&[3, 1, 20, 32], &[2, 32, 12]],
        [&[17, 40], &[3, 40, 6]],
        [&[4, 0], &[0, 4]],
    ];
    let mut failures = Failures::default();
    for ([narrow, wide], [left, right]) in WIDENINGS.into_iter().flat_map(|types| shapes.map(|shapes| (types, shapes)))
    {
        let (a, b) = (integers(stream, 1, 127, left, narrow)?, integers(stream, 2, 127, right, narrow)?);
        for (turn, &form) in FORMS.iter().enumerate() {
            for forms in [[form, Form::Transposed], [Form::Dense, form]] {
                let ([a, _], [b, _]) = (arrange(stream, &a, forms[0])?, arrange(stream, &b, forms[1])?);
                let expected = plain_product([&a, &b], wide)?;
                let zeros = DynTensor::filled(stream, expected.shape(), Scalar::from(0).cast(wide))?;
                let [mut c, _] = arrange(stream, &zeros, FORMS[turn % WRITABLE])?;
                let outcome = c.assign(widening_product([&a, &b], wide)).and_then(|()| compare(&c, &expected, SAME));
                failures.note(outcome, || format!("{narrow} {left:?} {forms:?}"));
            }
        }
    }
    failures.finish()
}

/// Zeros may have either sign.
pub const SAME: Tolerance = Tolerance::within(0.0, f64::MIN_POSITIVE);

fn wide_sums_take_an_epilogue(stream: &Stream) -> Result<()> {
    for [narrow, wide] in WIDENINGS {
        let (a, b) = (integers(stream, 1, 99, &[72, 80], narrow)?, integers(stream, 2, 99, &[80, 64], narrow)?);
        let (bias, residual) = (integers(stream, 3, 99, &[64], wide)?, integers(stream, 4, 99, &[72, 64], wide)?);
        let stored = plain_product([&a, &b], wide)?;
        let [actual, expected] = [widening_product([&a, &b], wide), (&stored).into()].map(|product| {
            let scaled = DynExpr::apply(Op::Mul, [product, Scalar::from(3).cast(wide).into()]);
            let sum = DynExpr::apply(Op::Add, [DynExpr::apply(Op::Add, [scaled, (&bias).into()]), (&residual).into()]);
            DynExpr::apply(Op::Maximum, [sum, Scalar::from(0).cast(wide).into()]).eval()
        });
        compare(&actual?, &expected?, SAME)?;
    }
    Ok(())
}

fn deep_sums_of_bytes_wrap(stream: &Stream) -> Result<()> {
    for depth in [1 << 16, (1 << 16) + 1, 300_001] {
        let a = CuMatrix::full(stream, [4, depth], i8::MIN)?;
        let sums = a.cast::<i32>().matmul(a.t().cast::<i32>())?;
        assert_eq!(sums.to_vec()?, [(depth as i32).wrapping_mul(1 << 14); 16]);
    }
    Ok(())
}

/// On a GPU, our kernel takes the first size and cuBLAS the second.
fn wide_sums_keep_their_range(stream: &Stream) -> Result<()> {
    [32, 256].into_iter().try_for_each(|rows| check_range(stream, rows))
}

fn check_range(stream: &Stream, rows: usize) -> Result<()> {
    let square = |value: f32, narrow| {
        let a = DynExpr::from(CuMatrix::full(stream, [rows, 64], value)?.into_untyped()).cast(narrow).eval()?;
        let b = a.t().deep_clone()?;
        widening_product([&a, &b], DType::F32).eval()?.into_typed::<f32, cuarray::R2>()?.get([31, 5])
    };
    // The last of each type are subnormal, or give such sums.
    for (power, narrow) in
        [(15, DType::F16), (-24, DType::F16), (60, DType::BF16), (-60, DType::BF16), (-68, DType::BF16)]
    {
        assert_eq!(f64::from(square(2f32.powi(power), narrow)?), 2f64.powi(2 * power + 6));
    }
    assert!(square(f32::NAN, DType::F16)?.is_nan());
    assert_eq!(square(1e30, DType::BF16)?, f32::INFINITY);
    Ok(())
}

fn narrow_operands_are_not_widened_first(stream: &Stream) -> Result<()> {
    for [narrow, wide] in WIDENINGS {
        let a = integers(stream, 1, 1, &[512, 512], narrow)?;
        let b = a.deep_clone()?.into_swap_axes(0, 1)?;
        let passes = || widening_product([&a, &b], wide).explain().map(|how| how.passes.len());
        assert_eq!((passes()?, Precision::Plain.scope(passes)?), (1, 3));
    }
    Ok(())
}

/// The operand's copy hides the symmetry.
fn check_symmetric(a: &DynTensor, result_type: DType, has_addend: bool) -> Result<()> {
    let (last, copy) = (a.shape().len() - 1, a.deep_clone()?);
    let [actual, expected] = [a, &copy].map(|other| {
        let turned = other.swap_axes(last - 1, last)?;
        let (a, b) = (DynExpr::from(a).cast(result_type), DynExpr::from(&turned).cast(result_type));
        let product = DynExpr::apply(Op::Neg, [a.clone().matmul_expr(b)]);
        match has_addend {
            true => DynExpr::apply(Op::Add, [product, a.slice_axis(last, ..1).eval()?.into()]).eval(),
            false => product.eval(),
        }
    });
    compare(&actual?, &expected?, SAME)
}

fn symmetric_products_match_whole_ones(stream: &Stream) -> Result<()> {
    use DType::*;
    let mut failures = Failures::default();
    let cases: [(DType, DType, &[usize]); 11] = [
        (F32, F32, &[4500, 300]),
        (F32, F32, &[2177, 1001]),
        (F32, F32, &[385, 50_003]),
        (F32, F32, &[3, 1100, 1400]),
        (C32, C32, &[2307, 260]),
        (F64, F64, &[2100, 4200]),
        (C64, C64, &[2, 700, 1500]),
        (I32, I32, &[1500, 2100]),
        (U8, U8, &[1500, 2100]),
        (BF16, BF16, &[3000, 4200]),
        (F16, F32, &[3001, 4200]),
    ];
    for (dtype, result_type, shape) in cases {
        let a = integers(stream, 1, 3, shape, dtype)?;
        // A sum in `bf16` would depend on where it is rounded.
        for (form, has_addend) in [(Form::Dense, false), (Form::Transposed, false), (Form::Padded, result_type != BF16)]
        {
            let outcome = check_symmetric(&arrange(stream, &a, form)?[0], result_type, has_addend);
            failures.note(outcome, || format!("{dtype} {shape:?} {form:?}"));
        }
    }
    failures.finish()
}

fn symmetric_products_keep_special_values(stream: &Stream) -> Result<()> {
    for special in [f32::NAN, f32::INFINITY, 2f32.powi(100)] {
        let mut a = integers(stream, 1, 3, &[2500, 800], DType::F32)?.into_typed::<f32, cuarray::R2>()?;
        a.row_mut(1300)?.fill(0.0)?;
        a.set([1300, 7], special)?;
        check_symmetric(&a.into_untyped(), DType::F32, false)?;
    }
    Ok(())
}
