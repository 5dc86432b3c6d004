//! Solvers and transforms at the ends of the range, with NaN, and with dependent columns.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Error, ErrorKind, Result};

use super::operation::{named, operands};
use super::{FIELDS, check_near, widened};
use crate::accuracy::Failures;
use crate::samples::cpu;

crate::tests! {
    Both: powers_of_two_only_scale_results, lines_may_have_their_own_units, pivots_may_be_subnormal,
        nan_reaches_the_result, unread_nan_is_ignored, dependent_columns_are_found, small_eigenvalues_are_right,
        inverse_transforms_add_no_nan;
}

type Z = Complex<f64>;
type Case = (&'static str, Vec<Vec<usize>>);

/// Each function, on both sides of the sizes at which its algorithm changes.
fn cases(stream: &Stream) -> Vec<Case> {
    let mut squares = vec![vec![1, 1], vec![70, 3, 3], vec![2, 17, 17], vec![65, 65]];
    let mut oblongs = vec![[1, 1], [7, 4], [4, 7], [40, 33], [130, 129]];
    let mut hermitian = vec![2, 20, 129];
    if stream.device().is_gpu() {
        squares.extend([vec![96, 96], vec![97, 97], vec![4, 97, 97], vec![2, 257, 257], vec![4, 260, 260]]);
        oblongs.extend([[120, 96], [97, 120], [4000, 20], [3, 30000], [300, 260]]);
        hermitian.extend([70, 260]);
    }
    let mut cases = Vec::new();
    for shape in squares {
        cases.push(("solve", vec![shape.clone(), [&shape[..shape.len() - 1], &[2]].concat()]));
        cases.extend(["inverse", "det", "cholesky"].map(|call| (call, vec![shape.clone()])));
    }
    for shape in oblongs {
        cases.push(("least_squares", vec![shape.to_vec(), vec![shape[0], 2]]));
        cases.extend(["qr", "svd", "singular_values"].map(|call| (call, vec![shape.to_vec()])));
    }
    cases.extend(hermitian.iter().flat_map(|&size| ["eigh", "eigvalsh"].map(|call| (call, vec![vec![size; 2]]))));
    cases
}

/// An array on the host.
#[derive(Clone)]
struct Host {
    values: Vec<Z>,
    shape: Vec<usize>,
    dtype: DType,
}

impl Host {
    fn of(array: &DynTensor) -> Result<Host> {
        Ok(Host { values: widened(array)?.to_vec()?, shape: array.shape().to_vec(), dtype: array.dtype() })
    }

    /// Random operands with so few digits that they are exact as subnormal numbers.
    fn operands((call, shapes): &Case, dtype: DType) -> Result<Vec<Host>> {
        let coarse = |x: f64| (x * 1024.0).round() / 1024.0;
        let arrays = operands(&cpu(), call, dtype, &Vec::from_iter(shapes.iter().map(Vec::as_slice)))?;
        arrays.iter().map(|array| Ok(Host::of(array)?.map(|z, _, _| Z::new(coarse(z.re), coarse(z.im))))).collect()
    }

    fn matrix(shape: [usize; 2], dtype: DType, element: impl Fn(usize, usize) -> Z) -> Host {
        Host { values: vec![Z::ZERO; shape[0] * shape[1]], shape: shape.to_vec(), dtype }.map(|_, i, j| element(i, j))
    }

    fn sizes(&self) -> [usize; 2] {
        [2, 1].map(|back| self.shape.len().checked_sub(back).map_or(1, |axis| self.shape[axis]))
    }

    /// `new` gets each element with its row and column.
    fn map(&self, new: impl Fn(Z, usize, usize) -> Z) -> Host {
        let [rows, columns] = self.sizes();
        let values = self.values.iter().enumerate().map(|(k, &z)| new(z, k / columns % rows, k % columns)).collect();
        Host { values, shape: self.shape.clone(), dtype: self.dtype }
    }

    fn scaled(&self, power: impl Fn(usize, usize) -> i32) -> Host {
        self.map(|z, i, j| Z::new(libm::scalbn(z.re, power(i, j)), libm::scalbn(z.im, power(i, j))))
    }

    fn on(&self, stream: &Stream) -> Result<DynTensor> {
        let wide = DynTensor::from(CuTensor::from_shape(stream, &self.shape[..], &self.values)?);
        DynExpr::from(wide).cast(self.dtype).eval()
    }

    fn check_near(&self, expected: &Host) -> Result<()> {
        check_near(&widened(&self.on(&cpu())?)?, &widened(&expected.on(&cpu())?)?, self.dtype)
    }

    /// A subnormal result is rounded once, and what is expected twice.
    fn check_same(&self, expected: &Host) -> Result<()> {
        compare(&self.on(&cpu())?, &expected.on(&cpu())?, Tolerance::ulps(1))
    }
}

fn run(stream: &Stream, call: &str, inputs: &[Host]) -> Result<Vec<Host>> {
    let inputs = inputs.iter().map(|input| input.on(stream)).collect::<Result<Vec<_>>>()?;
    named(call)(&inputs)?.iter().map(Host::of).collect()
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Argument, otherwise.to_owned())) }
}

