//! Iterative solves in graphs and loops.

use cuarray::prelude::*;
use cuarray::sparse::{CsrMatrix, Jacobi, Solver};
use cuarray::testing::{Tolerance, compare, specs};
use cuarray::{Field, Result};

use super::solvers::{METHODS, chain, figures, residual, solver};
use crate::assert_error;
use crate::samples::occupy;

crate::tests! {
    Both: real_solves_replay, complex_solves_replay, failures_belong_to_their_replays, solves_run_in_loops,
        closures_are_recorded, solves_with_no_steps_replay, long_cycles_replay;
    alone Gpu: a_replay_does_not_wait;
}

fn with_jacobi<'a, T>(solver: Solver<'a, T>, jacobi: Option<&'a Jacobi<T>>) -> Solver<'a, T> {
    if let Some(jacobi) = jacobi { solver.preconditioner(jacobi) } else { solver }
}

/// Each method, with and without a preconditioner.
fn variants() -> impl Iterator<Item = (&'static str, bool)> {
    METHODS.into_iter().flat_map(|method| [(method, false), (method, true)])
}

fn check_replays<T: Field>(stream: &Stream, tolerance: f64) -> Result<()> {
    for (method, is_preconditioned) in variants() {
        let (a, ramp) = chain::<T>(stream, method, 300)?;
        let (jacobi, mut b) = (Jacobi::new(a.diagonal(0)?)?, CuVector::<T>::zeros(stream, 300)?);
        let mut solver = with_jacobi(solver(method), is_preconditioned.then_some(&jacobi)).tolerance(tolerance);
        let (graph, (x, found)) = stream.capture(|| solver.solve(&a, &b))?;
        for (shift, scale) in [1.0, f64::NAN, 1e-30, 0.0, 1e30, f64::INFINITY, -3.0].into_iter().enumerate() {
            b.assign(ramp.roll(0, shift as isize) * scale)?;
            graph.replay()?;
            if !scale.is_finite() {
                assert_error!(x.to_vec(), Numerical, method, "right side");
                continue;
            }
            let (expected, expected_found) = solver.solve(&a, &b)?;
            assert_eq!(figures(&found)?, figures(&expected_found)?, "{method} {} at {scale:e}", T::DTYPE);
            compare(&x, &expected, Tolerance::EXACT)?;
            if scale == 0.0 {
                assert!(figures(&found)? == (0, 0.0) && x.equals(&b)?);
            } else {
                // The residual that the solver computes is rounded too.
                assert!(found.steps.item()? > 3 && residual(&a, &x, &b)? <= 1.05 * tolerance, "{method} at {scale:e}");
            }
        }
    }
    Ok(())
}

fn real_solves_replay(stream: &Stream) -> Result<()> {
    check_replays::<f32>(stream, 1e-5).and_then(|()| check_replays::<f64>(stream, 1e-12))
}

fn complex_solves_replay(stream: &Stream) -> Result<()> {
    check_replays::<Complex<f32>>(stream, 1e-5)
}

