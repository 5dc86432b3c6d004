//! Products inside expressions, against the same steps taken one by one.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, NvtxRange, Op, Precision, Reduction, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::assert_error;
use crate::samples::{FORMS, Form, WRITABLE, arrange, seeded};

crate::tests! {
    Both: small_products_match_their_steps, deep_products_match_their_steps, square_products_match_their_steps,
        layers_keep_their_bound, gelu_follows_the_sums,
        relu_keeps_nan, repeated_calls_bind_their_scalars, extreme_factors_stay_where_they_are,
        products_feed_one_another, shallow_products_are_reduced, vector_products_copy_nothing,
        device_factors_copy_nothing, device_factors_have_any_size, layers_replay, mistakes_wait_for_the_run;
    Gpu: skinny_products_match_their_steps, staged_products_match_their_steps, library_products_match_their_steps,
        large_products_match_their_steps, large_relu_keeps_nan;
    alone Cpu: only_extreme_device_factors_take_memory;
}

/// The same number, or NaN for NaN. The sign of a zero follows the order of the additions.
const SAME: Tolerance = Tolerance::within(0.0, 1e-300);

/// Draws formulas over small whole numbers, which every type computes exactly in any order.
struct Draw<'a> {
    stream: &'a Stream,
    rng: SmallRng,
    dtype: DType,
    /// Whether arrays have a NaN or an infinity.
    is_wild: bool,
    /// Whether they lie as a library likes them.
    is_tidy: bool,
}

/// A formula, and its value when each step is stored.
#[derive(Clone)]
struct Formula {
    lazy: DynExpr<'static>,
    stepwise: DynExpr<'static>,
}

impl Formula {
    fn of(value: impl Into<DynExpr<'static>>) -> Formula {
        let lazy = value.into();
        Formula { stepwise: lazy.clone(), lazy }
    }

    fn apply<const N: usize>(op: Op, operands: [Formula; N]) -> Result<Formula> {
        let stepwise = DynExpr::apply(op, operands.clone().map(|operand| operand.stepwise)).eval()?.into();
        Ok(Formula { lazy: DynExpr::apply(op, operands.map(|operand| operand.lazy)), stepwise })
    }
}

