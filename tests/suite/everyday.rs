//! Patterns, statistics and constructors, against `tests/fixtures/generate_everyday.py` and against the CPU.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, check_against_cpu, compare, without_fusion};
use cuarray::{DynExpr, Op, Reduction, Result, Scalar, broadcast_shapes, index_grid};

use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::assert_error;
use crate::numpy::cases;
use crate::operation::REDUCTIONS;
use crate::samples::{FORMS, Form, Values, WRITABLE, arrange, cpu, seeded, values};

crate::tests! {
    Both: operations_match_numpy, layouts_and_devices_change_nothing, statistics_hold_at_extreme_scales,
        typed_methods_drop_their_axes, repeats_fit_a_capacity, constructors_give_numpys_values, mistakes_are_errors;
    Gpu: large_joins_match_the_cpu;
    Cpu: borders_are_not_stored;
}

/// An operation by its name and numbers, such as `tile:2,1`. Reductions drop their axes.
fn run(call: &str, inputs: Vec<DynExpr>) -> Result<DynTensor> {
    let (name, numbers) = call.split_once(':').expect("a call has a colon");
    let signed: Vec<isize> = numbers.split(',').flat_map(str::parse).collect();
    let sizes: Vec<usize> = signed.iter().map(|&number| number as usize).collect();
    let (x, real) = (inputs[0].clone(), inputs[0].dtype()?.real());
    let padded = |border| x.clone().pad_with(sizes.as_chunks().0, border);
    let dropped =
        |kept: DynExpr| sizes.iter().rev().try_fold(kept.eval()?, |array, &axis| array.into_remove_axis(axis));
    let number = |value: f64| Scalar::from(value).cast(real);
    match name {
        "edge" => padded(Border::Edge),
        "reflect" => padded(Border::Reflect),
        "symmetric" => padded(Border::Symmetric),
        "wrap" => padded(Border::Wrap),
        "tile" => x.tile(&sizes),
        "repeat" => x.repeat(signed[0], sizes[1]),
        "diff" => x.diff(signed[0], sizes[1]),
        "gradient" => x.gradient(signed[0], 0.25),
        "tril" => x.tril(signed[0]),
        "triu" => x.triu(signed[0]),
        "ravel" => x.ravel(),
        "move_axis" => x.move_axis(signed[0], signed[1]),
        "windows" => x.windows(signed[0], sizes[1]),
        "unstack" => DynExpr::stack(0, x.unstack(signed[0])?),
        "xy" => DynExpr::stack(0, DynExpr::meshgrid(&inputs, GridOrder::Xy)),
        "ij" => DynExpr::stack(0, DynExpr::meshgrid(&inputs, GridOrder::Ij)),
        "nan_to_num" => x.nan_to_num(number(7.0), number(-8.0), number(9.0)),
        "isclose" => x.isclose(inputs[1].clone(), 0.125, 0.125),
        "repeat_each" => return x.repeat_each(signed[0], inputs[1].clone()),
        "cov" => return x.cov(signed[0], 1),
        "corrcoef" => return x.corrcoef(signed[0]),
        "count_nonzero" => return dropped(x.count_nonzero_along(&sizes[..])),
        "logsumexp" => return dropped(x.logsumexp_along(Some(&sizes))),
        "weighted_mean" => return dropped(x.weighted_mean_along(inputs[1].clone(), &sizes[..])),
        _ => {
            let known = REDUCTIONS.iter().find(|(known, _)| Some(*known) == name.strip_prefix("nan_"));
            return dropped(x.nan_reduced(known.expect("a reduction's name").1, &sizes[..]));
        }
    }
    .eval()
}

/// For a statistic of `count` values that lie within `size` of zero: the bound on a mean, with four further roundings.
fn tolerance(call: &str, dtype: DType, count: usize, size: f64) -> Tolerance {
    let rounds = [
        "gradient",
        "cov",
        "corrcoef",
        "logsumexp",
        "weighted",
        "nan_sum",
        "nan_prod",
        "nan_mean",
        "nan_var",
        "nan_std",
    ];
    if !rounds.iter().any(|name| call.starts_with(name)) {
        return Tolerance::EXACT;
    }
    let [epsilon, working] =
        [dtype, if dtype.size() == 2 { DType::F32 } else { dtype }].map(|of| epsilon_and_tiniest(of).0);
    let bound = ((count.max(1) as f64).log2() + 6.0) * working;
    Tolerance::within(epsilon + bound, bound * size)
}

