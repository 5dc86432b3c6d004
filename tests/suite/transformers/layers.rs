//! The layers that are expressions.

use cuarray::prelude::*;
use cuarray::{DynExpr, Result};

use super::{FLOATS, check_within, rounded, widened};
use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::assert_error;
use crate::samples::{Form, Values, arrange, cpu, seeded, values};

crate::tests! {
    Both: rms_norm_matches_its_formula_at_any_scale, batch_norm_matches_its_formula, rotary_matches_its_formula,
        a_graph_replays_new_positions, edge_cases_and_mistakes;
    Cpu: layers_store_nothing_of_the_input_s_size;
}

fn tame(seed: u64, dtype: DType, shape: &[usize]) -> Result<DynTensor> {
    values(&mut seeded(seed), dtype, shape, Values::Tame)
}

fn on(stream: &Stream, array: &DynTensor, form: Form) -> Result<DynExpr<'static>> {
    arrange(stream, array, form).map(|[view, _]| view.into())
}

/// One rounding of the result, and a few in the working type of the `sizes` of what is added.
fn check(actual: DynExpr, expected: &CuTensor<f64>, sizes: Expr<f64, impl Rank>) -> Result<()> {
    let dtype = actual.dtype()?;
    let (epsilon, tiniest) = epsilon_and_tiniest(dtype);
    let working = epsilon.min(f32::EPSILON.into());
    let bounds = expected.abs().to_vec()?.into_iter().zip(sizes.to_vec()?);
    let bounds = bounds.map(|(result, size)| epsilon / 2.0 * result + 8.0 * working * size + tiniest);
    check_within(&actual.eval()?, expected, &Vec::from_iter(bounds))
}

fn rms_norm_matches_its_formula_at_any_scale(stream: &Stream) -> Result<()> {
    let shapes =
        [([3, 1], Form::Dense), ([37, 769], Form::Dense), ([5, 64], Form::Transposed), ([2, 70_001], Form::Dense)];
    let cases = Vec::from_iter(FLOATS.into_iter().flat_map(|dtype| shapes.map(|(shape, form)| (dtype, shape, form))));
    Failures::of_all(stream, &cases, |stream, &(dtype, shape, form)| {
        let extreme = 2f64.powi(if dtype == DType::F16 {
            14
        } else if dtype == DType::F64 {
            1022
        } else {
            126
        });
        let at_scale = |(scale, epsilon): (f64, f64)| {
            let x = rounded(widened(&tame(1, dtype, &shape)?)? * scale, dtype)?;
            let (gain, unit) = (tame(2, dtype, &shape[1..])?, (widened(&x)? / scale).eval()?);
            let root = (unit.square().along(-1).mean() + epsilon / scale / scale).sqrt();
            let expected = (&unit / root * widened(&gain)?).eval()?;
            check(on(stream, &x, form)?.rms_norm(on(stream, &gain, form)?, epsilon), &expected, expected.abs())
        };
        let scales = [(1.0, 0.25), (extreme, 1e-6), (extreme.recip(), 0.0), (1.0 / 1024.0, 1e-5)];
        (scales.into_iter().try_for_each(at_scale), format!("{dtype} {shape:?} {form:?}"))
    })
}

fn batch_norm_matches_its_formula(stream: &Stream) -> Result<()> {
    let shapes: [(&[usize], _); _] =
        [(&[4, 3], Form::Dense), (&[2, 5, 7, 9], Form::Transposed), (&[3, 3, 3], Form::Dense)];
    let cases = Vec::from_iter(FLOATS.into_iter().flat_map(|dtype| shapes.map(|(shape, form)| (dtype, shape, form))));
    Failures::of_all(stream, &cases, |stream, &(dtype, shape, form)| {
        let outcome = || {
            let (x, vector) = (tame(1, dtype, shape)?, |seed| tame(seed, dtype, &shape[1..2]));
            let vectors = [vector(2)?, rounded(widened(&vector(3)?)?.abs(), dtype)?, vector(4)?, vector(5)?];
            let column = [&shape[1..2], &vec![1; shape.len() - 2]].concat();
            let [mean, variance, gain, bias] = vectors.each_ref().map(|own| widened(own)?.into_reshape(&column[..]));
            let (scaled, bias) = (((widened(&x)? - mean?) / (variance? + 0.125).sqrt() * gain?).eval()?, bias?);
            let [mean, variance, gain, shift] = vectors.each_ref().map(|own| on(stream, own, form));
            let actual = on(stream, &x, form)?.batch_norm(mean?, variance?, gain?, shift?, 0.125);
            check(actual, &(&scaled + &bias).eval()?, scaled.abs() + bias.abs())
        };
        (outcome(), format!("{dtype} {shape:?} {form:?}"))
    })
}

/// `positions` has one for each row.
fn plain_rotary(x: &CuTensor<f64>, positions: &[i64], base: f64, pairing: Pairing) -> Result<CuTensor<f64>> {
    let (mut turned, size) = (x.to_vec()?, x.shape()[x.rank() - 1]);
    for (row, &position) in turned.chunks_mut(size).zip(positions) {
        for i in 0..size / 2 {
            let (a, b) = if pairing == Pairing::Halves { (i, i + size / 2) } else { (2 * i, 2 * i + 1) };
            let (sine, cosine) = (position as f64 * base.powf(-2.0 * i as f64 / size as f64)).sin_cos();
            (row[a], row[b]) = (row[a] * cosine - row[b] * sine, row[b] * cosine + row[a] * sine);
        }
    }
    CuTensor::from_shape(&cpu(), x.shape(), &turned)
}