impl Draw<'_> {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    fn form(&mut self, forms: &[Form]) -> Form {
        let any = self.one_of(forms);
        if self.is_tidy { Form::Dense } else { self.one_of(&[Form::Dense, Form::Transposed, any, any]) }
    }

    /// Of −1, 0 and 1, of which about a `share` are not zero.
    fn array(&mut self, shape: &[usize], share: f32, form: Form) -> Result<DynTensor> {
        let mut values = CuTensor::<f32>::zeros(self.stream, shape)?;
        Rng::new(self.rng.random()).fill_uniform(&mut values, -1.0..1.0)?;
        values.update(|x| x.abs().less(share).select(x.sign(), 0.0))?;
        if self.is_wild && values.len() > 1 {
            let place = self.rng.random_range(0..values.len());
            values.reshape_mut(-1)?.set([place], self.one_of(&[f32::NAN, f32::INFINITY]))?;
        }
        let [array, _] = arrange(self.stream, &DynExpr::from(&values).cast(self.dtype).eval()?, form)?;
        Ok(array)
    }

    fn operand(&mut self, shape: &[usize], share: f32) -> Result<Formula> {
        let form = self.form(&FORMS);
        let array = self.array(shape, share, form)?;
        self.scaled(Formula::of(array))
    }

    fn number(&self, value: f64) -> Formula {
        Formula::of(Scalar::from(value).cast(self.dtype))
    }

    fn scaled(&mut self, x: Formula) -> Result<Formula> {
        let on_device = Formula::of(DynTensor::filled(self.stream, &[], Scalar::from(2).cast(self.dtype))?);
        match self.rng.random_range(0..16) {
            0 | 1 => Formula::apply(Op::Mul, [self.number(2.0), x]),
            2 => Formula::apply(Op::Mul, [x, self.number(-1.0)]),
            3 => Formula::apply(Op::Div, [x, self.number(if self.dtype.is_integer() { 2.0 } else { -1.0 })]),
            4 if Op::Neg.accepts(self.dtype) => Formula::apply(Op::Neg, [x]),
            5 => Formula::apply(Op::Mul, [on_device, x]),
            6 if self.is_wild => Formula::apply(Op::Mul, [x, self.number(0.0)]),
            _ => Ok(x),
        }
    }

    /// Returns what is wrong, if anything is.
    fn check(&mut self, [left, right]: [&[usize]; 2]) -> Result<Result<()>> {
        // Sparse enough that a half holds every sum.
        let (a, b) = (self.operand(left, 0.7)?, self.operand(right, 20.0 / left[left.len() - 1].max(30) as f32)?);
        let stepwise = a.stepwise.matmul(b.stepwise)?;
        let (shape, form) = (stepwise.shape().to_vec(), self.form(&FORMS[..WRITABLE]));
        let mut sum = self.scaled(Formula { lazy: a.lazy.matmul_expr(b.lazy), stepwise: stepwise.into() })?;
        let mut destination = self.array(&shape, 0.7, form)?;

        for _ in 0..self.one_of(&[0, 1, 1, 1, 2, 2, 3]) {
            let (mut own, last) = (shape.clone(), shape.len().saturating_sub(1));
            // SAFETY: an assignment reads all of its operands before it writes.
            let alias = unsafe { destination.alias() };
            let addend = match self.rng.random_range(0..9) {
                0 | 1 => self.operand(&shape, 0.7)?,
                2 => self.scaled(Formula::of(alias))?,
                3 if !shape.is_empty() => Formula::of(alias.into_flip(last)?),
                4 => self.number(3.0),
                // A column, or a bias for each matrix.
                choice @ (5 | 6) if shape.len() > 1 => {
                    own[last + 5 - choice] = 1;
                    self.operand(&own, 0.7)?
                }
                _ => self.operand(&shape[last..], 0.7)?,
            };
            sum = match self.rng.random_range(0..6) {
                0 => Formula::apply(Op::Sub, [sum, addend]),
                1 => Formula::apply(Op::Sub, [addend, sum]),
                2 => Formula::apply(Op::Add, [addend, sum]),
                3 if Op::MulAdd.accepts(self.dtype) => Formula::apply(Op::MulAdd, [self.number(2.0), addend, sum]),
                _ => Formula::apply(Op::Add, [sum, addend]),
            }?;
        }
        let Formula { lazy, stepwise } = match self.rng.random_range(0..8) {
            0 | 1 if self.dtype.is_float() => Formula::apply(Op::Relu, [sum])?,
            2 | 3 if !self.dtype.is_complex() => Formula::apply(Op::Maximum, [sum, self.number(0.0)])?,
            4 if !self.dtype.is_complex() => Formula::apply(Op::Maximum, [sum, self.number(1.0)])?,
            _ => sum,
        };
        let (expected, evaluated) = (stepwise.eval()?, lazy.clone().eval()?);
        destination.assign(lazy)?;
        Ok(compare(&evaluated, &expected, SAME).and(compare(&destination, &expected, SAME)))
    }
}

fn match_their_steps(stream: &Stream, seeds: u64, dtypes: &[DType], shapes: &[[&[usize]; 2]]) -> Result<()> {
    Failures::of_all(stream, &Vec::from_iter(0..seeds), |stream, &seed| {
        let (mut rng, shapes) = (seeded(seed), shapes[seed as usize % shapes.len()]);
        let dtype = *dtypes.choose(&mut rng).unwrap();
        let (is_wild, is_tidy) = (dtype.is_float() && rng.random_bool(0.4), rng.random());
        let outcome = Draw { stream, rng, dtype, is_wild, is_tidy }.check(shapes).and_then(|outcome| outcome);
        (outcome, format!("seed {seed} {dtype} {shapes:?}"))
    })
}

const TYPES: [DType; 12] = {
    use DType::*;
    [F32, F32, F32, BF16, BF16, F16, F64, C32, C64, I8, I32, U64]
};

fn small_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 13] = [
        [&[5, 7], &[7, 3]],
        [&[67, 33], &[33, 30]],
        [&[9], &[9, 4]],
        [&[4, 9], &[9]],
        [&[30], &[30]],
        [&[3, 4, 5], &[5, 6]],
        [&[2, 1, 4, 5], &[3, 5, 2]],
        [&[5], &[2, 5, 3]],
        [&[4, 0], &[0, 3]],
        [&[0, 2], &[2, 3]],
        [&[70, 4, 4], &[70, 4, 4]],
        [&[33_000, 4], &[4, 4]],
        [&[20_001, 9], &[9, 7]],
    ];
    match_their_steps(stream, 130, &TYPES, &shapes)
}

/// Those whose sums are finished by a second pass.
fn deep_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 3] =
        [[&[6, 5000], &[5000, 7]], [&[30_001], &[30_001, 70]], [&[16, 66_001], &[66_001, 16]]];
    match_their_steps(stream, 18, &TYPES, &shapes)
}