/// Checks numbered cases on several threads, as fused ones each compile kernels of their own.
fn side_by_side<C: Sync>(cases: &[C], check: impl Fn(usize, &C) -> (Result<()>, String) + Sync) -> Result<()> {
    let (threads, check) = (std::thread::available_parallelism().map_or(1, usize::from), &check);
    let mut failures = Failures::default();
    std::thread::scope(|scope| {
        let share =
            |first| cases.iter().enumerate().skip(first).step_by(threads).map(|(number, case)| check(number, case));
        let workers = Vec::from_iter((0..threads).map(|first| {
            let share = share(first);
            scope.spawn(|| Vec::from_iter(share))
        }));
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .for_each(|(outcome, case)| failures.note(outcome, || case));
    });
    failures.finish()
}

fn operations_match_numpy(stream: &Stream) -> Result<()> {
    let cases = cases(&cpu(), include_str!("../fixtures/everyday.txt")).collect::<Result<Vec<_>>>()?;
    side_by_side(&cases, |number, (call, inputs, expected)| {
        let size = if inputs[0].dtype().is_inexact() { 4.0 } else { 128.0 };
        let tolerance = tolerance(call, expected.dtype(), inputs[0].len(), size);
        let on = |form| {
            let placed = inputs.iter().map(|input| arrange(stream, input, form).map(|[array, _]| array.into()));
            compare(&run(call, placed.collect::<Result<_>>()?)?, expected, tolerance)
        };
        let fused = if number % 29 == 0 { on(Form::Dense) } else { Ok(()) };
        let unfused = without_fusion(|| [Form::Dense, FORMS[1 + number % 5]].into_iter().try_for_each(on));
        (fused.and(unfused), format!("{call} {} {:?}", inputs[0].dtype(), inputs[0].shape()))
    })
}

/// On both sides of the size up to which a join is one kernel, and of lines that fit in registers.
fn layouts_and_devices_change_nothing(stream: &Stream) -> Result<()> {
    let borders = ["edge:2,1,0,3", "reflect:3,3,3,3", "symmetric:0,1,2,0", "wrap:1,1,90,1"];
    let moves = ["tile:2,2", "repeat:1,3", "tril:-2", "diff:1,2", "windows:0,3", "gradient:0"];
    let statistics =
        ["count_nonzero:0", "nan_mean:0", "nan_std:1", "nan_var:0,1", "nan_max:1", "weighted_mean:1", "corrcoef:0"];
    let small = DType::ALL.map(|dtype| (dtype, [9, 21], false));
    let sizes = [&small[..], &[(DType::F32, [40, 33], true), (DType::F32, [17_001, 33], true)]].concat();
    let calls = borders.into_iter().chain(moves).chain(statistics);
    let mut cases = Vec::from_iter(calls.flat_map(|call| sizes.iter().map(move |&size| (call, size))));
    cases.retain(|&(call, (dtype, ..))| !(call == "nan_max:1" && dtype.is_complex()));

    side_by_side(&cases, |number, &(call, (dtype, shape, fuses))| {
        let is_exact = tolerance(call, dtype, 1, 1.0) == Tolerance::EXACT;
        let (drawn, kind) = if is_exact { (dtype, Values::Wild) } else { (dtype.mean(), Values::Tame) };
        let on = |stream: &Stream, form| {
            let x = DynExpr::from(values(&mut seeded(number as u64), drawn, &shape, kind)?).cast(dtype).eval()?;
            let [x, _] = arrange(stream, &x, form)?;
            let weights = DynExpr::from(CuVector::linspace(stream, 1.0f64, 2.0, shape[1])?).cast(dtype.mean().real());
            // A view of an expression takes other paths than one of an array.
            let [is_true, zero] = [Scalar::from(true), Scalar::from(0).cast(dtype)].map(DynExpr::from);
            run(
                call,
                vec![
                    if number % 2 == 0 { x.into() } else { DynExpr::apply(Op::Select, [is_true, x.into(), zero]) },
                    weights,
                ],
            )
        };
        let form = FORMS[number / 2 % WRITABLE];
        let outcome = on(&cpu(), Form::Dense).and_then(|expected| {
            let actual = if fuses { on(stream, form) } else { without_fusion(|| on(stream, form)) }?;
            compare(&actual, &expected, tolerance(call, expected.dtype(), shape[0] * shape[1], 4.0))
        });
        (outcome, format!("{call} {dtype} {shape:?} {form:?}"))
    })
}

