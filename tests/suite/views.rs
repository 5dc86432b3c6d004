//! Random chains of views, against ndarray's.

use cuarray::prelude::*;
use cuarray::{Layout, Result};
use ndarray::{ArrayD, ArrayViewMutD, Axis, IxDyn};
use proptest::prelude::{Strategy, any, prop, prop_assert, prop_assert_eq};
use proptest::test_runner::{Config, RngSeed, TestRunner};

crate::tests! {
    Both: chains_of_views_match_ndarray, overlapping_assignments_read_first;
    Cpu: layouts_never_panic_or_leave_their_buffer;
    Gpu: many_axes_match_the_cpu;
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}

/// A kind of view, and numbers to pick its arguments with.
type Pick = (u8, [usize; 4]);

fn chains() -> impl Strategy<Value = (Vec<usize>, Vec<Pick>)> {
    (prop::collection::vec(1..7usize, 0..5), prop::collection::vec((0..8u8, prop::array::uniform4(0..60usize)), 0..6))
}

type Pair<'a, 'b> = (cuarray::CuTensorViewMut<'a, i32>, ArrayViewMutD<'b, i32>);

fn apply<'a, 'b>((ours, mut theirs): Pair<'a, 'b>, (kind, [a, b, c, d]): Pick) -> Result<Pair<'a, 'b>> {
    let rank = ours.rank();
    if rank == 0 || kind == 0 {
        return Ok((ours.into_insert_axis(a % (rank + 1))?, theirs.insert_axis(Axis(a % (rank + 1)))));
    }
    let (axis, len) = (a % rank, ours.shape()[a % rank]);
    Ok(match kind {
        1 | 2 => {
            let (start, by) = (b % (len / 2 + 1), [1, 2, 3, -1, -2][d % 5]);
            let end = len - c % (len - start + 1) / 2;
            theirs.slice_axis_inplace(Axis(axis), ndarray::Slice::new(start as isize, Some(end as isize), by));
            (ours.into_slice_axis(axis, step(start..end, by))?, theirs)
        }
        3 if len > 0 => (ours.into_index(axis, b % len)?, theirs.index_axis_move(Axis(axis), b % len)),
        4 => {
            let mut order: Vec<_> = (0..rank).collect();
            order.rotate_left(b % rank);
            order.swap(axis, c % rank);
            (ours.into_permute(&order)?, theirs.permuted_axes(order))
        }
        5 => {
            theirs.invert_axis(Axis(axis));
            (ours.into_flip(axis)?, theirs)
        }
        6 if rank == 2 => (ours.into_diagonal(0)?, theirs.into_diag().into_dyn()),
        _ => (ours.into_t(), theirs.reversed_axes()),
    })
}

fn chains_of_views_match_ndarray(stream: &Stream) -> Result<()> {
    let outcome = runner(300).run(&chains(), |(shape, picks)| {
        let counts: Vec<i32> = (0..shape.iter().product::<usize>() as i32).collect();
        let (mut array, mut reference) =
            (CuTensor::from_shape(stream, &shape[..], &counts)?, ArrayD::from_shape_vec(IxDyn(&shape), counts)?);
        let (mut ours, mut theirs) = picks.into_iter().try_fold((array.view_mut(), reference.view_mut()), apply)?;
        let elements: Vec<_> = theirs.iter().copied().collect();
        prop_assert_eq!(ours.shape(), theirs.shape());
        prop_assert_eq!(&ours.to_vec()?, &elements);
        prop_assert_eq!(ours.is_contiguous(), theirs.is_standard_layout());

        let wider = [&[2], ours.shape()].concat();
        prop_assert_eq!(
            ours.broadcast(&wider[..])?.to_vec()?,
            theirs.broadcast(wider).into_iter().flatten().copied().collect::<Vec<_>>()
        );
        let reversed: Vec<_> = ours.shape().iter().rev().copied().collect();
        for shape in [vec![ours.len()], reversed] {
            prop_assert_eq!(&ours.to_shape(&shape[..])?.to_vec()?, &elements);
            prop_assert_eq!(ours.reshape(&shape[..]).is_ok(), theirs.to_shape(shape)?.is_view());
        }
        ours += 1000;
        theirs += 1000;
        prop_assert_eq!(array.to_vec()?, reference.into_iter().collect::<Vec<_>>());
        Ok(())
    });
    outcome.unwrap();
    Ok(())
}

