//! Products with dense operands, against exact sums on the host.

use cuarray::prelude::*;
use cuarray::sparse::CsrMatrix;
use cuarray::testing::{Tolerance, compare, without_fusion};
use cuarray::{DynExpr, Result};
use rand::RngExt;
use rand::rngs::SmallRng;

use super::SAME;
use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::samples::{FORMS, Form, arrange, cpu, seeded};

crate::tests! {
    Both: rows_of_any_length, any_type_and_width, any_layout, each_row_has_its_own_bound, infinities_keep_to_their_rows,
        replays_repeat_the_bits;
    Gpu: popular_columns_change_nothing;
}

/// A matrix of whole numbers on the host.
struct Sample {
    width: usize,
    offsets: Vec<i32>,
    indices: Vec<i32>,
    values: Vec<i64>,
}

impl Sample {
    fn new(rng: &mut SmallRng, lengths: &[usize], values: std::ops::Range<i64>) -> Sample {
        let width = 2 * lengths.iter().max().expect("there is a row") + 50;
        let mut sample = Sample { width, offsets: vec![0], indices: Vec::new(), values: Vec::new() };
        for &length in lengths {
            let mut index = rng.random_range(0..width - 2 * length) as i32;
            for _ in 0..length {
                sample.indices.push(index);
                sample.values.push(rng.random_range(values.clone()));
                index += rng.random_range(1..3);
            }
            sample.offsets.push(sample.indices.len() as i32);
        }
        sample
    }

    fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn on(&self, stream: &Stream) -> Result<CsrMatrix<i64>> {
        let [offsets, indices] = [&self.offsets, &self.indices].map(|vector| CuVector::from_slice(&cpu(), vector));
        let values = CuVector::from_slice(&cpu(), &self.values)?;
        CsrMatrix::from_parts([self.rows(), self.width], offsets?, indices?, values)?.to_device(stream)
    }

    /// With a row-major operand.
    fn times(&self, dense: &[i64]) -> Vec<i128> {
        let columns = dense.len() / self.width;
        let at = |position: usize| {
            let (row, column) = (position / columns, position % columns);
            let factor = |entry: usize| i128::from(dense[self.indices[entry] as usize * columns + column]);
            let entries = self.offsets[row] as usize..self.offsets[row + 1] as usize;
            entries.map(|entry| i128::from(self.values[entry]) * factor(entry)).sum()
        };
        (0..self.rows() * columns).map(at).collect()
    }
}

fn dense(rng: &mut SmallRng, shape: [usize; 2], values: std::ops::Range<i64>) -> Result<CuMatrix<i64>> {
    CuMatrix::from_shape(
        &cpu(),
        shape,
        &Vec::from_iter((0..shape[0] * shape[1]).map(|_| rng.random_range(values.clone()))),
    )
}

/// Mostly short and empty rows, and a few long ones.
fn power_law(rng: &mut SmallRng, rows: usize, longest: f64) -> Vec<usize> {
    (0..rows).map(|_| longest.powf(rng.random::<f64>().powi(3)) as usize - 1).collect()
}

/// The numbers are so small that every sum is exact.
fn check_exactly(stream: &Stream, sample: &Sample, dtype: DType, columns: usize, form: Form) -> Result<()> {
    // Complex factors are turned off the real axis, so that every part of their product counts.
    let turn = |values: DynExpr<'static>, by: Complex<f64>| match dtype.is_complex() {
        true => DynExpr::apply(cuarray::Op::Mul, [values.cast(dtype), cuarray::Scalar::from(by).cast(dtype).into()]),
        false => values.cast(dtype),
    };
    let [of_values, of_operand] = [Complex::new(1.0, 1.0), Complex::new(1.0, 2.0)];
    let operand = turn(dense(&mut seeded(2), [sample.width, columns], -3..4)?.into(), of_operand).eval()?;
    let [operand, _] = arrange(stream, &operand, form)?;
    let whole = DynExpr::from(operand.to_device(&cpu())?).cast(DType::I64).eval()?.into_typed::<i64, cuarray::R2>()?;
    let expected = Vec::from_iter(sample.times(&whole.to_vec()?).into_iter().map(|sum| sum as i64));
    let expected = CuMatrix::from_shape(&cpu(), [sample.rows(), columns], &expected)?;

    let values = turn(CuVector::from_slice(&cpu(), &sample.values)?.into(), of_values).eval()?.to_device(stream)?;
    let product = sample.on(stream)?.with_values(values)?.matmul(&operand)?;
    compare(&product, &turn(expected.into(), of_values * of_operand).eval()?, SAME)
}

