//! The passes and temporaries that formulas come to, by `explain`.

use cuarray::prelude::*;
use cuarray::{Explanation, Result};

crate::tests! {
    Both: views_cost_no_pass, small_joins_are_one_launch, joins_become_boxes, lookups_are_not_stored, reductions_share_passes, pairs_are_not_stored,
        products_that_share_steps_share_a_pass;
}

/// The passes, and the bytes of the largest temporary.
fn cost(how: Result<Explanation>) -> (usize, usize) {
    let how = how.unwrap();
    (how.passes.len(), how.temporaries.into_iter().max().unwrap_or(0))
}

fn views_cost_no_pass(stream: &Stream) -> Result<()> {
    let (image, z) = (CuTensor::<u8>::zeros(stream, [8, 9, 3])?, CuMatrix::<Complex<f32>>::zeros(stream, [6, 6])?);
    let scaled = image.cast::<f32>() / 255.0;
    assert_eq!(cost(scaled.permute([2, 0, 1]).explain()), (1, 0));
    assert_eq!(cost((scaled.slice(1..) - scaled.slice(..7)).flip(1).reshape([7, 27]).explain()), (1, 0));
    assert_eq!(cost((z.square().re().diagonal(0) * z.exp().im().row(2)).explain()), (1, 0));
    assert_eq!(cost((z.row(0)?.outer_expr(z.col(1)?.conj()) + &z).explain()), (1, 0));

    let how = scaled.explain()?;
    assert_eq!((how.passes[0].bytes_read, how.passes[0].bytes_written), (216, 864));
    assert!(how.to_string().starts_with("pass 1: cuarray_") && how.to_string().contains("reads 216 bytes"), "{how}");
    Ok(())
}

fn small_joins_are_one_launch(stream: &Stream) -> Result<()> {
    let (u, cube) = (CuMatrix::<f32>::zeros(stream, [512, 1024])?, CuTensor::<f32>::zeros(stream, [9, 8, 7])?);
    let padded = u.pad([[1, 1], [1, 1]], 0.0);
    let around = (0..3).fold(&cube * -6.0, |sum, axis| sum + cube.roll(axis, 1) + cube.roll(axis, -1));
    let bordered = padded.slice((2.., 1..1025)) + padded.slice((..512, 2..)) + padded.slice((1..513, ..1024));
    for how in [around.explain()?, bordered.explain()?, cube.pad([[1, 2]; 3], 0.0).explain()?] {
        assert_eq!((how.passes.len(), how.passes[0].kernels.len()), (1, 1), "{how}");
    }
    Ok(())
}

fn joins_become_boxes(stream: &Stream) -> Result<()> {
    let u = CuMatrix::<f32>::zeros(stream, [2000, 1500])?;
    let rolled = u.roll(0, 1) + u.roll(0, -1) + u.roll(1, 1) + u.roll(1, -1) - &u * 4.0;
    let padded = u.pad([[1, 1], [1, 1]], 0.0);
    let bordered = padded.slice((2.., 1..1501)) + padded.slice((1..2001, ..1500));
    let [front, back] = u.split_at(1, 750)?;
    assert_eq!(cost((&u + concat_expr(1, [-back, front.expr()])).explain()), (1, 0));
    for formula in [rolled, bordered, concat_expr(1, [u.exp(), -&u]) * 2.0, padded.clone()] {
        // Only the borders' joins are small enough to be stored.
        let (passes, temporary) = cost(formula.explain());
        assert!(passes <= 12 && temporary <= 4 * 2000, "{}", formula.explain()?);
    }
    Ok(())
}

fn lookups_are_not_stored(stream: &Stream) -> Result<()> {
    let (table, positions) = (CuMatrix::<bf16>::zeros(stream, [500, 64])?, CuMatrix::<bf16>::zeros(stream, [128, 64])?);
    let ids = CuVector::<i64>::zeros(stream, 80 * 128)?;
    assert_eq!(cost((table.take_expr(0, &ids).reshape([80, 128, 64]) + &positions).explain()), (1, 0));
    assert_eq!(cost((ids.cast::<f32>() * indices::<f32, _>(ids.len(), 0)).sin().explain()), (1, 0));
    let place = (positions.cast::<f32>() * 9.0).cast::<i64>().reshape(128 * 64);
    assert_eq!(cost((ids.take_expr(0, &place) - ids.take_expr(0, &place + 1)).explain()), (1, 0));
    let [row, column] = [0, 1].map(|axis| indices::<i32, _>([128, 64], axis));
    assert_eq!(cost(column.less(row).select(&positions, bf16::ZERO).explain()), (1, 0));
    Ok(())
}

fn reductions_share_passes(stream: &Stream) -> Result<()> {
    let x = CuMatrix::<f32>::zeros(stream, [3000, 100])?;
    let top = x.along(-1).max();
    let logsumexp = (&x - &top).exp().along(-1).sum().ln() + &top;
    assert_eq!(cost(logsumexp.explain()), (1, 0));
    assert_eq!(cost(logsumexp.remove_axis(1).explain()), (1, 0));
    assert_eq!(cost(logsumexp.along(..).mean().explain()), (2, 4 * 3000));
    assert_eq!(cost((x.along(1).mean(), x.along(1).std(0)).explain()), (1, 0));
    assert_eq!(cost((&x / x.along(1).sum()).slice(5..9).explain()), (1, 0));
    Ok(())
}

fn pairs_are_not_stored(stream: &Stream) -> Result<()> {
    const POINTS: usize = 50_000;
    let (p, q) = (CuMatrix::<f32>::zeros(stream, [POINTS, 3])?, CuMatrix::<f32>::zeros(stream, [POINTS, 3])?);
    let apart = (p.insert_axis(1)? - &q).square().along(-1).sum();
    let mean = (&apart).along(..).mean();
    for formula in [(-&apart / &mean).exp().along(1).sum(), (&apart - mean).square().along(..).sum()] {
        for how in [formula.explain(), cuarray::testing::without_fusion(|| formula.explain())] {
            assert!(cost(how).1 < POINTS * POINTS / 8);
        }
    }
    Ok(())
}

fn products_that_share_steps_share_a_pass(stream: &Stream) -> Result<()> {
    let x = (indices::<f64, _>([700, 3], 0) * 0.37 + indices::<f64, _>([700, 3], 1)).sin().eval_on(stream)?;
    let gaps = [0, 1, 2].map(|axis| x.expr().col(axis) - x.expr().slice((.., axis, NewAxis)));
    let pull = &(gaps.iter().map(|gap| gap.square()).reduce(|a, b| a + b).unwrap() + 0.1).powf(-1.5);
    let (vector, column) = (x.col(0)?.exp().eval()?, x.slice((.., ..1))?.exp().eval()?);
    let apart = gaps.each_ref().map(|gap| (gap * pull).eval().unwrap().matmul(&vector).unwrap());

    let stacked = stack_expr(1, gaps.each_ref().map(|gap| (gap * pull).matmul_expr(&vector)));
    let joined = concat_expr(1, gaps.each_ref().map(|gap| (gap * pull).matmul_expr(&column)));
    for together in [stacked, joined] {
        let how = together.explain()?;
        assert!(how.passes.len() <= 2 && how.temporaries.iter().all(|&bytes| bytes < 700 * 700), "{how}");
        assert!(together.allclose(stack(1, &apart)?, 0.0, 1e-9)?);
    }
    Ok(())
}