/// Those of the staged and tiled kernels, and cuBLAS's batches.
fn square_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 5] = [
        [&[160, 128], &[128, 192]],
        [&[150, 131], &[131, 170]],
        [&[3, 96, 104], &[3, 104, 88]],
        [&[2, 1, 96, 72], &[3, 72, 64]],
        [&[3, 90, 96], &[96, 104]],
    ];
    match_their_steps(stream, 120, &TYPES, &shapes)
}

/// A few rows of halves, on both sides of each limit of their kernel, and with each size of cluster.
fn skinny_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 11] = [
        [&[256], &[256, 64]],
        [&[1, 248], &[248, 64]],
        [&[2, 264], &[264, 56]],
        [&[3, 776], &[776, 72]],
        [&[8, 264], &[264, 2312]],
        [&[9, 3080], &[3080, 776]],
        [&[16, 768], &[768, 4401]],
        [&[16, 1000], &[1000, 9001]],
        [&[17, 768], &[768, 128]],
        [&[1, 5, 256], &[256, 131]],
        [&[4, 16_384], &[16_384, 128]],
    ];
    match_their_steps(stream, 220, &[DType::F16, DType::BF16], &shapes)
}

/// With one block for a tile, with a cluster, and with more chunks than that.
fn staged_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 6] = [
        [&[700, 20], &[20, 901]],
        [&[5001, 70], &[70, 5]],
        [&[3, 90], &[90, 4000]],
        [&[45, 1500], &[1500, 77]],
        [&[100, 640], &[640, 24]],
        [&[20, 24_000], &[24_000, 33]],
    ];
    match_their_steps(stream, 180, &TYPES[2..9], &shapes)
}

/// Single matrices that are too large for our kernels.
fn library_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 3] =
        [[&[1024, 240], &[240, 1536]], [&[1001, 243], &[243, 1499]], [&[4096, 2048], &[2048]]];
    match_their_steps(stream, 90, &TYPES[2..9], &shapes)
}

/// Those that an H100 splits, whole and in parts of the depth.
fn large_products_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 4] = [
        [&[2040, 260], &[260, 2001]],
        [&[1000, 4099], &[4099, 1000]],
        [&[1000, 4100], &[4100, 1000]],
        [&[2, 1024, 288], &[2, 288, 2048]],
    ];
    match_their_steps(stream, 40, &[DType::F32, DType::F32, DType::C32], &shapes)
}

fn normal(stream: &Stream, shape: &[usize], dtype: DType) -> Result<DynTensor> {
    let mut values = CuTensor::<f64>::zeros(stream, shape)?;
    Rng::new(shape.iter().sum::<usize>() as u64).fill_normal(&mut values, 0.0, 1.0)?;
    DynExpr::from(&values).cast(dtype).eval()
}

fn layer<'a>([x, weights, bias]: [DynExpr<'a>; 3]) -> DynExpr<'a> {
    DynExpr::apply(Op::Relu, [DynExpr::apply(Op::Add, [x.matmul_expr(weights), bias])])
}

const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

fn layers_keep_their_bound(stream: &Stream) -> Result<()> {
    for (dtype, [rows, depth, columns]) in FLOATS.into_iter().flat_map(|d| [(d, [9, 40, 5]), (d, [200, 136, 160])]) {
        let arrays = [&[rows, depth][..], &[depth, columns], &[columns]].map(|shape| normal(stream, shape, dtype));
        let arrays = arrays.into_iter().collect::<Result<Vec<_>>>()?;
        let operands = [0, 1, 2].map(|i| DynExpr::from(&arrays[i]));
        let wide = operands.clone().map(|operand| operand.cast(DType::F64));
        let sizes = layer(wide.clone().map(|operand| DynExpr::apply(Op::Abs, [operand]))).eval()?;
        let [x, weights, bias] = wide;
        let typed = |values: DynExpr| values.cast(DType::F64).eval()?.into_typed::<f64, cuarray::Dyn>();
        let (product, bias) = (typed(x.matmul(weights)?.into())?, typed(bias)?);
        let (exact, sizes) = ((&product + &bias).relu(), typed(sizes.into())?);
        // The sums are kept in `f32` or wider. Both they and the result may be rounded to the type.
        let [working, own] =
            [if dtype.size() == 2 { DType::F32 } else { dtype }, dtype].map(|d| epsilon_and_tiniest(d).0);
        let bound = &sizes * (working * (depth + 2) as f64) + (product.abs() + exact.clone()) * (own / 2.0);
        assert!((typed(layer(operands))? - exact).abs().less_equal(bound).all()?.item()?, "{dtype} {rows}");
    }
    Ok(())
}