/// Enough entries, in few enough columns, that a GPU keeps those elements of the vector in shared memory.
fn popular_columns_change_nothing(stream: &Stream) -> Result<()> {
    let (mut rng, width) = (seeded(3), 300_001);
    let mut sample = Sample { width, offsets: vec![0], indices: Vec::new(), values: Vec::new() };
    while sample.indices.len() < 4_500_000 {
        let length = power_law(&mut rng, 1, 2000.0)[0];
        let column = |_| ((width as f64).powf(rng.random()) as usize * 7919 % width) as i32;
        sample.indices.extend(std::collections::BTreeSet::from_iter((0..length).map(column)));
        sample.offsets.push(sample.indices.len() as i32);
    }
    sample.values.extend(sample.indices.iter().map(|_| rng.random_range(-1..2)));
    let types = [DType::F32, DType::F64, DType::I8, DType::C32, DType::C64];
    types.into_iter().zip(FORMS).try_for_each(|(dtype, form)| check_exactly(stream, &sample, dtype, 1, form))
}

fn rows_of_any_length(stream: &Stream) -> Result<()> {
    let (mut rng, mut failures) = (seeded(1), Failures::default());
    // A GPU's thresholds are 8 and 32 terms, and tiles of 256 entries and ends of rows.
    let mut patterns = Vec::from([1, 7, 8, 9, 32, 33, 127, 254, 255, 256, 257, 511, 600].map(|len| vec![len; 70]));
    patterns.extend([vec![1], vec![255], vec![256], vec![40_000], vec![3, 70_000, 0, 0, 5000, 1]]);
    patterns.extend([[vec![0; 700], vec![2], vec![0; 700]].concat(), power_law(&mut rng, 3000, 3000.0)]);
    for (number, lengths) in patterns.iter().enumerate() {
        let sample = Sample::new(&mut rng, lengths, -3..4);
        for columns in [1, 3, 16] {
            let outcome = check_exactly(stream, &sample, DType::F32, columns, Form::Dense);
            failures.note(outcome, || format!("pattern {number} by {columns} columns"));
        }
    }
    failures.finish()
}

fn any_type_and_width(stream: &Stream) -> Result<()> {
    let (mut rng, mut failures) = (seeded(1), Failures::default());
    let lengths = [power_law(&mut rng, 100, 200.0), vec![700]].concat();
    let sample = Sample::new(&mut rng, &lengths, -3..4);
    for dtype in DType::ALL.into_iter().filter(|&dtype| dtype != DType::Bool) {
        for columns in [1, 2, 4, 5, 32, 33, 132] {
            let outcome = check_exactly(stream, &sample, dtype, columns, Form::Dense);
            failures.note(outcome, || format!("{dtype} {columns} columns"));
        }
    }
    failures.finish()
}

fn any_layout(stream: &Stream) -> Result<()> {
    let (mut rng, mut failures) = (seeded(1), Failures::default());
    let lengths = power_law(&mut rng, 200, 300.0);
    let sample = Sample::new(&mut rng, &lengths, -3..4);
    for (form, columns) in FORMS.into_iter().flat_map(|form| [(form, 1), (form, 8)]) {
        failures.note(check_exactly(stream, &sample, DType::F32, columns, form), || format!("{form:?} {columns}"));
    }
    let (a, x) = (sample.on(stream)?, dense(&mut rng, [sample.width, 4], -3..4)?.to_device(stream)?);
    assert!(a.matmul(x.flip(0)?)?.equals(a.matmul(x.flip(0)?.to_contiguous()?)?)?);
    assert!(a.matmul(x.col(1)? * 2)?.equals(a.matmul(&x)?.col(1)? * 2)?);
    failures.finish()
}

