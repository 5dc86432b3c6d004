//! Expressions of several steps.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuarray::kernel::Elementwise;
use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, compile_for, with_stand_ins, without_fusion};
use cuarray::{Accuracy, DynExpr, Op, Reduction, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;

use crate::accuracy::Failures;
use crate::samples::{FORMS, Values, arrange, cpu, seeded, values};

crate::tests! {
    Gpu: trees_of_exact_steps_match_the_cpu, trees_give_the_same_bits_step_by_step, reductions_give_the_same_bits_step_by_step, an_expression_is_one_launch;
    alone Gpu: new_values_and_lengths_compile_nothing;
    Both: deep_expressions_are_split, wide_expressions_are_split, shared_values_are_computed_once, outputs_are_read_before_any_is_written;
    Gpu: repeated_calls_follow_their_operands, repeated_writes_follow_their_operands, quotients_by_a_scalar_are_exact;
    Both: wider_inputs_are_reduced_in_one_pass, repeated_values_are_right_at_any_size;
    Cpu: work_on_a_broadcast_operand_is_done_once;
    alone Cpu: no_temporary_is_full_size;
    Nvrtc: every_functor_compiles, generated_kernels_compile;
}

/// A seeded tree over mixed types and forms, which is the same on any stream. Notes its widest array's type.
fn tree(
    stream: &Stream,
    rng: &mut SmallRng,
    shape: &[usize],
    dtype: DType,
    depth: u32,
    only_exact: bool,
    widest: &Cell<usize>,
) -> Result<DynExpr<'static>> {
    if depth == 0 {
        widest.set(widest.get().max(dtype.size()));
        let own = [shape, shape, &shape[shape.len() - 1..]][rng.random_range(0..3)];
        let [array, _] =
            arrange(stream, &values(rng, dtype, own, Values::Tame)?, FORMS[rng.random_range(0..FORMS.len())])?;
        return Ok(array.into());
    }
    let of = if rng.random_bool(0.7) { dtype } else { DType::ALL[rng.random_range(0..15)] };
    let of = if only_exact { of.real() } else { of };
    // The sign of a NaN that a step makes is left open.
    let reads_sign = |op: Op| matches!(op, Op::Copysign | Op::IsSignNegative);
    let suits = |&&op: &&Op| op.accepts(of) && !reads_sign(op) && (!only_exact || op.accuracy(of) == Accuracy::Exact);
    let ops: Vec<_> = Op::ALL.iter().filter(suits).collect();
    let op = *ops[rng.random_range(0..ops.len())];
    let operand = |(place, of): (usize, DType)| match rng.random_range(0..4) {
        0 if place > 0 => Ok(Scalar::from(rng.random_range(-3.0..3.0)).cast(of).into()),
        fall => tree(stream, rng, shape, of, (depth - 1).saturating_sub(fall / 3), only_exact, widest),
    };
    Ok(DynExpr::apply(op, op.operand_types(of).enumerate().map(operand).collect::<Result<Vec<_>>>()?).cast(dtype))
}

#[derive(Clone, Copy)]
struct Draw {
    seed: u64,
    has_wider_input: bool,
}

fn each_tree(stream: &Stream, only_exact: bool, check: impl Fn(Draw, DynExpr, DynExpr) -> Result<()>) -> Result<()> {
    let mut failures = Failures::default();
    for seed in 0..45 {
        // The last two are large enough for tiles.
        let shapes = [&[70, 67][..], &[1001], &[3, 5, 9], &[900, 20], &[64, 130], &[560, 547], &[15_100, 20]];
        let (dtype, shape) = (DType::ALL[seed as usize % 15], shapes[seed as usize % shapes.len()]);
        let widest = Cell::new(0);
        let on = |stream| tree(stream, &mut seeded(seed), shape, dtype, 3, only_exact, &widest);
        let (tree, reference) = (on(stream)?, on(&cpu())?);
        let draw = Draw { seed, has_wider_input: widest.get() > dtype.size() };
        failures.note(check(draw, tree, reference), || format!("seed {seed} {dtype} {shape:?}"));
    }
    failures.finish()
}