/// By the thin, skinny and staged kernels, and cuBLASLt. The sums are exact, and some far beyond where gelu bends.
fn gelu_follows_the_sums(stream: &Stream) -> Result<()> {
    let sizes = [
        [9, 24, 5],
        [9, 768, 136],
        [19, 20_001, 30],
        [1, 3001, 1501],
        [201, 131, 161],
        [1200, 256, 1536],
        [1201, 251, 1499],
    ];
    for (dtype, [rows, depth, columns]) in FLOATS.into_iter().flat_map(|dtype| sizes.map(|size| (dtype, size))) {
        let eighths = |shape: &[usize]| {
            let values: CuTensor<f64> = normal(stream, shape, DType::F64)?.into_typed()?;
            ((values * 4.0).round() / 8.0).eval()
        };
        let (x, weights, mut bias) = (eighths(&[rows, depth])?, eighths(&[depth, columns])?, eighths(&[columns])?);
        let far = if dtype == DType::F16 { 2f64.powi(15) } else { 2f64.powi(100) };
        bias.slice_mut(..3)?.assign(CuVector::from_slice(stream, &[far, -far, f64::NAN])?)?;
        let [a, b, c] = [&x, &weights, &bias].map(|array| DynExpr::from(array).cast(dtype).eval());
        let (mut a, one) = (DynExpr::from(a?), DynTensor::filled(stream, &[], Scalar::from(1).cast(dtype))?);
        // A short product has a kernel of its own for a factor on the device.
        if depth < 32 {
            a = DynExpr::apply(Op::Mul, [one.into(), a]);
        }
        let layer = DynExpr::apply(Op::Add, [a.matmul_expr(b?.into()), c?.into()]);
        let actual = DynExpr::apply(Op::GeluTanh, [layer]).eval()?;
        let actual: CuTensor<f64> = DynExpr::from(actual).cast(DType::F64).eval()?.into_typed()?;

        // The sums may be rounded to the type, with or without the bias. Gelu's own bound is that of docs/numerics.md.
        let product = x.matmul(&weights)?;
        let (sums, roundings) = (&product + &bias, if dtype.size() == 2 { 2.0 } else { 16.0 });
        let bound = (product.abs() + sums.clone().abs()) * (roundings * epsilon_and_tiniest(dtype).0);
        let is_right =
            sums.clone().is_nan().select(actual.is_nan(), (&actual - sums.gelu_tanh()).abs().less_equal(bound));
        assert!(is_right.all()?.item()?, "{dtype} {rows}");
    }
    Ok(())
}

/// A row of NaN, in each layout and precision that might have a library choose another kernel.
fn keeps_nan(stream: &Stream, sizes: &[[usize; 3]]) -> Result<()> {
    let mut failures = Failures::default();
    let types = FLOATS.map(|dtype| (dtype, Precision::Plain)).into_iter().chain([(DType::F32, Precision::Tf32)]);
    for ((dtype, precision), &[rows, depth, columns]) in types.flat_map(|t| sizes.iter().map(move |s| (t, s))) {
        for (is_x_turned, is_w_turned) in [(false, false), (false, true), (true, false), (true, true)] {
            let matrix = |rows, columns, is_turned| match is_turned {
                true => normal(stream, &[columns, rows], dtype).map(DynTensor::into_t),
                false => normal(stream, &[rows, columns], dtype),
            };
            let (mut x, weights) = (matrix(rows, depth, is_x_turned)?, matrix(depth, columns, is_w_turned)?);
            x.slice_mut((rows - 1.., ..1))?.assign(Scalar::from(f64::NAN).cast(dtype))?;
            let bias = normal(stream, &[columns], dtype)?;
            let y = precision.scope(|| layer([&x, &weights, &bias].map(DynExpr::from)).eval())?;
            let count = DynExpr::apply(Op::IsNan, [y.into()]).reduce(Reduction::Sum, None)?;
            let expected = DynTensor::filled(stream, &[], Scalar::from(columns as u64).cast(count.dtype()))?;
            failures.note(compare(&count, &expected, Tolerance::EXACT), || {
                format!("{dtype} {precision:?} {rows} {depth} {columns} {is_x_turned} {is_w_turned}")
            });
        }
    }
    failures.finish()
}

fn relu_keeps_nan(stream: &Stream) -> Result<()> {
    keeps_nan(stream, &[[7, 5, 3], [160, 128, 192], [162, 130, 190]])
}