fn require_failure(outcome: Result<Vec<Host>>) -> Result<()> {
    require(outcome.is_err_and(|error| error.kind() == ErrorKind::Numerical), "there is no numerical error")
}

/// Even exponents near the top of the range and among the subnormal numbers.
fn ends(dtype: DType) -> [i32; 2] {
    if dtype.real() == DType::F32 { [126, -138] } else { [1022, -1062] }
}

fn seeded(seed: u64, range: std::ops::Range<f64>, count: usize) -> Result<Vec<f64>> {
    let mut draws = CuVector::<f64>::zeros(&cpu(), count)?;
    Rng::new(seed).fill_uniform(&mut draws, range)?;
    draws.to_vec()
}

fn powers_of_two_only_scale_results(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for (seed, case @ (call, shapes)) in (0..).zip(&cases(stream)) {
        for dtype in FIELDS {
            let (inputs, [top, bottom]) = (Host::operands(case, dtype)?, ends(dtype));
            let plain = run(stream, call, &inputs)?;
            let between = seeded(seed, f64::from(bottom)..f64::from(top), 1)?[0] as i32 & !1;
            for power in [top, bottom, between] {
                let of_right = if power == between { power / 2 } else { power };
                let of_results = match *call {
                    "solve" | "least_squares" => [of_right - power, 0, 0],
                    "inverse" => [-power, 0, 0],
                    "det" => [power * inputs[0].sizes()[0] as i32, 0, 0],
                    "cholesky" => [power / 2, 0, 0],
                    "qr" | "svd" => [0, power, 0],
                    _ => [power, 0, 0],
                };
                let scaled = |all: &[Host], powers: &[i32]| {
                    Vec::from_iter(all.iter().zip(powers).map(|(array, &power)| array.scaled(|_, _| power)))
                };
                let outcome = run(stream, call, &scaled(&inputs, &[power, of_right])).and_then(|actual| {
                    actual.iter().zip(scaled(&plain, &of_results)).try_for_each(|(a, b)| a.check_same(&b))
                });
                failures.note(outcome, || format!("{call} {dtype} {shapes:?} times 2^{power}"));
            }
        }
    }
    failures.finish()
}

fn square_sizes(stream: &Stream) -> &'static [usize] {
    if stream.device().is_gpu() { &[4, 40, 96, 98, 260] } else { &[4, 40] }
}

fn lines_may_have_their_own_units(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for (&size, dtype) in square_sizes(stream).iter().flat_map(|size| FIELDS.map(|dtype| (size, dtype))) {
        let [dense, b] = &Host::operands(&("cholesky", vec![vec![size; 2], vec![size, 2]]), dtype)?[..] else {
            panic!()
        };
        let banded = dense.map(|z, i, j| if i.abs_diff(j) <= 1 { z } else { Z::ZERO });
        // The powers sum to zero, and on the way their sum leaves the range.
        let power = |line: usize| ends(dtype)[0] * 3 / 4 * if line < size / 2 { 1 } else { -1 };
        for (name, a) in [("dense", dense), ("banded", &banded)] {
            let mut check = |call: &str, lines: &str, inputs: &[Host], back: &dyn Fn(usize, usize) -> i32| {
                let plain = run(stream, call, &[a.clone(), b.clone()])?;
                let outcome = run(stream, call, inputs).and_then(|actual| actual[0].scaled(back).check_near(&plain[0]));
                failures.note(outcome, || format!("{call} {dtype} {name} {size} by {lines}"));
                Ok::<_, Error>(())
            };
            let (by_rows, by_columns) = (|i, _| power(i), |_, j| power(j));
            let (rows, columns) = ([a.scaled(by_rows), b.scaled(by_rows)], [a.scaled(by_columns), b.clone()]);
            check("det", "rows", &rows, &|_, _| 0)?;
            check("solve", "rows", &rows, &|_, _| 0)?;
            check("inverse", "rows", &rows, &by_columns)?;
            check("det", "columns", &columns, &|_, _| 0)?;
            for call in ["solve", "inverse", "least_squares"] {
                check(call, "columns", &columns, &by_rows)?;
            }
            check("cholesky", "both", &[a.scaled(|i, j| power(i) / 2 + power(j) / 2)], &|i, _| -power(i) / 2)?;
        }
    }
    failures.finish()
}

