//! Plans our own kernels of the primitives that also call a library. Those primitives have no plan as a whole, so each
//! test makes the arrays that a kernel would be given.

#[cfg(feature = "fft")]
mod fft {
    use crate::DType;
    use crate::planning::plan_for_all;
    use crate::primitives::Runner;
    use crate::primitives::fft::convolve::{BLOCK_SAMPLES, BlockConvolution};
    use crate::primitives::fft::gpu::make_hermitian;

    #[test]
    fn spectra_of_reals_and_convolutions() {
        plan_for_all("fft", |case| {
            let signal = case.any_shape();
            let (mut shape, rank) = (signal.clone(), signal.len());
            shape[rank - 1] = signal[rank - 1] / 2 + 1;
            let spectrum = case.planner.array(&shape, case.dtype(DType::is_complex))?;
            make_hermitian(case.planner, &spectrum, &signal[rank - 1 - case.below(rank.min(3))..])?;

            let (dtype, taps, planner) = (case.one_of(&[DType::F32, DType::C32]), 2 + case.below(7000), case.planner);
            let (axis, zeros) = (rank - 1, case.below(taps));
            if !BlockConvolution::suits(&planner.card, dtype, taps, signal[axis]) {
                return Ok(());
            }
            shape[axis] = signal[axis] + taps - 1 - zeros;
            let (input, output) = (&planner.array(&shape, dtype)?, &planner.array(&signal, dtype)?);
            let (spectrum, scale) = (&planner.array(&[BLOCK_SAMPLES], DType::C32)?, &planner.array(&[], DType::F32)?);
            BlockConvolution { axis, taps, zeros, input, spectrum, scale, output }.perform(planner)
        });
    }
}

#[cfg(feature = "linalg")]
mod solve {
    use std::iter::repeat_with;

    use crate::planning::{Case, plan_for_all};
    use crate::primitives::Runner;
    use crate::primitives::kernels::solve::{PANEL, Scaling, Task, Undo};
    use crate::primitives::solve::gpu::balance::{Balanced, Verdict};
    use crate::primitives::solve::gpu::factor::{Factor, determinants, origins};
    use crate::primitives::solve::gpu::jacobi::Jacobi;
    use crate::primitives::solve::gpu::{Matrices, cholesky, householder, lu};
    use crate::primitives::solve::{Entry, Exit, Substitution, Tridiagonal};
    use crate::runtime::RawArray;
    use crate::{DType, ErrorKind, Result};

    /// A size that `fits`, which 1 must. Half are the largest, as that comes nearest to the card's limits.
    fn size(case: &Case, fits: impl Fn(usize) -> bool) -> usize {
        let (mut largest, mut refused) = (1, 1 << 20);
        while largest + 1 < refused {
            let middle = (largest + refused) / 2;
            if fits(middle) { largest = middle } else { refused = middle }
        }
        if case.below(2) == 0 { largest } else { 1 + case.below(largest) }
    }

    fn matrices(case: &Case, batch: &[usize], sizes: [usize; 2], dtype: DType) -> Result<RawArray> {
        Ok(Matrices::new(case.planner, &[batch, &sizes].concat(), dtype)?.array)
    }

    /// Only its sizes and type matter.
    fn model(case: &Case, sizes: [usize; 2], dtype: DType) -> RawArray {
        case.planner.array(&[], dtype).and_then(|one| one.broadcast(&sizes)).unwrap()
    }