fn large_relu_keeps_nan(stream: &Stream) -> Result<()> {
    let mut rng = seeded(0);
    let mut size = |multiple: usize| (rng.random_range(5.0f64..12.5).exp2() as usize).next_multiple_of(multiple);
    keeps_nan(stream, &(0..48).map(|case| [(); 3].map(|()| size([1, 2, 8, 64][case % 4]))).collect::<Vec<_>>())
}

fn repeated_calls_bind_their_scalars(stream: &Stream) -> Result<()> {
    for side in [4, 160] {
        let mut x = CuMatrix::<f32>::ones(stream, [side, side])?;
        x.set([0, 0], f32::NAN)?;
        let (weights, mut y) = (CuMatrix::<f32>::eye(stream, side)?, CuMatrix::<f32>::ones(stream, [side, side])?);
        let scalars = [2.0, 1.0, 0.0, -4.0, -0.0, 2f32.powi(40), 2f32.powi(-40), f32::INFINITY, 0.5];
        for (s, t) in scalars.into_iter().flat_map(|s| scalars.map(|t| (s, t))) {
            let scaled = (s * &x).eval()?.matmul(&weights)?;
            compare(&(s * &x).matmul(&weights)?, &scaled, SAME)?;
            compare(&(&x - (s * &x).matmul_expr(&weights) / t).eval()?, &(&x - &scaled / t).eval()?, SAME)?;
            compare(&(s * &x).matmul_expr(&weights).maximum(t).eval()?, &scaled.maximum(t).eval()?, SAME)?;
            y.assign(&x)?;
            y.update(|y| (weights.matmul_expr(&weights) * s - y * t).relu())?;
            compare(&y, &(&weights * s - &x * t).relu().eval()?, SAME)?;
        }
    }
    Ok(())
}

fn extreme_factors_stay_where_they_are(stream: &Stream) -> Result<()> {
    let (large, small) = (2f32.powi(100), 2f32.powi(-100));
    let [x, y] = [large, small].map(|value| CuMatrix::full(stream, [2, 2], value));
    let (x, y) = (x?, y?);
    assert_eq!((&x * small).matmul(&x)?.to_vec()?, [2.0 * large; 4]);
    assert_eq!(y.matmul(&y * large)?.to_vec()?, [2.0 * small; 4]);
    // Each of these folds, but not all of them together.
    let (step, ones) = (2f32.powi(29), CuMatrix::<f32>::ones(stream, [2, 2])?);
    let raised = (&y * step * step * step).matmul_expr(&ones * step * step) * step;
    assert_eq!(raised.eval()?.to_vec()?, [2f32.powi(75); 4]);

    // So do those on the device.
    let scale = CuScalar::full(stream, [], large)?;
    assert_eq!((&x / &scale).matmul(&x / &scale)?.to_vec()?, [2.0; 4]);

    // Partial sums of both signs must not meet an infinite factor, nor a complex infinity a sign.
    let mut mixed = CuMatrix::<f32>::ones(stream, [2, 512])?;
    mixed.slice_mut((.., 256..))?.fill(-0.5)?;
    assert_eq!((mixed.matmul_expr(mixed.t().abs()) * f32::INFINITY).eval()?.to_vec()?, [f32::INFINITY; 4]);
    let (z, far) = (ones.cast::<Complex<f32>>().eval()?, Complex::new(f32::INFINITY, 0.0));
    assert_eq!((z.matmul_expr(&z) - CuMatrix::full(stream, [2, 2], far)?).eval()?.to_vec()?, [-far; 4]);

    // Exact steps stay exact, and additions keep their order.
    let wide = CuMatrix::<f64>::ones(stream, [2, 49])?;
    assert_eq!((wide.matmul_expr(wide.t()) / 49.0).eval()?.to_vec()?, [1.0; 4]);
    let (big, mut c) = (CuMatrix::full(stream, [2, 2], 1e8f32)?, ones.to_contiguous()?);
    c.update(|c| (&big * 0.5).matmul_expr(&ones) - &big + c)?;
    assert_eq!(c.to_vec()?, [1.0; 4]);

    // The sums do not fit in `f16` until they are scaled.
    let (x, factor) = (CuMatrix::full(stream, [160, 160], f16::from_f32(32.0))?, f16::from_f32(1.0 / 16.0));
    let on_device = CuScalar::full(stream, [], factor)?;
    for product in [(&x * factor).matmul(&x)?, (&x * &on_device).matmul(&x)?] {
        assert!(product.equal(f16::from_f32(10_240.0)).all()?.item()?);
    }
    Ok(())
}