/// Positive terms of full precision, whose errors do not cancel. Each row has its own scale.
fn check_bound<T: Float>(stream: &Stream, digits: u32) -> Result<()> {
    let mut rng = seeded(3);
    let lengths = [Vec::from_iter(1..80), vec![255, 1000, 100_000, 2]].concat();
    let (whole, (epsilon, _)) = (1 << (digits - 1)..1 << digits, epsilon_and_tiniest(T::DTYPE));
    let sample = Sample::new(&mut rng, &lengths, whole.clone());
    let (unit, scale) = (f64::from(digits).exp2().recip(), |row: usize| [-100.0, 0.0, 100.0f64][row % 3].exp2());
    let scales = CuMatrix::from_shape(stream, [sample.rows(), 1], &Vec::from_iter((0..sample.rows()).map(scale)))?;
    let a = sample.on(stream)?.cast::<T>()?.scaled(unit)?.scaled(scales.cast::<T>())?;
    for columns in [1, 4] {
        let operand = dense(&mut rng, [sample.width, columns], whole.clone())?;
        let product = a.matmul((operand.cast::<T>() * unit).eval()?.to_device(stream)?)?.to_vec()?;
        for (position, (actual, exact)) in product.into_iter().zip(sample.times(&operand.to_vec()?)).enumerate() {
            let row = position / columns;
            let error = ((actual.cast::<f64>() / (scale(row) * unit * unit)) as i128 - exact).abs() as f64;
            let bound = ((lengths[row] as f64).log2() + 2.0) * epsilon * exact as f64;
            assert!(error <= bound, "{} row {row} by {columns} columns is off by {error:e}, over {bound:e}", T::DTYPE);
        }
    }
    Ok(())
}

fn each_row_has_its_own_bound(stream: &Stream) -> Result<()> {
    without_fusion(|| check_bound::<f32>(stream, 24).and_then(|()| check_bound::<f64>(stream, 53)))
}

fn infinities_keep_to_their_rows(stream: &Stream) -> Result<()> {
    let lengths = [3, 20, 2, 100, 1, 20_000, 4, 600, 5];
    let mut sample = Sample::new(&mut seeded(1), &lengths, 1..2);
    sample.indices.iter_mut().for_each(|index| *index += 1);
    sample.width += 1;
    let mut a = sample.on(stream)?.cast::<f32>()?;
    let mut expected = lengths.map(|length| length as f32);
    for (row, value) in [(1, f32::INFINITY), (3, f32::NEG_INFINITY), (5, f32::INFINITY), (7, f32::NAN)] {
        a.values_mut().set([sample.offsets[row] as usize + 1], value)?;
        expected[row] = value;
    }
    for columns in [1, 4] {
        // No entry is in the first column.
        let mut operand = CuMatrix::ones(stream, [sample.width, columns])?;
        operand.row_mut(0)?.fill(f32::NAN)?;
        let expected = CuMatrix::from_shape(&cpu(), [lengths.len(), 1], &expected)?;
        compare(&a.matmul(operand)?, &expected.broadcast([lengths.len(), columns])?, Tolerance::EXACT)?;
    }
    Ok(())
}

fn replays_repeat_the_bits(stream: &Stream) -> Result<()> {
    let lengths = power_law(&mut seeded(1), 5000, 2000.0);
    let sample = Sample::new(&mut seeded(2), &lengths, 1..2);
    let (mut a, mut x) = (sample.on(stream)?.cast::<f32>()?, CuMatrix::<f32>::zeros(stream, [sample.width, 8])?);
    let (graph, (vector, matrix)) = stream.capture(|| Ok((a.matmul(x.col(0)?)?, a.matmul(&x)?)))?;
    let mut rng = Rng::new(1);
    for _ in 0..3 {
        rng.fill_uniform(&mut a.values_mut(), -1.0..1.0)?;
        rng.fill_uniform(&mut x, -1.0..1.0)?;
        graph.replay()?;
        compare(&vector, &a.matmul(x.col(0)?)?, Tolerance::EXACT)?;
        compare(&matrix, &a.matmul(&x)?, Tolerance::EXACT)?;
        assert!(vector.norm()?.item()? > 1.0);
    }
    Ok(())
}