fn trees_of_exact_steps_match_the_cpu(stream: &Stream) -> Result<()> {
    each_tree(stream, true, |_, fused, reference| compare(&fused.eval()?, &reference.eval()?, Tolerance::EXACT))
}

fn trees_give_the_same_bits_step_by_step(stream: &Stream) -> Result<()> {
    each_tree(stream, false, |_, tree, _| {
        let fused = tree.clone().eval()?;
        compare(&fused, &with_stand_ins(|| tree.clone().eval())?, Tolerance::EXACT)?;
        compare(&fused, &without_fusion(|| tree.eval())?, Tolerance::EXACT)
    })
}

fn reductions_give_the_same_bits_step_by_step(stream: &Stream) -> Result<()> {
    each_tree(stream, true, |Draw { seed, has_wider_input }, tree, reference| {
        let reduction =
            [Reduction::Sum, Reduction::ArgMax, Reduction::Var { ddof: 0 }, Reduction::Min][seed as usize / 4 % 4];
        let (reduction, axes) =
            (Some(reduction).filter(|r| r.accepts(tree.dtype().unwrap())).unwrap_or(Reduction::Sum), [0]);
        let reduce = |tree: DynExpr| tree.reduce(reduction, Some(&axes[..]).filter(|_| seed % 3 > 0));
        let fused = reduce(tree.clone())?;
        compare(&fused, &with_stand_ins(|| reduce(tree.clone()))?, Tolerance::EXACT)?;
        // Sums of floats are held to their bounds in table.rs. Their order follows the widest input's packs.
        let is_rounded = fused.dtype().is_inexact() && reduction != Reduction::Min;
        if !is_rounded {
            compare(&fused, &reduce(reference)?, Tolerance::EXACT)?;
        }
        if is_rounded && has_wider_input {
            return Ok(());
        }
        compare(&fused, &without_fusion(|| reduce(tree))?, Tolerance::EXACT)
    })
}

fn quotients_by_a_scalar_are_exact(stream: &Stream) -> Result<()> {
    let mut rng = seeded(3);
    let x: CuVector<f32> = values(&mut rng, DType::F32, &[1 << 18], Values::Wild)?.into_typed()?;
    let (ours, limit) = (x.to_device(stream)?, 2f32.powi(30));
    let edges =
        [limit, limit.next_up(), limit.recip(), limit.recip().next_down(), 2f32.next_down(), -3.0, 0.0, f32::NAN];
    let drawn: CuVector<f32> = values(&mut rng, DType::F32, &[100], Values::Wild)?.into_typed()?;
    for divisor in edges.into_iter().chain(drawn.to_vec()?) {
        compare(&(-&ours / divisor).eval()?, &(-&x / divisor).eval()?, Tolerance::EXACT)?;
    }
    Ok(())
}

fn an_expression_is_one_launch(stream: &Stream) -> Result<()> {
    let (x, y) = (CuMatrix::<f32>::ones(stream, [8, 8])?, CuVector::<i8>::ones(stream, 8)?);
    let mixed = || (x.t() * 2.0 + y.cast::<f32>()).tanh();
    let steps = |work: &dyn Fn() -> Result<()>| stream.capture(work).map(|(graph, ())| graph.steps());
    assert_eq!(steps(&|| mixed().eval().map(drop))?, 1);
    assert_eq!(steps(&|| mixed().sum_axis(0).map(drop))?, 1);
    assert_eq!(steps(&|| (mixed(), mixed().less(0.5), &x + 1.0).eval().map(drop))?, 1);
    assert_eq!(without_fusion(|| steps(&|| mixed().eval().map(drop)))?, 4);
    Ok(())
}

fn new_values_and_lengths_compile_nothing(stream: &Stream) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: no other thread of this process reads the environment now.
    unsafe { std::env::set_var("CUARRAY_CACHE_DIR", folder.path()) };
    let run = |rows: usize, len: usize| {
        let (x, value) = (CuMatrix::<f64>::ones(stream, [rows, len])?, len as f64);
        let expression = (&x * value + 1.0) * CuVector::ones(stream, len)?;
        assert_eq!(expression.clone().eval()?.get([rows - 1, len - 1])?, value + 1.0);
        assert_eq!(expression.sum_axis(1)?.get([0])?, value * (value + 1.0));
        Ok::<_, cuarray::Error>(std::fs::read_dir(folder.path()).unwrap().count())
    };
    let entries = run(2, 8)?;
    assert!(entries >= 2);
    assert_eq!([run(3, 7)?, run(1000, 2)?, run(5, 100_001)?], [entries; 3]);
    Ok(())
}