fn whole_numbers<R: Rank>(stream: &Stream, shape: &[usize]) -> Result<Array<f32, R>> {
    DynExpr::apply(Op::Round, [normal(stream, shape, DType::F32)?.into()]).eval()?.into_typed()
}

fn products_feed_one_another(stream: &Stream) -> Result<()> {
    let (x, w): (CuMatrix<f32>, CuMatrix<f32>) = (whole_numbers(stream, &[9, 6])?, whole_numbers(stream, &[6, 6])?);
    let bias: CuVector<f32> = whole_numbers(stream, &[6])?;
    let (mut lazy, mut stepwise) = ((&x).expr(), x.to_contiguous()?);
    for _ in 0..2 {
        lazy = (lazy.clone().matmul_expr(&w) + &bias).relu().matmul_expr(w.t()) + &bias + lazy;
        stepwise = ((stepwise.matmul(&w)? + &bias).relu().eval()?.matmul(w.t())? + &bias + &stepwise).eval()?;
    }
    compare(&lazy.eval()?, &stepwise, SAME)?;

    let (product, stored, other) = (x.matmul_expr(&w), x.matmul(&w)?, x.matmul(w.t())?);
    compare(&(&product + &product).eval()?, &(&stored * 2.0).eval()?, SAME)?;
    compare(&(&product - x.matmul_expr(w.t())).eval()?, &(&stored - &other).eval()?, SAME)?;
    compare(&(product.clone().abs() * x.matmul_expr(w.t())).eval()?, &(stored.abs() * &other).eval()?, SAME)?;
    compare(&(&product - product.clone().along(1).max()).eval()?, &(&stored - stored.along(1).max()).eval()?, SAME)?;
    let (shifted, rectified) = (&product + &bias, product.clone().relu()).eval()?;
    compare(&(shifted + rectified).eval()?, &(&stored + &bias + stored.relu()).eval()?, SAME)?;

    // The destination is an operand of the product, and larger than a product of vectors.
    let mut y = x.to_contiguous()?;
    y.update(|y| y.matmul_expr(&w) + y)?;
    compare(&y, &(&stored + &x).eval()?, SAME)?;
    y.assign(bias.matmul_expr(&w) + &bias)?;
    compare(&y.row(8)?.to_contiguous()?, &(bias.matmul(&w)? + &bias).eval()?, SAME)
}

fn shallow_products_are_reduced(stream: &Stream) -> Result<()> {
    // The last is too deep to be fused.
    for (points, centres, depth) in [(700, 90, 3), (4001, 300, 32), (600, 333, 64), (600, 333, 65)] {
        let x: CuMatrix<f32> = whole_numbers(stream, &[points, depth])?;
        let c: CuMatrix<f32> = whole_numbers(stream, &[centres, depth])?;
        let (norms, stored) = (c.square().sum_axis(1)?, x.matmul(c.t())?);
        let nearest = (2.0 * &stored - &norms).argmax_axis(1)?;
        compare(&(2.0 * x.matmul_expr(c.t()) - &norms).argmax_axis(1)?, &nearest, SAME)?;
        compare(&(2.0 * x.matmul_expr(c.t()) - c.square().along(1).sum().t()).argmax_axis(1)?, &nearest, SAME)?;
        compare(&(&x * 2.0).matmul_expr(c.t()).relu().sum_axis(0)?, &(stored.relu() * 2.0).sum_axis(0)?, SAME)?;
        compare(&x.matmul_expr(c.t()).max()?, &stored.max()?, SAME)?;
        for dtype in [DType::BF16, DType::F16, DType::C32] {
            let [x, c] = [&x, &c].map(|points| DynExpr::from(points).cast(dtype));
            let farthest = |products| DynExpr::apply(Op::Abs, [products]).reduce(Reduction::Max, Some(&[1]));
            compare(&farthest(x.clone().matmul_expr(c.t()))?, &farthest(x.matmul(c.t())?.into())?, SAME)?;
        }
        let (x, c) = (x.cast::<i8>() * 50, c.cast::<i8>().eval()?);
        compare(&x.clone().matmul_expr(c.t()).min_axis(1)?, &x.matmul(c.t())?.min_axis(1)?, SAME)?;
    }
    let (x, y): (CuTensor<f32>, CuTensor<f32>) =
        (whole_numbers(stream, &[3, 80, 2])?, whole_numbers(stream, &[2, 70])?);
    compare(&x.matmul_expr(&y).abs().sum_axis(2)?, &x.matmul(&y)?.abs().sum_axis(2)?, SAME)
}

