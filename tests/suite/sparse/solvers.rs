//! Iterative solvers.

use cuarray::prelude::*;
use cuarray::sparse::{Convergence, CsrMatrix, Jacobi, Solver};
use cuarray::testing::{Tolerance, compare, without_fusion};
use cuarray::{Error, ErrorKind, Field, Result};

use super::{DynCsr, fixtures};
use crate::assert_error;

crate::tests! {
    Both: steps_are_near_scipy_s, units_do_not_matter, cg_on_a_grid, bicgstab_on_a_grid, gmres_on_a_grid,
        any_operator_will_do, easy_systems_end_early, failing_to_converge_is_an_error, mistakes_are_errors;
    Cpu: gmres_has_as_many_steps_as_scipy_s;
}

pub const METHODS: [&str; 3] = ["cg", "bicgstab", "gmres"];

pub fn solver<'a, T>(method: &str) -> Solver<'a, T> {
    match method {
        "cg" => Solver::cg(),
        "bicgstab" => Solver::bicgstab(),
        _ => Solver::gmres(10),
    }
}

/// The steps and the residual.
pub fn figures(found: &Convergence) -> Result<(usize, f64)> {
    Ok((found.steps.item()? as usize, found.residual.item()?))
}

/// `‖b - A x‖ / ‖b‖` in double precision, on the host.
pub fn residual<T: Element>(a: &CsrMatrix<T>, x: &CuVector<T>, b: &CuVector<T>) -> Result<f64> {
    let wide = |values: Vec<T>| Vec::from_iter(values.into_iter().map(Element::cast::<Complex<f64>>));
    let (x, mut rest) = (wide(x.to_vec()?), wide(b.to_vec()?));
    let norm = |vector: &[Complex<f64>]| vector.iter().fold(0.0, |norm: f64, element| norm.hypot(element.norm()));
    let (b_norm, places) = (norm(&rest), a.row_indices()?.to_vec()?.into_iter().zip(a.indices().to_vec()?));
    places
        .zip(wide(a.values().to_vec()?))
        .for_each(|((row, column), value)| rest[row as usize] -= value * x[column as usize]);
    Ok(norm(&rest) / b_norm)
}

fn steps_are_near_scipy_s(stream: &Stream) -> Result<()> {
    without_fusion(|| {
        for (call, inputs, expected) in fixtures(stream, |call| call.starts_with("steps"))? {
            let a = DynCsr::from_diagonals(stream, [60, 60], [0, -1, 1].into_iter().zip(&inputs))?;
            let (method, jacobi) = (call["steps:".len()..].trim_end_matches(",jacobi"), Jacobi::new(&inputs[0])?);
            let mut solver = solver(method).tolerance(1e-9);
            if call.ends_with("jacobi") {
                solver = solver.preconditioner(&jacobi);
            }
            let (x, found) = solver.solve(&a, &inputs[3])?;
            let [x, b] = [x.into_dyn(), inputs[3].clone()].map(|it| cuarray::DynExpr::from(it).cast(DType::C64).eval());
            let residual = residual(&a.cast::<Complex<f64>>()?, &x?.into_typed()?, &b?.into_typed()?)?;
            let (steps, least) = figures(&found)?;
            assert!(least <= 1e-9 && (least - residual).abs() < 1e-14, "{call}: {found:?}, {residual}");
            // Rounding can move the last step.
            let expected = expected.into_typed::<i64, cuarray::R0>()?.item()? as usize;
            assert!(steps.abs_diff(expected) <= 1, "{call}: {found:?}, but SciPy takes {expected} steps");
        }
        Ok(())
    })
}

/// Positive definite, and for any method but CG not symmetric.
pub fn chain<T: Field>(stream: &Stream, method: &str, len: usize) -> Result<(CsrMatrix<T>, CuVector<T>)> {
    let ramp = |len: usize, first: f64, step: f64| {
        CuVector::from_vec(stream, (0..len).map(|i| T::from_f64(first + step * (i % 7) as f64)).collect())
    };
    let above = if method == "cg" { -1.0 } else { -0.5 };
    let diagonals = [(-1, ramp(len - 1, -1.0, 0.0)?), (0, ramp(len, 2.25, 0.5)?), (1, ramp(len - 1, above, 0.0)?)];
    Ok((CsrMatrix::from_diagonals(stream, [len, len], diagonals)?, ramp(len, -2.0, 1.0)?))
}