fn overlapping_assignments_read_first(stream: &Stream) -> Result<()> {
    let layout = || (prop::array::uniform2(-9..10isize), 54..66usize);
    let outcome = runner(300).run(&(prop::array::uniform2(1..5usize), layout(), layout()), |(shape, to, from)| {
        let (to, from) = (Layout::new(&shape, &to.0, to.1)?, Layout::new(&shape, &from.0, from.1)?);
        let counts = CuVector::arange(stream, 0, 120, 1)?;
        let (places, values) = (counts.view_as(&to)?.to_vec()?, counts.view_as(&from)?.to_vec()?);
        // SAFETY: nothing relies on `counts` staying as it is.
        let written = unsafe { counts.alias() }.view_as_mut(&to)?.assign(counts.view_as(&from)? + 1000);
        prop_assert_eq!(written.is_err(), to.may_overlap_itself());
        let mut expected: Vec<_> = (0..120).collect();
        for (place, value) in places.into_iter().zip(values).filter(|_| written.is_ok()) {
            prop_assert!(expected[place as usize] < 1000, "an element was written twice");
            expected[place as usize] = value + 1000;
        }
        prop_assert_eq!(counts.to_vec()?, expected);
        Ok(())
    });
    outcome.unwrap();
    Ok(())
}

fn layouts_never_panic_or_leave_their_buffer(_: &Stream) -> Result<()> {
    let extreme = || {
        (any::<u8>(), -2..3isize)
            .prop_map(|(bits, nudge)| (1isize << (bits % 64)).wrapping_add(nudge) >> (bits / 128 * 61))
    };
    let outcome = runner(3000).run(
        &(prop::collection::vec((extreme(), extreme()), 0..4), [extreme(), extreme(), extreme()]),
        |(axes, [a, b, c])| {
            let (shape, strides): (Vec<_>, Vec<_>) =
                axes.into_iter().map(|(len, stride)| (len as usize, stride)).unzip();
            let Ok(layout) = Layout::new(&shape, &strides, a as usize) else { return Ok(()) };
            let derived = [
                layout.slice(step(b as usize.., c)),
                layout.flip(0),
                layout.diagonal(c),
                layout.index(0, b as usize),
                layout.reshape(&[layout.len()]),
            ];
            for view in derived.into_iter().flatten() {
                prop_assert!(view.required_len() <= layout.required_len());
                let _ = (view.may_overlap_itself(), view.blas_form(), view.is_contiguous());
            }
            Ok(())
        },
    );
    outcome.unwrap();
    Ok(())
}

/// The kernels of small calls take six axes at a time.
fn many_axes_match_the_cpu(stream: &Stream) -> Result<()> {
    use cuarray::testing::{Tolerance, compare, without_fusion};
    let compute = |stream: &Stream, shape: &[usize]| {
        let counted = CuVector::arange(stream, 0.0f32, shape.iter().product::<usize>() as f32, 1.0)?;
        let x = (counted % 7.0).eval()?.into_reshape(shape)?.into_t();
        let dense = x.to_contiguous()?;
        let transposed = dense.swap_axes(shape.len() - 2, shape.len() - 1)?;
        Ok::<_, cuarray::Error>([(&x + &dense).eval()?, x.softmax(0)?, x.matmul(transposed)?])
    };
    for shape in [&[3, 2, 3, 2, 3, 2][..], &[3, 2, 3, 2, 3, 2, 5], &[3, 2, 4, 2, 3, 2, 5, 3, 2], &[5; 8], &[2; 14]] {
        let expected = compute(&Device::cpu().stream(), shape)?;
        for actual in [compute(stream, shape)?, without_fusion(|| compute(stream, shape))?] {
            actual.iter().zip(&expected).try_for_each(|(a, b)| compare(a, b, Tolerance::within(1e-6, 0.0)))?;
        }
    }
    Ok(())
}