fn pivots_may_be_subnormal(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for (&size, dtype) in square_sizes(stream).iter().flat_map(|size| FIELDS.map(|dtype| (size, dtype))) {
        let [top, bottom] = ends(dtype);
        let unit = if dtype.is_complex() { Z::I } else { Z::ONE };
        // With ones beside it, the pivot is the largest of neither its row nor its column.
        for beside in [0.0, 1.0] {
            let ones = Host::matrix([size; 2], dtype, |i, j| {
                unit * if i + 1 == j && j < 3 { beside } else { f64::from(i == j) }
            });
            let a = ones.scaled(|i, j| if (i, j) == (1, 1) { bottom } else { top * i32::from((i, j) == (3, 3)) });
            let det = Host { values: vec![unit.powu(size as u32) * 2f64.powi(top + bottom)], shape: vec![], dtype };
            failures.note(run(stream, "det", std::slice::from_ref(&a)).and_then(|it| it[0].check_same(&det)), || {
                format!("det {dtype} {size} {beside}")
            });
            let x = Host::matrix([size, 1], dtype, |i, _| f64::from(i != 2).into());
            let b =
                Host::matrix([size, 1], dtype, |i, _| (0..size).map(|j| a.values[i * size + j] * x.values[j]).sum());
            let outcome = run(stream, "solve", &[a, b]).and_then(|it| it[0].check_near(&x));
            failures.note(outcome, || format!("solve {dtype} {size} {beside}"));
        }
    }
    failures.finish()
}

/// Checks a call whose operand has one element spoilt.
fn check_spoilt(stream: &Stream, call: &str, inputs: &[Host], operand: usize, place: usize) -> Result<()> {
    let outcome = run(stream, call, inputs);
    if !["solve", "inverse", "det", "qr", "least_squares"].contains(&call) {
        return require_failure(outcome);
    }
    let [rows, columns] = inputs[operand].sizes();
    let count = inputs[operand].values.len() / (rows * columns);
    outcome?.iter().try_for_each(|result| {
        let is_reached = |k: usize| {
            k / (result.values.len() / count) == place / (rows * columns)
                && (operand == 0 || k % columns == place % columns)
        };
        let is_right =
            result.values.iter().enumerate().all(|(k, z)| if is_reached(k) { z.is_nan() } else { z.is_finite() });
        require(is_right, "NaN is not just where it belongs")
    })
}

fn nan_reaches_the_result(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for (seed, case @ (call, shapes)) in (0..).zip(&cases(stream)) {
        for dtype in FIELDS {
            let dense = Host::operands(case, dtype)?;
            let identity = dense[0].map(|_, i, j| f64::from(i == j).into());
            for (round, draw) in seeded(seed, 0.0..1.0, 2 + dense.len())?.into_iter().enumerate() {
                let (mut inputs, operand) = (dense.clone(), usize::from(round == 3));
                if round % 2 == 1 {
                    inputs[0] = identity.clone();
                }
                let mut place = (draw * inputs[operand].values.len() as f64) as usize;
                let [rows, columns] = inputs[operand].sizes();
                let (i, j) = (place / columns % rows, place % columns);
                if *call == "cholesky" || call.starts_with("eig") {
                    place += j.saturating_sub(i) * (columns - 1);
                }
                inputs[operand].values[place] = match round {
                    0 if dtype.is_complex() && i != j => Z::new(0.0, f64::NAN),
                    2 => f64::NEG_INFINITY.into(),
                    _ => f64::NAN.into(),
                };
                let outcome = check_spoilt(stream, call, &inputs, operand, place);
                failures.note(outcome, || format!("{call} {dtype} {shapes:?}, round {round} at {place}"));
            }
        }
    }
    failures.finish()
}

fn unread_nan_is_ignored(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for case @ (call, shapes) in cases(stream).iter().filter(|(call, _)| ["cholesky", "eigvalsh"].contains(call)) {
        for dtype in FIELDS {
            let inputs = Host::operands(case, dtype)?;
            let lower =
                inputs[0].map(|z, i, j| if i > j { z } else { Z::new(if i == j { z.re } else { f64::NAN }, f64::NAN) });
            let plain = run(stream, call, &inputs)?;
            let outcome = run(stream, call, &[lower]).and_then(|actual| actual[0].check_same(&plain[0]));
            failures.note(outcome, || format!("{call} {dtype} {shapes:?}"));
        }
    }
    failures.finish()
}