fn check_units<T: Field>(stream: &Stream, far: f64, tolerance: f64) -> Result<()> {
    for (method, is_preconditioned) in METHODS.into_iter().flat_map(|method| [(method, false), (method, true)]) {
        let (a, b) = chain::<T>(stream, method, 40)?;
        let mut usual_steps = None;
        for (of_a, of_b) in
            [(1.0, 1.0), (far, far), (1.0 / far, 1.0 / far), (far, 1.0), (1.0 / far, 1.0), (1.0, 1.0 / far)]
        {
            let (a, b) = (a.scaled(of_a)?, (&b * of_b).eval()?);
            let jacobi = Jacobi::new(a.diagonal(0)?)?;
            let mut solver = solver(method).tolerance(tolerance);
            if is_preconditioned {
                solver = solver.preconditioner(&jacobi);
            }
            let (x, found) = solver.solve(&a, &b)?;
            let steps = found.steps.item()?;
            let (residual, usual_steps) = (residual(&a, &x, &b)?, *usual_steps.get_or_insert(steps));
            // The residual that the solver computes is rounded too.
            let is_alike = residual <= 1.05 * tolerance && steps.abs_diff(usual_steps) <= 1;
            assert!(is_alike, "{method} {} at {of_a:e}, {of_b:e}: {found:?}, {residual:e}; {usual_steps}", T::DTYPE);
        }
    }
    Ok(())
}

fn units_do_not_matter(stream: &Stream) -> Result<()> {
    without_fusion(|| {
        check_units::<f32>(stream, 1e30, 1e-5)?;
        check_units::<Complex<f32>>(stream, 1e30, 1e-5)?;
        check_units::<f64>(stream, 1e290, 1e-12)
    })
}

/// Diffusion on a square, with a drift for any method but CG. It takes many waits, and its bits repeat.
fn on_a_grid(stream: &Stream, method: &str) -> Result<()> {
    const SIDE: usize = 48;
    let drift = if method == "cg" { 0.0 } else { 0.3 };
    let diagonals = [(-(SIDE as isize), -1.0), (-1, -1.0 - drift), (0, 4.05), (1, drift - 1.0), (SIDE as isize, -1.0)];
    let a = CsrMatrix::from_diagonals(stream, [SIDE * SIDE; 2], diagonals)?;
    let mut b = CuVector::<f64>::zeros(stream, SIDE * SIDE)?;
    Rng::new(1).fill_uniform(&mut b, 0.0..1.0)?;
    let mut solver = solver(method).tolerance(1e-10);
    let ((x, found), (again, found_again)) = (solver.solve(&a, &b)?, solver.solve(&a, &b)?);
    assert_eq!(figures(&found)?, figures(&found_again)?);
    assert!(found.steps.item()? > 32 && residual(&a, &x, &b)? <= 1.01e-10, "{found:?}");
    compare(&x, &again, Tolerance::EXACT)
}

fn cg_on_a_grid(stream: &Stream) -> Result<()> {
    on_a_grid(stream, "cg")
}

fn bicgstab_on_a_grid(stream: &Stream) -> Result<()> {
    on_a_grid(stream, "bicgstab")
}

fn gmres_on_a_grid(stream: &Stream) -> Result<()> {
    on_a_grid(stream, "gmres")
}

fn gmres_has_as_many_steps_as_scipy_s(stream: &Stream) -> Result<()> {
    let a = CsrMatrix::from_diagonals(stream, [100, 100], [(-1, -1.0f64), (0, 2.0), (1, -1.0)])?;
    let b = CuVector::linspace(stream, 0.0, 1.0, 100)?;
    let (x, found) = Solver::gmres(20).tolerance(1e-8).solve(&a, &b)?;
    assert!(found.steps.item()? > 1000 && residual(&a, &x, &b)? <= 1.01e-8, "{found:?}");
    Ok(())
}

fn any_operator_will_do(stream: &Stream) -> Result<()> {
    without_fusion(|| {
        for method in METHODS {
            let (a, b) = chain::<f64>(stream, method, 30)?;
            let (x, found) = solver(method).tolerance(1e-11).solve(&a, &b)?;
            let (stored, mut calls) = (a.transpose()?.to_dense()?, 0);
            assert!(solver(method).tolerance(1e-11).solve(&stored.t(), &b)?.0.allclose(&x, 0.0, 1e-9)?);

            let counted = |x: &CuVector<f64>| (calls += 1, a.matmul(x)).1;
            let shrink = |x: &CuVector<f64>| (x * (-70.0f64).exp2()).eval();
            let (_, again) = solver(method).tolerance(1e-11).preconditioner(shrink).solve(counted, &b)?;
            assert_eq!(figures(&again)?, figures(&found)?);
            let steps = found.steps.item()?;
            assert!((steps..3 * steps + 10).contains(&calls), "{method}: {calls} calls, {found:?}");

            // A guess that is good enough stays as it is, in any view.
            let mut guesses = CuMatrix::zeros(stream, [30, 2])?;
            guesses.col_mut(1)?.assign(&x)?;
            assert_eq!(solver(method).solve_from(&a, &b, &mut guesses.col_mut(1)?)?.steps.item()?, 0);
            assert!(solver(method).solve_from(&a, &b * 1.001, &mut guesses.col_mut(1)?)?.steps.item()? < steps / 2);
            assert!(guesses.col(1)?.allclose(&x * 1.001, 0.0, 1e-3)? && guesses.col(0)?.norm()?.item()? == 0.0);
        }
        Ok(())
    })
}