fn vector_products_copy_nothing(stream: &Stream) -> Result<()> {
    let (a, x): (CuMatrix<f32>, CuVector<f32>) = (whole_numbers(stream, &[900, 900])?, whole_numbers(stream, &[900])?);
    let alpha = CuScalar::full(stream, [], 3.0f32)?;
    let stored = (&alpha * &a).eval()?;
    for (lazy, expected) in [
        ((&alpha * &a).matmul_expr(&x), stored.matmul(&x)?),
        (x.matmul_expr(&a * &alpha), x.matmul(&stored)?),
        (((&alpha * &a).matmul_expr(&x * 2.0) + &x).relu(), (stored.matmul(&x)? * 2.0 + &x).relu().eval()?),
    ] {
        assert!(lazy.explain()?.temporaries.iter().all(|&bytes| bytes < a.len()), "{}", lazy.explain()?);
        compare(&lazy.eval()?, &expected, SAME)?;
    }
    let mut y = x.to_contiguous()?;
    y.update(|y| (&alpha * &a).matmul_expr(y.expr()) + y.expr().flip(0))?;
    compare(&y, &(stored.matmul(&x)? + x.flip(0)?).eval()?, SAME)?;

    // The factor applies where it is written.
    let (huge, tiny) = (CuMatrix::full(stream, [2, 2], 2f32.powi(100))?, CuScalar::full(stream, [], 2f32.powi(-100))?);
    assert_eq!((&tiny * &huge).matmul(huge.row(0)?)?.to_vec()?, [2f32.powi(101); 2]);
    Ok(())
}

fn device_factors_copy_nothing(stream: &Stream) -> Result<()> {
    let (a, b): (CuMatrix<f32>, CuMatrix<f32>) =
        (whole_numbers(stream, &[300, 200])?, whole_numbers(stream, &[200, 100])?);
    let (alpha, bias) = (CuScalar::full(stream, [], 0.25f32)?, b.row(0)?);
    let quarter = (a.matmul(&b)? * 0.25).eval()?;
    for (lazy, expected) in [
        ((&alpha * &a).matmul_expr(&b), quarter.expr()),
        (a.matmul_expr(&b * &alpha), quarter.expr()),
        (b.t().matmul_expr((&alpha * &a).t()), quarter.expr().t()),
        ((2.0 * &alpha * &a).matmul_expr(&b), &quarter * 2.0),
        ((-&a / &alpha * 2.0).matmul_expr(&b) + bias.expr(), &quarter * -32.0 + bias.expr()),
    ] {
        let plan = lazy.explain()?;
        assert!(plan.temporaries.iter().all(|&bytes| bytes <= 4), "{plan}");
        assert!(plan.passes.iter().all(|pass| pass.bytes_written <= 4 * quarter.len()), "{plan}");
        compare(&lazy.eval()?, &expected.eval()?, SAME)?;
    }
    // The factor is an element of the destination.
    let mut c = CuMatrix::full(stream, [300, 100], 0.25f32)?;
    // SAFETY: an assignment reads all of its operands before it writes.
    let corner = unsafe { c.alias() }.into_slice((0, 0))?;
    c.assign((&corner * &a).matmul_expr(&b))?;
    compare(&c, &quarter, SAME)
}

/// `explain` shows a GPU's plan, so the CPU is watched through its pool.
fn only_extreme_device_factors_take_memory(stream: &Stream) -> Result<()> {
    let (a, b): (CuMatrix<f32>, CuMatrix<f32>) =
        (whole_numbers(stream, &[600, 500])?, whole_numbers(stream, &[500, 4])?);
    let (mut alpha, pool) = (CuScalar::full(stream, [], 0.25f32)?, stream.device().pool());
    let plain = a.matmul(&b)?;
    pool.trim()?;
    // There is room for a quarter of the matrix.
    pool.set_cap(Some(pool.usage().in_use + a.len()))?;
    compare(&(&alpha * &a).matmul(&b)?, &(&plain * 0.25).eval()?, SAME)?;
    compare(&b.t().matmul(a.t() / &alpha * 3.0)?, &(plain.t() * 12.0).eval()?, SAME)?;

    let (graph, product) = stream.capture(|| (&alpha * &a).matmul(&b))?;
    for moderate in [-3.0, 2f32.powi(29), 2f32.powi(-29)] {
        alpha.fill(moderate)?;
        graph.replay()?;
        compare(&product, &(&plain * moderate).eval()?, SAME)?;
    }
    for extreme in [0.0, 2f32.powi(30), 2f32.powi(-30), f32::NAN] {
        alpha.fill(extreme)?;
        assert_error!(graph.replay(), OutOfMemory);
    }
    Ok(())
}