    fn factor(case: &Case, dtype: DType) -> Result<()> {
        use Task::*;
        let task = case.one_of(&[Solve, Invert, Determinant, Cholesky, TriangleOfColumns, TriangleOfRows]);
        let (card, has_b) = (&case.planner.card, matches!(task, Solve | TriangleOfColumns | TriangleOfRows));
        let fits = |n, columns| {
            let [a, b] = [n, columns].map(|columns| model(case, [n, columns], dtype));
            Factor::new(card, task, &a, has_b.then_some(&b)).is_some()
        };
        let n = size(case, |n| fits(n, 1));
        let columns = if has_b { size(case, |columns| fits(n, columns)) } else { n };
        let batch = case.shape(case.below(3));
        let [left, right] = [n, columns].map(|columns| [&batch[..], &[n, columns]].concat());
        let (a, b) = (case.input(&left, dtype)?, has_b.then(|| case.input(&right, dtype)).transpose()?);
        let check = (task != Determinant).then_some(case.check);
        Factor::new(card, task, &a, b.as_ref()).unwrap().run(case.planner, check).map(drop)
    }

    fn small_batch(case: &Case) -> Vec<usize> {
        (0..case.below(3)).map(|_| case.one_of(&[1, 3, 301])).collect()
    }

    fn jacobi(case: &Case, dtype: DType) -> Result<()> {
        let (is_hermitian, batch) = (case.below(2) == 0, small_batch(case));
        let new = |sizes| Jacobi::for_batch(&case.planner.card, batch.iter().product(), sizes, dtype, is_hermitian);
        let most = case.one_of(&[4, 40, usize::MAX]);
        let columns = size(case, |n| n <= most && new([n; 2]).is_some());
        let tall = |more| [columns - 1 + more, columns];
        let sizes = tall(if is_hermitian { 1 } else { size(case, |more| more <= most && new(tall(more)).is_some()) });
        // The padding varies, so a matrix may be refused although a larger one is not.
        let Some(jacobi) = new(sizes) else { return Ok(()) };
        jacobi.run(case.planner, &case.input(&[&batch[..], &sizes].concat(), dtype)?, case.check).map(drop)
    }

    fn qr(case: &Case, dtype: DType) -> Result<()> {
        let batch = small_batch(case);
        let shape = |sizes: [usize; 2]| [&batch[..], &sizes].concat();
        let grid = |sizes| {
            householder::one_block(&case.planner.card, &model(case, sizes, dtype).broadcast(&shape(sizes)).unwrap())
        };
        let columns = size(case, |columns| grid([1, columns]).is_some());
        let rows = size(case, |rows| grid([rows, columns]).is_some());
        let a = case.input(&shape([rows, columns]), dtype)?;
        householder::in_one_block(case.planner, grid([rows, columns]).unwrap(), &a, case.below(2) == 1).map(drop)
    }

    fn strips(case: &Case, dtype: DType) -> Result<()> {
        let (planner, count) = (case.planner, case.one_of(&[1, 2, 20]));
        let new = |size| Matrices::new(planner, &[count, size, size], dtype);
        let size = size(case, |size| size < 2000 && new(size).is_ok_and(|a| lu::suits(&planner.card, &a)));
        let [pivots, statuses] = [size, 1].map(|len| planner.array(&[count, len], DType::I32));
        lu::factor(
            planner,
            &new(size)?,
            Some(&Matrices::new(planner, &[count, size, 1 + case.below(9)], dtype)?),
            [&pivots?, &statuses?],
        )
    }

    fn substitution(case: &Case, dtype: DType) -> Result<()> {
        let (mut batch, has_triangles) = (case.shape(1 + case.below(3)), case.below(4) > 0);
        let (columns, rows) =
            (batch.pop().unwrap(), 1 + case.below(case.one_of(&[4, if has_triangles { 128 } else { 9000 }])));
        let shape = |sizes: [usize; 2]| [&batch[..], &sizes].concat();
        let (x, shifts) =
            (&case.output(&shape([rows, columns]), dtype)?, &case.output(&shape([1, columns]), DType::I32)?);
        let (b, exponents) = (&case.input(x.shape(), dtype)?, &case.input(&shape([rows, 1]), DType::I32)?);
        let triangle =
            case.input(&shape([rows, if has_triangles { rows } else { 1 }])[case.below(batch.len() + 1)..], dtype)?;
        let is_wanted = || case.below(2) == 0;
        let [lower, upper] = [(); 2].map(|()| (has_triangles && is_wanted()).then_some(&triangle));
        let entry = is_wanted().then(|| Entry { b, origins: is_wanted().then_some(exponents), exponents, shifts });
        let exit = is_wanted().then_some(Exit { exponents, shifts });
        case.planner.apply(&Substitution { x, entry, lower, has_unit_diagonal: is_wanted(), upper, exit })
    }