/// From the size at which a part's copy has a kernel of its own, with rows that start at every alignment.
fn large_joins_match_the_cpu(stream: &Stream) -> Result<()> {
    side_by_side(
        &[(DType::U8, [4100, 8201]), (DType::F16, [2100, 8001]), (DType::F32, [30_001, 300])],
        |_, &(dtype, shape)| {
            let on = |stream: &Stream| {
                let counts = CuVector::arange(stream, 0, shape[0] * shape[1], 1)?.into_reshape(shape)?;
                let x = DynExpr::from((counts % 251).into_untyped().cast(dtype).eval()?);
                let padded = x.pad(&[[1, 2], [3, 4]], Scalar::from(7).cast(dtype)).eval()?;
                let rolled = DynExpr::from(padded).roll(1, 5).eval()?;
                DynExpr::from(rolled).pad_with(&[[3, 0], [1, 1]], Border::Reflect).eval()
            };
            (check_against_cpu(stream.device(), Tolerance::EXACT, on), format!("{dtype} {shape:?}"))
        },
    )
}

fn statistics_hold_at_extreme_scales(stream: &Stream) -> Result<()> {
    const NAN: f32 = f32::NAN;
    let near = |actual: f32, expected: f32| {
        assert!((actual - expected).abs() <= 8.0 * f32::EPSILON * expected.abs(), "{actual} is not {expected}")
    };
    let vector = |values: &[f32]| CuVector::from_slice(stream, values);
    near(vector(&[3e38, NAN, 3e38])?.nan_mean()?.item()?, 3e38);
    near(vector(&[3e38, NAN, 3e38, 3e38, -3e38])?.nan_std(0)?.item()?, 3e38 * 0.75f32.sqrt());
    near(vector(&[1e-30, NAN, -1e-30])?.nan_std(0)?.item()?, 1e-30);
    // The mean lies halfway between two neighbouring floats.
    near(vector(&[1e8, NAN, 1e8 + 8.0, NAN])?.nan_var(0)?.item()?, 16.0);
    assert_eq!(vector(&[0.1, 0.1, NAN, 0.1])?.nan_var(1)?.item()?, 0.0);
    assert_eq!(vector(&[1e-45, NAN, NAN, NAN])?.nan_mean()?.item()?, 1e-45);
    near(vector(&[1e8, 1e8 + 8.0])?.cov(0, 0)?.get([0, 0])?, 16.0);
    near(vector(&[1.5e19, -1.5e19])?.tile(500).cov(0, 0)?.get([0, 0])?, 2.25e38);
    // The products overflow with both signs, and so does their mean.
    let huge = CuMatrix::from_nested(stream, &[[3e30f32, -2e30, -1e30], [-3e30, -1e30, 4e30], [1.0, 0.0, -1.0]])?;
    let (real, complex) = (huge.cov(1, 0)?, (huge.cast() * Complex::new(0.6f32, 0.8)).cov(1, 0)?);
    assert_eq!([real.get([0, 1])?, complex.get([0, 1])?.re], [f32::NEG_INFINITY; 2]);
    near(real.get([0, 2])?, 4e30 / 3.0);
    for (x, weight) in [(3e38, 1e38), (1e-30, 1e-30)] {
        near(vector(&[x, x / 2.0])?.weighted_mean(vector(&[weight, 3.0 * weight])?)?.item()?, 0.625 * x);
        let rows = CuMatrix::from_nested(stream, &[[x, x, -x, x], [1.0, -1.0, -1.0, 1.0]])?;
        let correlations = rows.corrcoef(1)?.to_vec()?;
        assert_eq!([correlations[0], correlations[3]], [1.0; 2]);
        near(correlations[1], 3f32.sqrt().recip());
    }
    assert_eq!(vector(&[1.0, 2.0])?.weighted_mean(vector(&[f32::MAX; 2])?)?.item()?, 1.5);
    assert_eq!(vector(&[1.0, 2.0])?.weighted_mean(1e-45)?.item()?, 1.5);
    // More than f16 can count.
    let halves = CuVector::full(stream, 70_000, f16::from_f32(3.0))?;
    assert_eq!([halves.nan_mean()?.item()?, halves.weighted_mean(&halves)?.item()?], [f16::from_f32(3.0); 2]);
    assert!(vector(&[2.0; 3])?.corrcoef(0)?.get([0, 0])?.is_nan() && vector(&[])?.cov(0, 1)?.get([0, 0])?.is_nan());
    Ok(())
}