fn easy_systems_end_early(stream: &Stream) -> Result<()> {
    without_fusion(|| {
        for method in METHODS {
            let twice = CsrMatrix::from_diagonals(stream, [9, 9], [(0, 2.0f32)])?;
            let (mut x, found) = solver(method).solve(&twice, CuVector::ones(stream, 9)?)?;
            assert!(found.steps.item()? == 1 && x.allclose(0.5, 1e-6, 0.0)?, "{method}: {found:?}");
            let found = solver(method).solve_from(&twice, CuVector::zeros(stream, 9)?, &mut x)?;
            assert_eq!((figures(&found)?, x.to_vec()?), ((0, 0.0), vec![0.0; 9]));
            let nothing = CsrMatrix::from_diagonals(stream, [0, 0], [(0, 1.0f32)])?;
            assert!(solver(method).solve(&nothing, CuVector::zeros(stream, 0)?)?.0.is_empty());
        }
        // BiCGSTAB breaks down after one step here, and must start afresh.
        let lower = CsrMatrix::from_diagonals(stream, [6, 6], [(-1, -3.0f64), (0, 1.0)])?;
        let first = CuVector::from_slice(stream, &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0])?;
        assert!((Solver::bicgstab().tolerance(1e-9).solve(&lower, &first)?.0.get([5])? - 243.0).abs() < 1e-5);
        Ok(())
    })
}

fn failing_to_converge_is_an_error(stream: &Stream) -> Result<()> {
    without_fusion(|| {
        for method in METHODS {
            let (mut a, b) = chain::<f32>(stream, method, 40)?;
            let mut x = CuVector::zeros(stream, 40)?;
            assert_error!(solver(method).max_steps(3).solve_from(&a, &b, &mut x), Numerical, method, "after 3 steps");
            assert!((1e-5..0.5).contains(&residual(&a, &x, &b)?));
            assert_error!(solver(method).tolerance(1e-12).solve(&a, &b), Numerical, "did not converge");

            let (zero, best) = (a.scaled(0)?, x.clone());
            assert_error!(solver(method).solve(&zero, &b), Numerical, "stopped falling");
            assert_error!(solver(method).solve(&a, &b / 0), Numerical, "right side");
            a.values_mut().set([5], f32::NAN)?;
            assert_error!(solver(method).solve_from(&a, &b, &mut x), Numerical, "NaN");
            assert!(x.equals(best)?);

            let singular = CuMatrix::from_nested(stream, &[[1.0f32, 1.0], [1.0, 1.0]])?;
            assert_error!(solver(method).solve(&singular, CuVector::from_slice(stream, &[1.0, 2.0])?), Numerical);
        }
        Ok(())
    })
}

fn mistakes_are_errors(stream: &Stream) -> Result<()> {
    let (a, b) = chain::<f32>(stream, "cg", 4)?;
    assert_error!(Solver::cg().solve(&a, b.slice(..3)?), Shape, "[4, 4]", "[3]");
    assert_error!(Solver::cg().solve(&a, b.insert_axis(1)?), Shape, "not a vector");
    assert_error!(Solver::cg().solve(&CuMatrix::ones(stream, [3, 4])?, &b), Shape, "4 elements into shape [3]");
    assert_error!(Solver::cg().solve(&b, &b), Shape);
    assert_error!(Solver::cg().solve_from(&a, &b, &mut CuVector::zeros(stream, 3)?), Shape, "x has shape [3]");
    assert_error!(Solver::cg().solve(&a.cast::<f16>()?, b.cast::<f16>()), DType, "f16");
    assert_error!(Solver::cg().tolerance(f64::NAN).solve(&a, &b), Argument, "tolerance");
    assert_error!(Solver::gmres(0).solve(&a, &b), Argument, "restart");
    assert_error!(Solver::cg().solve(|_: &CuVector<f32>| Err(Error::new(ErrorKind::Io, "mine")), &b), Io, "mine");
    assert_error!(Jacobi::new(&b), Numerical, "element 2");
    assert_error!(Solver::cg().preconditioner(&Jacobi::new(b.slice(..1)?)?).solve(&a, &b), Shape, "[1]");
    Ok(())
}