fn deep_expressions_are_split(stream: &Stream) -> Result<()> {
    const DEPTH: i64 = 100_000;
    let x = CuVector::from_slice(stream, &[1i64, 2, 3])?;
    let leaning_left = (0..DEPTH).fold(x.expr(), |sum, _| sum + &x);
    let leaning_right = (0..DEPTH / 10).fold(x.expr(), |sum, i| &x * i + sum);
    drop((0..DEPTH).fold(x.expr(), |sum, _| -sum));
    assert_eq!(leaning_left.eval()?.to_vec()?, [1, 2, 3].map(|x| x * (DEPTH + 1)));
    assert_eq!(leaning_right.sum()?.item()?, 6 * (1 + (0..DEPTH / 10).sum::<i64>()));
    Ok(())
}

fn wide_expressions_are_split(stream: &Stream) -> Result<()> {
    let arrays =
        (0..60).map(|i| CuMatrix::full(stream, [[1, 5], [4, 1]][i as usize / 40], i)).collect::<Result<Vec<_>>>()?;
    let mut total = CuMatrix::full(stream, [4, 5], 1000)?;
    total.update(|old| arrays.iter().fold(old * 0, |sum, array| sum + array) + old)?;
    assert_eq!(total.to_vec()?, [1000 + 59 * 30; 20]);
    let many = DynExpr::eval_all((0..30).map(|i| (&total + i).into_untyped()))?;
    assert_eq!(many[29].view().into_typed::<i32, cuarray::R2>()?.get([3, 4])?, 2799);
    Ok(())
}

fn shared_values_are_computed_once(stream: &Stream) -> Result<()> {
    let x = CuVector::from_slice(stream, &[1u64])?;
    assert_eq!((0..60).fold(x.expr(), |x, _| x.clone() + x).eval()?.to_vec()?, [1 << 60]);
    Ok(())
}

fn outputs_are_read_before_any_is_written(stream: &Stream) -> Result<()> {
    let rotate = || {
        let [mut a, mut b, mut c] = [1, 2, 3].map(|value| CuVector::full(stream, 1000, value).unwrap());
        (&mut a, &mut b, &mut c).update(|a, b, c| (b.expr(), c + a, a * b * 10))?;
        let mut lone = CuScalar::new(stream, 5)?;
        (&mut c, &mut lone).update(|c, lone| (c + lone, lone + 1))?;
        a.swap_with(&mut b)?;
        assert_eq!([a.to_vec()?, b.to_vec()?, c.to_vec()?], [[4; 1000], [2; 1000], [25; 1000]]);
        Ok(())
    };
    rotate().and(without_fusion(rotate))
}