fn typed_methods_drop_their_axes(stream: &Stream) -> Result<()> {
    let m = CuMatrix::from_nested(stream, &[[0.0f64, f64::NAN, 4.0], [1.0, 3.0, 8.0]])?;
    assert_eq!((m.nan_sum()?.item()?, m.nan_min_axis(-1)?.to_vec()?), (16.0, vec![0.0, 1.0]));
    assert_eq!((m.nan_max_axes([0])?.to_vec()?, m.count_nonzero_axis(1)?.to_vec()?), (vec![1.0, 3.0, 8.0], vec![2, 3]));
    assert_eq!((m.along(0).nan_var(0) + m.along(0).nan_mean()).eval()?.to_vec()?, [0.75, 3.0, 10.0]);
    let weights = CuVector::from_slice(stream, &[1.0, 1.0, 2.0])?;
    assert_eq!(m.along(1).weighted_mean(&weights).eval()?.get([1, 0])?, 5.0);
    let large = CuVector::from_slice(stream, &[1000.0f64; 2])?;
    assert!((large.logsumexp()?.item()? - 1000.0 - 2f64.ln()).abs() < 1e-12);
    let powers = CuVector::from_slice(stream, &[3, -1, 0])?;
    assert_eq!(
        (weights.powi_each(&powers).eval()?.to_vec()?, powers.pow(2).eval()?.to_vec()?),
        (vec![1.0; 3], vec![9, 1, 0])
    );

    let mut cube = CuVector::arange(stream, 0, 12, 1)?.into_reshape([2, 3, 2])?;
    cube.move_axis_mut(-1, 0)?.index_mut(0, 1)?.fill(0)?;
    assert_eq!(cube.unstack(1)?[2].ravel()?.to_vec()?, [4, 0, 10, 0]);
    let windows = cube.windows(1, 2)?;
    assert_eq!((windows.shape(), windows.is_read_only(), windows.get([1, 1, 0, 1])?), (&[2, 2, 2, 2][..], true, 10));
    Ok(())
}

fn repeats_fit_a_capacity(stream: &Stream) -> Result<()> {
    let (x, mut counts) = (CuVector::from_slice(stream, &[7, 8, 9])?, CuVector::from_slice(stream, &[1i64, 0, 2])?);
    let (graph, (repeated, total)) = stream.capture(|| x.repeat_each_within(0, &counts, 4))?;
    graph.replay()?;
    assert_eq!((repeated.to_vec()?, total.item()?), (vec![7, 9, 9, 0], 3));
    counts.write_from(&[0, 4, 0]).and_then(|()| graph.replay())?;
    assert_eq!((repeated.to_vec()?, total.item()?), (vec![8; 4], 4));
    counts.write_from(&[1, 4, 0]).and_then(|()| graph.replay())?;
    assert_error!(repeated.to_vec(), Shape, "the counts add to 5, but the capacity is 4");
    assert_error!(total.item(), Shape, "capacity");
    assert_error!(stream.capture(|| x.repeat_each(0, &counts)), Capture, "given a capacity");
    assert_error!(x.repeat_each(0, &counts - 1), Argument, "a count is negative");
    assert_error!(x.repeat_each_within(0, &counts - 1, 9)?.0.to_vec(), Argument, "a count is negative");
    // Their sum wraps to zero.
    assert_error!(
        x.repeat_each(0, CuVector::from_slice(stream, &[i64::MAX, i64::MAX, 2])?),
        Shape,
        "the counts add to"
    );
    assert_error!(x.repeat_each(0, counts.slice(1..)?), Shape, "do not fit axis 0");

    let many = CuVector::arange(stream, 0, 30_000, 1)?;
    let expected: Vec<_> = (0..30_000).flat_map(|value| vec![value; value as usize % 5]).collect();
    assert_eq!(many.repeat_each(0, &many % 5)?.to_vec()?, expected);
    Ok(())
}