/// One graph is replayed with each factor, for each kernel that takes a product.
fn device_factors_have_any_size(stream: &Stream) -> Result<()> {
    let mut shapes: Vec<[&[usize]; 2]> =
        vec![[&[70, 31], &[31, 5]], [&[130, 136], &[136, 200]], [&[3, 3000], &[3000, 4]], [&[700, 3, 3], &[700, 3, 3]]];
    shapes.extend(stream.device().is_gpu().then_some([&[2048, 512][..], &[512, 2048]]));
    let types = [DType::F16, DType::BF16, DType::F32, DType::F64, DType::C32, DType::C64];
    let cases = Vec::from_iter(shapes.into_iter().flat_map(|shapes| types.map(|dtype| (shapes, dtype))));
    Failures::of_all(stream, &cases, |stream, &([left, right], dtype)| {
        let check = || {
            let mut draw = Draw { stream, rng: seeded(1), dtype, is_wild: false, is_tidy: true };
            let share = 20.0 / left[left.len() - 1].max(30) as f32;
            let units = [draw.array(left, 0.7, Form::Dense)?, draw.array(right, share, Form::Dense)?];
            let [mut a, mut b] = [units[0].deep_clone()?, units[1].deep_clone()?];
            let mut alpha = DynTensor::filled(stream, &[], Scalar::from(1).cast(dtype))?;
            let times = |x: &DynTensor, y: DynExpr<'static>| DynExpr::apply(Op::Mul, [x.into(), y]).eval();
            let (graph, product) =
                stream.capture(|| DynExpr::apply(Op::Mul, [(&alpha).into(), (&a).into()]).matmul((&b).into()))?;
            // Unless the factor comes first, the sums overflow or underflow.
            let far = 2f64.powi(if dtype == DType::F16 {
                13
            } else if dtype.real() == DType::F64 {
                900
            } else {
                100
            });
            let mut scales = vec![(1.0, -0.5), (far, 1.0 / far), (1.0 / far, far), (far, 0.0), (1.0, f64::NAN)];
            scales.extend(dtype.is_float().then_some((1.0, f64::INFINITY)));
            for (size, factor) in scales {
                a.assign(times(&units[0], Scalar::from(size).cast(dtype).into())?)?;
                b.assign(times(&units[1], Scalar::from(size).cast(dtype).into())?)?;
                alpha.assign(Scalar::from(factor).cast(dtype))?;
                graph.replay()?;
                let scaled = times(&a, Scalar::from(factor).cast(dtype).into())?;
                compare(&product, &DynExpr::from(scaled).matmul((&b).into())?, SAME)?;
            }
            Ok(())
        };
        (check(), format!("{dtype} {left:?} {right:?}"))
    })
}

fn layers_replay(stream: &Stream) -> Result<()> {
    let _range = NvtxRange::new("a name with \0 in it");
    let [x, weights, bias] = [&[160, 128][..], &[128, 192], &[192]].map(|shape| normal(stream, shape, DType::BF16));
    let (x, weights, bias, mut y) = (x?, weights?, bias?, normal(stream, &[160, 192], DType::BF16)?);
    let formula = || layer([&x, &weights, &bias].map(DynExpr::from));
    let (graph, ()) = stream.capture(|| y.assign(formula()))?;
    graph.replay()?;
    compare(&y, &formula().eval()?, Tolerance::EXACT)
}

fn mistakes_wait_for_the_run(stream: &Stream) -> Result<()> {
    let (x, mut y) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuMatrix::<f32>::ones(stream, [2, 2])?);
    assert_error!((x.matmul_expr(&x) + 1.0).eval(), Shape, "matmul", "[2, 3]");
    assert_error!((x.matmul_expr(x.t()) + &x).eval(), Shape, "broadcast");
    assert_error!(DynExpr::from(&x).matmul_expr(DynExpr::from(&x.t()).cast(DType::F64)).eval(), DType);

    // A spoilt residual spoils only its own results.
    y.slice_mut((..1, ..))?.assign(x.slice((.., ..2))?.take(0, CuVector::from_slice(stream, &[7i64])?)?)?;
    y.update(|y| x.matmul_expr(x.t()) + y)?;
    assert_error!(y.get([0, 1]), Index);
    assert_eq!(y.row(1)?.to_vec()?, [4.0, 4.0]);
    y.take_error().map(drop)
}