fn rotary_matches_its_formula(stream: &Stream) -> Result<()> {
    let shapes: [(DType, [usize; 4], &[usize], _); _] = [
        (DType::F32, [2, 3, 5, 2], &[5], Form::Dense),
        (DType::F16, [2, 7, 3, 10], &[2, 7, 1], Form::Transposed),
        (DType::F64, [1, 4, 1, 64], &[], Form::Padded),
        (DType::BF16, [2, 16, 300, 64], &[300], Form::Dense),
    ];
    let cases = [Pairing::Halves, Pairing::Interleaved].map(|pairing| shapes.map(|shape| (pairing, shape))).concat();
    Failures::of_all(stream, &cases, |stream, &(pairing, (dtype, shape, of_positions, form))| {
        let outcome = || {
            // In `f32`, angles of millions would be off by a tenth.
            let step = if dtype == DType::F64 { 1 } else { 1_000_003 };
            let positions =
                Vec::from_iter((0..of_positions.iter().product()).map(|i: usize| (i as i64 % 9 - 2) * step));
            let (x, positions) = (tame(1, dtype, &shape)?, CuTensor::from_shape(stream, of_positions, &positions)?);
            let expected = plain_rotary(&widened(&x)?, &positions.broadcast(&shape[..3])?.to_vec()?, 1e4, pairing)?;
            let actual = on(stream, &x, form)?.rotary((&positions).into(), 1e4, pairing);
            check(actual, &expected, expected.ones_like()? * 4.0)
        };
        (outcome(), format!("{dtype} {pairing:?} {shape:?} {form:?}"))
    })
}

fn a_graph_replays_new_positions(stream: &Stream) -> Result<()> {
    let x = widened(&tame(1, DType::F64, &[3, 8])?)?;
    let (on_device, mut position) = (x.to_device(stream)?, CuScalar::new(stream, 0i64)?);
    let (graph, turned) = stream.capture(|| on_device.rotary(&position, 500.0, Pairing::Halves).eval())?;
    for value in [3, 17] {
        position.fill(value)?;
        graph.replay()?;
        let expected = plain_rotary(&x, &[value; 3], 500.0, Pairing::Halves)?;
        assert!(turned.to_device(&cpu())?.allclose(&expected, 0.0, 1e-13)?, "at {value}");
    }
    Ok(())
}

fn edge_cases_and_mistakes(stream: &Stream) -> Result<()> {
    let x = CuMatrix::from_nested(stream, &[[0.0, 0.0], [f32::NAN, 1.0], [f32::MAX, -f32::MAX]])?;
    let normed = x.rms_norm(1.0, 1e-100).to_vec()?;
    assert!(normed[..2] == [0.0; 2] && normed[2].is_nan() && normed[3].is_nan(), "{normed:?}");
    assert!((normed[4] - 1.0).abs() < 1e-6 && normed[5] == -normed[4], "{normed:?}");
    for shape in [[0, 4], [4, 0]] {
        let empty = CuMatrix::<f32>::zeros(stream, shape)?;
        let layers = empty.rms_norm(1.0, 0.1).rotary(0, 1e4, Pairing::Halves).batch_norm(0.0, 1.0, 1.0, 0.0, 0.1);
        assert_eq!(layers.eval()?.shape(), shape);
    }

    let (three, positions) = (CuVector::<f32>::ones(stream, 3)?, CuVector::<i64>::ones(stream, 2)?);
    assert_error!(x.rms_norm(&three, 0.1).eval(), Shape, "rms_norm", "[3]");
    assert_error!(x.rms_norm(1.0, f64::NAN).eval(), Argument, "epsilon");
    assert_error!(x.batch_norm(&three, 1.0, 1.0, 0.0, 0.1).eval(), Shape, "2 channels");
    assert_error!(x.batch_norm(0.0, 1.0, 1.0, 0.0, -1.0).eval(), Argument, "epsilon");
    assert!(three.batch_norm(0.0, 1.0, 1.0, 0.0, 0.1).eval().is_err());
    assert_error!(three.rotary(0, 1e4, Pairing::Halves).eval(), Shape, "even");
    assert_error!(x.rotary(&positions, 1e4, Pairing::Halves).eval(), Shape, "positions of shape [2]");
    assert_error!(x.rotary(0, 0.0, Pairing::Interleaved).eval(), Argument, "base");
    assert_error!(DynExpr::from(&positions).rms_norm((&positions).into(), 0.1).eval(), DType, "i64");
    Ok(())
}

fn layers_store_nothing_of_the_input_s_size(stream: &Stream) -> Result<()> {
    let (x, vector) = (CuTensor::<bf16>::ones(stream, [4, 64, 256, 64])?, CuVector::<bf16>::ones(stream, 64)?);
    assert_eq!((&x + &x).rms_norm(&vector, 1e-6).explain()?.passes.len(), 1);
    let positions = CuVector::<i64>::ones(stream, 256)?;
    for layer in [
        x.batch_norm(&vector, &vector, &vector, &vector, 1e-5).relu(),
        x.rotary(&positions, 1e4, Pairing::Halves),
        x.rotary(&positions, 1e4, Pairing::Interleaved),
    ] {
        let how = layer.explain()?;
        assert!(how.temporaries.iter().sum::<usize>() < x.byte_size() / 64, "{how}");
    }
    Ok(())
}