/// Calls that look alike, but for their scalars, offsets and which operands are the same array.
fn repeated_calls_follow_their_operands(stream: &Stream) -> Result<()> {
    let on = |stream: &Stream| {
        let (mut rng, mut results) = (seeded(1), Vec::new());
        let mut arrays = [0, 1, 2].map(|i| CuVector::arange(stream, 100 * i, 100 * i + 40, 1).unwrap());
        for _ in 0..400 {
            let mut part = || (rng.random_range(0..3), [0, 1, 4][rng.random_range(0..3)]);
            let (parts, [j, k]) = ([part(), part()], [0; 2].map(|_| rng.random_range(0..3)));
            let [x, y] = parts.map(|(array, start): (usize, usize)| arrays[array].slice(start..start + 32).unwrap());
            results.push(match rng.random_range(0..9) {
                0 => (x * j + y * k).eval()?.to_vec()?,
                1 => (x.slice(..0)? * j).sum()?.cast().eval()?.to_vec()?,
                2 => (x - j).max()?.to_vec()?,
                3 => x.reshape([4, 8])?.matmul(y.reshape([8, 4])?)?.to_vec()?,
                4 => stack(1, [&x, &y])?.to_vec()?,
                // These take several launches, and temporaries.
                5 => concat(0, [x.view() + y.view(), y.square()])?.to_vec()?,
                6 => x.broadcast([3000, 32])?.max_axis(0)?.to_vec()?,
                7 => (x.broadcast([200, 32])? * j).cumsum(0)?.row(199)?.cast().eval()?.to_vec()?,
                _ => {
                    // SAFETY: nothing relies on the arrays staying as they are.
                    let from = unsafe { y.alias() };
                    arrays[parts[0].0].slice_mut(parts[0].1..parts[0].1 + 32)?.assign(&from + j)?;
                    arrays[parts[0].0].to_vec()?
                }
            });
        }
        Ok::<_, cuarray::Error>(results)
    };
    assert!(on(&cpu())? == on(stream)?);
    Ok(())
}

/// The same for tuples, `gemm`, `take`, `put` and a user's function.
fn repeated_writes_follow_their_operands(stream: &Stream) -> Result<()> {
    let on = |stream: &Stream| {
        let (mut rng, mut results) = (seeded(2), Vec::new());
        // SAFETY: the CUDA functions only compute.
        let functions = unsafe {
            [
                Elementwise::new("f", "int f(int x, int y) { return x ^ y; }", |x: i32, y: i32| x ^ y)?,
                Elementwise::new("f", "int f(int x, int y) { return x | y; }", |x: i32, y: i32| x | y)?,
            ]
        };
        let square = |first| CuVector::arange(stream, first, first + 16, 1)?.into_reshape([4, 4]);
        let (mut a, mut b, c) = (square(0)?, square(-7)?, square(3)?);
        for _ in 0..400 {
            let [j, k] = [0; 2].map(|_| rng.random_range(0..3));
            let indices = CuVector::from_slice(stream, &[j as i64, k as i64 + 1])?;
            match rng.random_range(0..6) {
                0 => (&mut a, &mut b).update(|a, b| {
                    let shared = a * j + &c;
                    (b * k + shared.clone(), shared)
                })?,
                1 => (&mut a, &mut b).update(|a, b| (b * k + (a * j + &c), a * k + &c))?,
                2 => a.gemm(j, &b, &c, k)?,
                3 => b.put(j as usize % 2, &indices, k + 5)?,
                4 => results.push(a.take(k as usize % 2, &indices)?.to_vec()?),
                _ => b.update(|b| functions[j as usize % 2].call(b, k) + &a)?,
            }
            results.extend([a.to_vec()?, b.to_vec()?]);
        }
        Ok::<_, cuarray::Error>(results)
    };
    assert!(on(&cpu())? == on(stream)?);
    Ok(())
}

/// The elements are small integers, so that any order gives the exact sums.
fn wider_inputs_are_reduced_in_one_pass(stream: &Stream) -> Result<()> {
    for [rows, columns] in [[3, 5], [700, 301], [40_000, 7], [2, 70_001]] {
        let values: Vec<_> = (0..rows * columns).map(|i| (i * i % 13) as f64).collect();
        let wide = CuMatrix::from_shape(stream, [rows, columns], &values)?;
        let sum = |line: &mut dyn Iterator<Item = &f64>| line.sum::<f64>() as f32;
        let down: Vec<_> = (0..columns).map(|first| sum(&mut values[first..].iter().step_by(columns))).collect();
        let across: Vec<_> = values.chunks(columns).map(|row| sum(&mut row.iter())).collect();
        assert_eq!(wide.cast::<f32>().sum_axis(0)?.to_vec()?, down);
        assert_eq!(wide.cast::<Complex<f32>>().eval()?.abs().sum_axis(1)?.to_vec()?, across);
    }
    let z = CuVector::<Complex<f32>>::ones(stream, 100)?;
    assert_eq!(stream.capture(|| z.abs().max().map(drop))?.0.steps(), 1);
    Ok(())
}