fn failures_belong_to_their_replays(stream: &Stream) -> Result<()> {
    for (method, is_preconditioned) in variants() {
        let (hard, b) = chain::<f32>(stream, method, 40)?;
        let easy = CsrMatrix::from_diagonals(stream, [40, 40], [(-1, 0.0), (0, 2.0), (1, 0.0)])?;
        let mut a = hard.scaled(1)?;
        let solve = |a: &CsrMatrix<f32>, x: &mut CuVector<f32>| {
            let jacobi = is_preconditioned.then(|| Jacobi::new(a.diagonal(0)?)).transpose()?;
            x.fill(0.0)?;
            with_jacobi(solver(method), jacobi.as_ref()).max_steps(3).solve_from(a, &b, x)
        };
        let (mut x, mut expected) = (CuVector::zeros(stream, 40)?, CuVector::zeros(stream, 40)?);
        let (graph, (found, total)) = stream.capture(|| Ok((solve(&a, &mut x)?, x.sum()?)))?;
        let broken = hard.values().greater(2.0).select(hard.values(), f32::NAN).eval()?;
        for (values, cause) in [
            (hard.values().to_contiguous()?, "after 3 steps"),
            (broken, "NaN"),
            (
                CuVector::zeros(stream, hard.values().len())?,
                if is_preconditioned { "element 0" } else { "stopped falling" },
            ),
        ] {
            a.values_mut().assign(&values)?;
            graph.replay()?;
            assert_error!(stream.synchronize(), Numerical, cause);
            assert_error!(total.item(), Numerical, cause);
            let error = solve(&a, &mut expected).err();
            assert_eq!(x.take_error()?, error);
            if cause == "after 3 steps" {
                let (steps, least) = figures(&found)?;
                assert!(steps == 3 && (least / residual(&a, &x, &b)? - 1.0).abs() < 1e-3, "{method}: {found:?}");
                assert!(error.is_some_and(|error| error.to_string().contains(&format!("{least:.2e}"))));
                compare(&x, &expected, Tolerance::EXACT)?;
            }

            // The next replay starts afresh.
            a.values_mut().assign(easy.values())?;
            graph.replay()?;
            assert!(x.allclose(&b / 2.0, 1e-6, 0.0)? && found.steps.item()? == 1 && total.item().is_ok());
        }
    }
    Ok(())
}

/// Implicit steps in time, each from the last one's solution.
fn solves_run_in_loops(stream: &Stream) -> Result<()> {
    const COUNT: usize = 9;
    for (method, is_preconditioned) in variants() {
        let (a, start) = chain::<f64>(stream, method, 50)?;
        let jacobi = Jacobi::new(a.diagonal(0)?)?;
        let mut solver = with_jacobi(solver(method), is_preconditioned.then_some(&jacobi)).tolerance(1e-10);
        let (mut expected, mut expected_steps) = (start.clone(), Vec::new());
        for _ in 0..COUNT {
            expected_steps.push(solver.solve_from(&a, expected.clone(), &mut expected)?.steps.item()?);
        }

        let (mut x, mut steps, mut calls) = (start.clone(), CuVector::zeros(stream, COUNT)?, 0);
        stream.repeat(COUNT, |step| {
            calls += 1;
            steps.put(0, step, solver.solve_from(&a, x.clone(), &mut x)?.steps)
        })?;
        assert_eq!((calls, steps.to_vec()?), (2, expected_steps), "{method}");
        compare(&x, &expected, Tolerance::EXACT)?;

        // A loop that rebinds its solution, and ends by itself.
        let (mut x, small) = (start.clone(), (expected.norm()? * 1.001).eval()?);
        let taken = stream.repeat_until(100, |_| {
            x = solver.solve(&a, &x)?.0;
            x.norm()?.less(&small).eval()
        })?;
        assert!(taken.item()? == COUNT as i64 && x.allclose(&expected, 0.0, 1e-8)?, "{method}");

        // Only the third round fails.
        let mut x = start.clone();
        stream.repeat(COUNT, |step| solver.solve_from(&a, &start / (step - 2).cast::<f64>(), &mut x).map(drop))?;
        assert_error!(x.to_vec(), Numerical, "right side");
    }
    Ok(())
}