fn constructors_give_numpys_values(stream: &Stream) -> Result<()> {
    let wide = CuMatrix::<i8>::rectangular_eye(stream, [3, 2], -1)?;
    assert_eq!(wide.to_vec()?, [0, 0, 1, 0, 0, 1]);
    assert_eq!(CuMatrix::<i8>::rectangular_eye(stream, [1, 2], isize::MIN)?.to_vec()?, [0, 0]);
    let (zeros, ones, sevens) = (wide.t().zeros_like()?, wide.ones_like()?, wide.full_like(7)?);
    assert_eq!(
        (zeros.shape(), zeros.to_vec()?, ones.to_vec()?, sevens.to_vec()?),
        (&[2, 3][..], vec![0; 6], vec![1; 6], vec![7; 6])
    );
    assert_eq!(CuVector::linspace_without_end(stream, 1.0f64, -1.0, 4)?.to_vec()?, [1.0, 0.5, 0.0, -0.5]);
    assert!(CuVector::linspace_without_end(stream, 0.0f32, 1.0, 0)?.is_empty());
    assert_eq!(CuVector::logspace(stream, -30.0f32, 30.0, 5, 10.0)?.to_vec()?, [1e-30, 1e-15, 1.0, 1e15, 1e30]);
    assert_eq!(index_grid::<u8, _>([2, 2]).eval_on(stream)?.to_vec()?, [0, 0, 1, 1, 0, 1, 0, 1]);
    assert_eq!(broadcast_shapes(&[&[3, 1], &[], &[2, 1, 4]])?, [2, 3, 4]);
    Ok(())
}

fn mistakes_are_errors(stream: &Stream) -> Result<()> {
    let (m, empty) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuVector::<f32>::zeros(stream, 0)?);
    assert_error!(empty.pad_with([[0, 1]], Border::Wrap).eval(), Shape, "no elements to extend");
    assert_error!(m.pad_with([[1, 1]], Border::Edge).eval(), Shape, "do not fit");
    for border in [Border::Edge, Border::Reflect, Border::Wrap] {
        assert_error!(m.pad_with([[0, 0], [usize::MAX, 1]], border).eval(), Shape, "too many elements");
    }
    assert_error!(m.tile([usize::MAX]).eval(), Shape, "tile", "too many elements");
    assert_error!(m.repeat(2, 1).eval(), Index, "repeat", "no axis 2");
    assert_error!(empty.tril(0).eval(), Shape, "tril", "fewer than two axes");
    assert_error!(m.slice(..1)?.gradient(0, 1.0).eval(), Shape, "fewer than two elements");
    assert_error!(m.gradient(0, 0.0).eval(), Argument, "no spacing");
    assert_error!(m.windows(0, 3), Shape, "none of size 3");
    assert_error!(m.move_axis(0, -3), Index, "no axis -3");
    assert_error!(meshgrid([&m], GridOrder::Xy)[0].clone().eval(), Shape, "not that of a vector");
    assert_error!(m.weighted_mean_axis(0, m.row(0)?), Shape, "weights of shape [3]");
    assert_error!(empty.nan_max(), Shape, "nothing to choose from");
    assert_error!(m.insert_axis(0)?.cov(0, 1), Shape, "a vector or a matrix");
    assert_error!(DynExpr::from(&m).nan_reduced(Reduction::Any, ..).eval(), Argument, "no nan_any");
    assert_error!(CuVector::logspace(stream, 0.0f32, 1.0, 2, -1.0), Argument, "base");
    assert_error!(broadcast_shapes(&[&[2], &[3]]), Shape, "do not broadcast");
    Ok(())
}

/// The elements take one launch, and all the borders another. Repeated rows take their own.
fn borders_are_not_stored(stream: &Stream) -> Result<()> {
    let x = CuMatrix::<f32>::zeros(stream, [1000, 1000])?;
    for border in [Border::Edge, Border::Reflect, Border::Symmetric, Border::Wrap] {
        let how = x.pad_with([[3, 3]; 2], border).explain()?;
        let launches = how.passes.iter().map(|pass| pass.kernels.len()).sum::<usize>();
        assert!(how.temporaries.is_empty() && launches == if border == Border::Edge { 4 } else { 2 }, "{how}");
    }
    Ok(())
}