/// On both sides of the sizes from which they are computed beforehand.
fn repeated_values_are_right_at_any_size(stream: &Stream) -> Result<()> {
    for [rows, columns] in [[63, 64], [64, 64], [7, 5000], [8, 5000], [2047, 2048], [2048, 2048]] {
        let count = |len: usize| CuVector::arange(stream, 1, len as i32 + 1, 1);
        let (row, column) = (count(columns)?, count(rows)?.into_reshape([rows, 1])?);
        let (mut x, three) = (count(rows * columns)?.into_reshape([rows, columns])?, count(2)?.sum()?);
        let expected = |formula: &dyn Fn(i32, i32, i32) -> i32| -> Vec<i32> {
            let at = |i: i32| formula(i + 1, i / columns as i32 + 1, i % columns as i32 + 1);
            (0..(rows * columns) as i32).map(at).collect()
        };
        let (of_row, of_column) = (|| &row % (three.cast::<i32>() % 2 + 6), || (&column * 3) % 5);
        let mixed = || (&x + of_row()) * of_column() - (of_row() % 4);
        let values = expected(&|x, column, row| (x + row % 7) * (column * 3 % 5) - row % 7 % 4);
        assert!(mixed().eval()?.to_vec()? == values);
        assert_eq!(mixed().sum()?.item()?, values.iter().map(|&value| i64::from(value)).sum::<i64>());
        let repeated = || row.broadcast([rows, columns]).map(|row| row % 7);
        assert_eq!(repeated()?.sum_axis(0)?.get([5])?, 6 * rows as i64);
        x.assign(of_column())?;
        assert!(x.to_vec()? == expected(&|_, column, _| column * 3 % 5));
    }
    Ok(())
}

fn work_on_a_broadcast_operand_is_done_once(stream: &Stream) -> Result<()> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: the CUDA function only computes.
    let counted = unsafe {
        Elementwise::new("f", "float f(float x) { return x; }", |x: f32| {
            CALLS.fetch_add(1, Ordering::Relaxed);
            x
        })
    }?;
    let (x, row) = (CuMatrix::<f32>::ones(stream, [300, 200])?, CuVector::<f32>::ones(stream, 200)?);
    assert_eq!((&x * counted.call(&row)).eval()?.get([299, 199])?, 1.0);
    assert_eq!((&x + counted.call(&row)).sum()?.item()?, 120_000.0);
    assert_eq!(CALLS.load(Ordering::Relaxed), 400);
    Ok(())
}

fn no_temporary_is_full_size(stream: &Stream) -> Result<()> {
    let mut x = CuVector::<f32>::ones(stream, 1 << 18)?;
    x.update(|x| (x * 2.0 + x).sqrt() * x)?;
    assert!((x.square() - 3.0).abs().max()?.item()? < 1e-6);
    assert!(stream.device().pool().usage().peak < x.byte_size() + 4096);
    Ok(())
}

/// All the operations of a type in one expression.
fn every_functor_compiles(stream: &Stream) -> Result<()> {
    for (dtype, architecture) in
        [(DType::Bool, 75), (DType::I64, 80), (DType::F64, 90), (DType::C64, 90), (DType::BF16, 75)]
    {
        // The widest type keeps the packs, and so the code, short.
        let x = DynExpr::from(DynTensor::filled(stream, &[2], Complex::new(1.0, 0.0).into())?).cast(dtype);
        for ops in Op::ALL.iter().filter(|op| op.accepts(dtype)).collect::<Vec<_>>().chunks(30) {
            let apply = |x: DynExpr<'static>, op: &&Op| {
                DynExpr::apply(**op, op.operand_types(dtype).map(|of| x.clone().cast(of))).cast(dtype)
            };
            compile_for(ops.iter().fold(x.clone(), apply), architecture)?;
        }
    }
    Ok(())
}

fn generated_kernels_compile(stream: &Stream) -> Result<()> {
    [DType::U8, DType::F16, DType::F32, DType::C32].into_iter().try_for_each(|dtype| {
        compile_for(tree(stream, &mut seeded(dtype as u64), &[2, 3], dtype, 2, false, &Cell::new(0))?, 90)
    })
}