    fn tridiagonal(case: &Case, dtype: DType) -> Result<()> {
        let shape = case.any_shape();
        let last = shape.len() - 1;
        let [below, above] = [(); 2].map(|()| match shape[last] {
            1 => case.planner.array(&shape, dtype)?.narrowed(last, 1..),
            len => case.input(&[&shape[..last], &[len - 1]].concat(), dtype),
        });
        let (diagonal, b, x) =
            (&case.input(&shape, dtype)?, &case.input(&shape, dtype)?, &case.planner.array(&shape, dtype)?);
        case.planner.apply(&Tridiagonal { below: &below?, above: &above?, diagonal, b, x, check: case.check })
    }

    /// The rows beside a block on a large Cholesky factor's diagonal, which are `f32` whatever the type.
    fn panels(case: &Case, _: DType) -> Result<()> {
        let rows = PANEL * (1 + case.below(16));
        let matrix = case.planner.array(&[rows, rows + 1 + case.below(20_000)], DType::F32)?;
        cholesky::solve(case.planner, &matrix.narrowed(1, ..rows)?, &matrix.narrowed(1, rows..)?)
    }

    /// The kernels that go before and after a library's.
    fn around_a_library(case: &Case, dtype: DType) -> Result<()> {
        use Scaling::*;
        let scaling = case.one_of(&[RowsAndColumns, RowsAndColumns, Columns, Rows, Diagonal, Whole, WholeHermitian]);
        let is_square = matches!(scaling, RowsAndColumns | Diagonal | WholeHermitian);
        let batch_rank = if matches!(scaling, RowsAndColumns | Diagonal | Columns) { case.below(3) } else { 0 };
        let draw = || {
            let mut batch = case.shape(batch_rank + 3);
            let [rows, columns, right] = [(); 3].map(|()| batch.pop().unwrap());
            let sizes = if is_square { [(rows * columns).isqrt(); 2] } else { [rows, columns] };
            let a = matrices(case, &batch, sizes, dtype)?;
            let b = matrices(case, &batch, [sizes[0], right], dtype)?;
            Ok((a, b, batch))
        };
        let is_accepted = |drawn: &Result<_>| !matches!(drawn, Err(error) if error.kind() == ErrorKind::Shape);
        let (mut a, b, batch) = repeat_with(draw).find(is_accepted).unwrap()?;
        if scaling == Rows {
            a = matrices(case, &[], [a.shape()[1], a.shape()[0]], dtype)?.permuted(&[1, 0])?;
        }
        let b = (matches!(scaling, RowsAndColumns | Columns | Rows) && case.below(2) == 0).then_some(&b);
        let (planner, balanced) = (case.planner, Balanced::new(case.planner, scaling, &a, b)?);

        if b.is_none() && matches!(scaling, RowsAndColumns | Columns | Rows) {
            balanced.with_exponents(planner, a.clone())?;
        }
        let statuses = planner.array(&[batch.iter().product()], DType::I32)?;
        if scaling == RowsAndColumns {
            let pivots = planner.array(&a.shape()[..=batch_rank], DType::I32)?;
            origins(planner, &pivots)?;
            determinants(planner, [&a, &pivots, &statuses], &balanced)?;
        }
        let (result, undo) = match (scaling, b) {
            (_, Some(b)) => (b.clone(), Undo::Solution),
            (RowsAndColumns, _) => (a, Undo::Inverse),
            (Diagonal, _) => (a, Undo::ByRow),
            (Columns | Rows, _) => (a, case.one_of(&[Undo::ByColumn, Undo::Nothing])),
            (Whole | WholeHermitian, _) => (planner.array(&[a.shape()[1], 1], dtype.real())?, Undo::ByRow),
        };
        let (check, statuses) =
            case.one_of(&[(None, None), (Some(case.check), None), (Some(case.check), Some(&statuses))]);
        balanced.restore(planner, &result, undo, Verdict { check, statuses, others: &[] })
    }