fn closures_are_recorded(stream: &Stream) -> Result<()> {
    for method in METHODS {
        let (a, b) = chain::<f64>(stream, method, 30)?;
        let dense = a.to_dense()?;
        // The preconditioner is a solve of its own.
        let inner = |r: &CuVector<f64>| Ok(solver(method).tolerance(1e-12).solve(&dense, r)?.0);
        let mut outer = solver(method).tolerance(1e-9).preconditioner(inner);
        let (graph, (x, found)) = stream.capture(|| outer.solve(|x: &CuVector<f64>| a.matmul(x), &b))?;
        graph.replay()?;
        assert!(found.steps.item()? == 1 && residual(&a, &x, &b)? <= 1e-9, "{method}: {found:?}");

        let waits = |x: &CuVector<f64>| x.get([0]).and_then(|_| a.matmul(x));
        assert!(solver(method).solve(waits, &b)?.0.allclose(&x, 0.0, 1e-3)?);
        assert_error!(stream.capture(|| solver(method).solve(waits, &b)), Capture, "reading a value");
        let mut kept = Vec::new();
        let keeps = |x: &CuVector<f64>| (kept.push(x.clone()), a.matmul(x)).1;
        assert_error!(stream.capture(|| solver(method).solve(keeps, &b)), Capture, method, "keeps an array");
        let (mut rng, mut noise) = (Rng::new(1), b.clone());
        let draws = |x: &CuVector<f64>| rng.fill_uniform(&mut noise, 0.0..1.0).and_then(|()| a.matmul(x));
        assert_error!(stream.capture(|| solver(method).solve(draws, &b)), Capture, method, "random numbers");
    }
    Ok(())
}

fn solves_with_no_steps_replay(stream: &Stream) -> Result<()> {
    for method in METHODS {
        let (a, b) = chain::<f64>(stream, method, 30)?;
        let mut x = CuVector::zeros(stream, 30)?;
        let (graph, found) = stream.capture(|| solver(method).solve_from(&a, &b, &mut x))?;
        graph.replay()?;
        let (solution, (steps, least)) = (x.clone(), figures(&found)?);
        graph.replay()?;
        assert!(steps > 0 && figures(&found)? == (0, least) && x.equals(&solution)?, "{method}: {found:?}");

        let (graph, (x, _)) = stream.capture(|| solver(method).max_steps(0).solve(&a, &b))?;
        assert_error!(graph.replay().and_then(|()| x.to_vec()), Numerical, "after 0 steps");
        let (nothing, none) = (CsrMatrix::from_diagonals(stream, [0, 0], [(0, 1.0)])?, b.slice(..0)?);
        let (graph, (_, found)) = stream.capture(|| solver(method).solve(&nothing, none))?;
        assert_eq!(graph.replay().and_then(|()| figures(&found))?, (0, 0.0));
    }
    Ok(())
}

/// The rotations of a column no longer fit in one block. A cyclic shift makes no progress until its last step.
fn long_cycles_replay(stream: &Stream) -> Result<()> {
    const LEN: usize = 300;
    let turn = Complex::new(0.6f64, 0.8);
    let a = CsrMatrix::from_diagonals(stream, [LEN; 2], [(-1, turn), (0, turn * 0.1), (LEN as isize - 1, turn)])?;
    let mut b = CuVector::zeros(stream, LEN)?;
    b.set([0], turn)?;
    let mut solver = Solver::gmres(LEN).tolerance(1e-10);
    let (graph, replayed) = stream.capture(|| solver.solve(&a, &b))?;
    graph.replay()?;
    for (x, found) in [replayed, solver.solve(&a, &b)?] {
        assert!(found.steps.item()? == LEN as i64 && residual(&a, &x, &b)? <= 1e-10, "{found:?}");
    }
    Ok(())
}

fn a_replay_does_not_wait(stream: &Stream) -> Result<()> {
    let has_conditional_nodes = specs(stream.device()).unwrap().driver_version >= 12040;
    for method in METHODS {
        let (a, b) = chain::<f64>(stream, method, 300)?;
        let (graph, (x, _)) = stream.capture(|| solver(method).solve(&a, &b))?;
        // A first replay may wait while a module is loaded; one that always waits never passes.
        let mut went_on = false;
        for _ in 0..3 {
            stream.synchronize().and_then(|()| occupy(stream))?;
            // The stream itself would be busy with the graph's last steps even after a wait.
            let delay = stream.record()?;
            graph.replay()?;
            went_on |= !delay.is_complete()?;
        }
        assert_eq!(went_on, has_conditional_nodes, "{method}");
        assert!(residual(&a, &x, &b)? <= 1e-5);
    }
    Ok(())
}