fn dependent_columns_are_found(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for dtype in FIELDS {
        let b = |rows| Host::matrix([rows, 1], dtype, |i, _| (i as f64 + 1.0).into());
        for offset in [1e3, if dtype.real() == DType::F32 { 1.6e7 } else { 1.7e9 }] {
            let times = [[0.0, 1.0, 1.0], [2.0, 5.0, 3.0], [7.0, 9.0, 2.0], [11.0, 16.0, 5.0]];
            let a = Host::matrix([4, 3], dtype, |i, j| (times[i][j] + offset * f64::from(j < 2)).into());
            let outcome = require_failure(run(stream, "least_squares", &[a, b(4)]));
            failures.note(outcome, || format!("start, end and duration {dtype} {offset}"));
            for shape @ [rows, columns] in [[4, 3], [60, 20], [150, 96], [150, 97], [400, 130]] {
                let draws = seeded(rows as u64, 0.0..16.0, rows * columns)?;
                let whole = |i: usize, j: usize| draws[i * columns + j].floor();
                // The last column is the difference of two that are far longer.
                let element = |i, j, apart: f64| match j {
                    0 => offset + whole(i, 0),
                    1 => offset + whole(i, 0) + whole(i, columns - 1),
                    _ => whole(i, j) + apart * f64::from(j == columns - 1 && i % 2 == 0),
                };
                let tall = Host::matrix(shape, dtype, |i, j| element(i, j, 0.0).into());
                let wide = Host::matrix([columns, rows], dtype, |i, j| element(j, i, 0.0).into());
                for a in [tall, wide] {
                    let outcome = require_failure(run(stream, "least_squares", &[a.clone(), b(a.shape[0])]));
                    failures.note(outcome, || format!("dependent {dtype} {:?} {offset}", a.shape));
                }
                if offset == 1e3 {
                    let apart = Host::matrix(shape, dtype, |i, j| element(i, j, 8.0).into());
                    let outcome = run(stream, "least_squares", &[apart, b(rows)]).map(drop);
                    failures.note(outcome, || format!("independent {dtype} {shape:?}"));
                }
            }
        }
    }
    failures.finish()
}

fn small_eigenvalues_are_right(stream: &Stream) -> Result<()> {
    const SIZE: usize = 129;
    for scale in [1e-170, 1e-14, 1e12, 1e300] {
        let second_difference = |i: usize, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)];
        let a = Host::matrix([SIZE; 2], DType::F64, |i, j| (scale * second_difference(i, j)).into());
        let value = |k: usize| scale * 4.0 * (k as f64 * std::f64::consts::FRAC_PI_2 / (SIZE + 1) as f64).sin().powi(2);
        let rising = Host { values: (1..=SIZE).map(|k| value(k).into()).collect(), shape: vec![SIZE], dtype: a.dtype };
        run(stream, "eigh", std::slice::from_ref(&a))?[0].check_near(&rising)?;
        run(stream, "svd", &[a])?[1].check_near(&rising.map(|_, _, j| value(SIZE - j).into()))?;
    }
    Ok(())
}

fn inverse_transforms_add_no_nan(stream: &Stream) -> Result<()> {
    for dtype in [DType::C32, DType::C64] {
        let infinite = Host::matrix([3, 1], dtype, |i, _| Z::new(f64::INFINITY, i as f64));
        run(stream, "ifft:1", std::slice::from_ref(&infinite))?[0].check_same(&infinite)?;
        for (call, shape, lengths) in [
            ("irfft:4,1", [1, 3], [1, 4]),
            ("irfft:7,1", [2, 4], [1, 7]),
            ("irfft:1009,1", [2, 505], [1, 1009]),
            ("irfft:6,0", [4, 3], [6, 1]),
            ("irfft:6,0,1", [4, 4], [4, 6]),
            ("irfft:5,0,1", [3, 3], [3, 5]),
        ] {
            let spectrum = &Host::operands(&(call, vec![shape.to_vec()]), dtype)?[0];
            let plain = run(stream, call, std::slice::from_ref(spectrum))?;
            for ignored in [f64::NAN, f64::INFINITY, 1e30] {
                let is_real =
                    |i: usize, j: usize| (2 * i).is_multiple_of(lengths[0]) && (2 * j).is_multiple_of(lengths[1]);
                let spoilt = spectrum.map(|z, i, j| if is_real(i, j) { Z::new(z.re, ignored) } else { z });
                run(stream, call, &[spoilt])?[0].check_same(&plain[0])?;
            }
        }
    }
    Ok(())
}