    #[test]
    fn solvers() {
        let kinds =
            [factor, factor, jacobi, qr, substitution, tridiagonal, panels, strips, around_a_library, around_a_library];
        plan_for_all("solve", |case| case.one_of(&kinds)(case, case.dtype(DType::is_field)));
    }
}

#[cfg(feature = "nn")]
mod conv {
    use std::iter::repeat_with;

    use crate::DType;
    use crate::planning::{Case, plan_for_all};
    use crate::primitives::Runner;
    use crate::primitives::conv::{Convolution, Convolve, Finish, Pass, Pool, PoolGrad, Windows, gpu, new_images};

    /// With the shapes of the input, the weights and the output. `None` if a layer would refuse them.
    fn windows(case: &Case, pools: bool) -> Option<(Windows, [[usize; 4]; 3])> {
        let [batch, groups, inputs, outputs, rows, columns] = case.shape(6)[..] else { unreachable!() };
        let size = [rows, columns].map(|len| 1 + case.below(case.one_of(&[3, 9, len])));
        let stride = size.map(|size| case.one_of(&[1, 1, 2, size, 50]));
        let padding = size.map(|size| case.below(1 + if pools { size / 2 } else { 2 * size }));
        let how = match pools {
            true => Convolution { stride, padding, ..Convolution::default() },
            false => Convolution { stride, padding, dilation: size.map(|_| case.one_of(&[1, 1, 2, 7])), groups },
        };
        let windows = Windows::new("windows", [rows, columns], size, how).ok()?;
        let shapes = [
            [batch, groups * inputs, rows, columns],
            if pools { [1; 4] } else { [groups * outputs, inputs, size[0], size[1]] },
            [batch, groups * if pools { inputs } else { outputs }, windows.output[0], windows.output[1]],
        ];
        let fits = |shape: &[usize; 4]| shape.iter().product::<usize>() <= i32::MAX as usize;
        shapes.iter().all(fits).then_some((windows, shapes))
    }

    #[test]
    fn convolutions_and_poolings() {
        plan_for_all("conv", |case| {
            let (pools, dtype) = (case.below(2) == 0, case.dtype(DType::is_float));
            let (windows, shapes) = repeat_with(|| windows(case, pools)).flatten().next().unwrap();
            let pass = case.one_of(&[Pass::Forward, Pass::InputGrad, Pass::WeightGrad][..if pools { 2 } else { 3 }]);
            let [x, w, y] = [0, 1, 2].map(|place| match place == pass as usize {
                true => new_images(case.planner, shapes[place], dtype, case.below(2) == 0),
                false => case.input(&shapes[place], dtype),
            });
            let (x, w, y, takes_largest) = (&x?, &w?, &y?, case.below(2) == 0);
            if !pools {
                // Our kernel takes any size for which cuDNN has no engine.
                let bias = &case.input(&[1, shapes[2][1], 1, 1], dtype)?;
                let finish = (pass == Pass::Forward).then_some(Finish { bias, activation: Default::default() });
                gpu::convolve(case.planner, &Convolve { pass, windows, arrays: [x, w, y], finish })
            } else if pass == Pass::Forward {
                case.planner.apply(&Pool { takes_largest, windows, input: x, output: y })
            } else {
                let input = takes_largest.then(|| case.input(&shapes[0], dtype)).transpose()?;
                case.planner.apply(&PoolGrad { windows, input: input.as_ref(), upstream: y, gradient: x })
            }
        });
    }
}
