//! `repeat` and `repeat_until`, against plain loops.

use std::mem::{replace, swap};

use cuarray::Result;
use cuarray::prelude::*;

use crate::assert_error;
use crate::samples::{numbers, occupy};

crate::tests! {
    Both: bodies_match_plain_loops, a_body_that_repeats_itself_is_called_twice, the_counter_indexes_arrays,
        values_that_change_on_the_host_are_not_frozen, loops_draw_what_plain_loops_would, loops_nest_and_are_captured,
        a_loop_ends_at_its_condition_or_its_limit, misuse_is_an_error, errors_follow_the_rounds;
    alone Gpu: the_device_ends_a_loop;
}

/// On both sides of each period, and of the lengths that are unrolled.
const COUNTS: [usize; 14] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 100, 257, 1031];

type State = [CuVector<i64>; 3];
type Body = fn(&mut State, &CuScalar<i64>) -> Result<()>;

fn state(stream: &Stream) -> Result<State> {
    let vector = |start: i32| CuVector::from_slice(stream, &numbers::<i64>(start..start + 50));
    Ok([vector(0)?, vector(7)?, vector(-20)?])
}

fn values(state: &State) -> Result<Vec<Vec<i64>>> {
    state.iter().map(|array| array.to_vec()).collect()
}

fn plainly(stream: &Stream, count: usize, mut body: impl FnMut(&CuScalar<i64>) -> Result<()>) -> Result<()> {
    (0..count).try_for_each(|step| body(&CuScalar::new(stream, step as i64)?))
}

/// These end with the same variables in the same roles, so they can stop at any step.
const STEADY: [Body; 6] = [
    |_, _| Ok(()),
    |[a, b, _], _| a.update(|a| (a * 3 + &*b) % 1009),
    |[a, b, c], step| {
        a.update(|a| (a + c.sum().unwrap() + step) % 1009)?;
        c.assign((b.cumsum(0)? + a.flip(0)?) % 1013)?;
        b.slice_mut(..25)?.assign(a.slice(25..)?.sort(0)?)
    },
    // Rebinding: of a variable that is read, of one that is not, and of two that depend on each other.
    |[a, ..], step| ((&*a * 5 + step) % 1009).eval().map(|next| *a = next),
    |[a, b, _], step| (&*a + step).eval().map(|next| *b = next),
    |[a, b, c], _| {
        *a += CuVector::from_slice(c.stream(), &[3; 50])?;
        (*a, *b) = (((&*b + 1) % 1009).eval()?, ((&*a * 2 + &*c) % 1013).eval()?);
        Ok(())
    },
];

/// These repeat themselves only after a few calls.
const PERIODIC: [Body; 6] = [
    // Variables that lag behind, and are never read.
    |[a, b, c], _| (&*a + 1).eval().map(|next| *c = replace(b, replace(a, next))),
    |[a, b, c], step| (&*a + step).eval().map(|next| *c = replace(b, next)),
    |[a, b, _], step| b.assign((a.roll(0, 1) * 3 + step) % 1009).map(|()| swap(a, b)),
    |state, _| {
        let [a, b, c] = state;
        c.assign((&*a + &*b * 2) % 1009).map(|()| state.rotate_left(1))
    },
    |[a, b, _], _| ((&*a + &*b) % 1009).eval().map(|next| *a = replace(b, next)),
    // The first call meets another layout.
    |[a, ..], _| ((&*a * 2 + 1) % 1009).eval()?.into_flip(0).map(|next| *a = next),
];

fn bodies_match_plain_loops(stream: &Stream) -> Result<()> {
    for (number, body) in STEADY.iter().chain(&PERIODIC).enumerate() {
        for count in COUNTS {
            let (mut plain, mut repeated, mut calls) = (state(stream)?, state(stream)?, 0);
            plainly(stream, count, |step| body(&mut plain, step))?;
            stream.repeat(count, |step| body(&mut repeated, step).map(|()| calls += 1))?;
            assert_eq!(values(&repeated)?, values(&plain)?, "body {number}, {count} steps");
            assert!(calls <= 8, "body {number} was called {calls} times");
            if number < STEADY.len() {
                let (mut stopped, last) = (state(stream)?, count as i64 - 1);
                let limit = if count % 2 == 0 { count } else { usize::MAX };
                let steps = stream.repeat_until(limit, |step| body(&mut stopped, step).and(step.equal(last).eval()))?;
                assert_eq!((steps.item()?, values(&stopped)?), (count as i64, values(&plain)?), "body {number}");
            }
        }
    }
    Ok(())
}

fn a_body_that_repeats_itself_is_called_twice(stream: &Stream) -> Result<()> {
    let (mut x, mut calls) = (CuVector::<i64>::zeros(stream, 3)?, 0);
    let (graph, ()) = stream.capture(|| stream.repeat(40_001, |_| x.update(|x| x + 1).map(|()| calls += 1)))?;
    graph.replay()?;
    graph.replay()?;
    // The counter is zeroed, but nothing reads it, so nothing adds to it.
    assert_eq!((calls, graph.steps(), x.to_vec()?), (2, 2, vec![80_002; 3]));
    stream.repeat(usize::MAX, |_| Ok(()))
}

fn the_counter_indexes_arrays(stream: &Stream) -> Result<()> {
    let table = CuVector::from_slice(stream, &numbers::<i32>(0..120))?.into_reshape([40, 3])?;
    let (mut rows, mut sums) = (CuMatrix::zeros(stream, [40, 3])?, CuVector::zeros(stream, 40)?);
    stream.repeat(40, |step| {
        rows.put(0, step, table.take_expr(0, -1 - step) * 2)?;
        sums.put(0, step, table.take(0, step)?.sum()?)
    })?;
    assert!(rows.equals(table.flip(0)? * 2)? && sums.equals(table.cast::<i64>().sum_axis(1)?)?);
    Ok(())
}

fn values_that_change_on_the_host_are_not_frozen(stream: &Stream) -> Result<()> {
    type AtTime = fn(&mut CuVector<f64>, f64) -> Result<()>;
    let bodies: [AtTime; 8] = [
        |x, t| x.assign((&*x + 1.0).affine_transform([[1.0]], [t / 16.0], [20], 1, 0.0)?),
        |x, t| x.update(|x| x * 0.5 + t),
        |x, t| x.slice_mut(t as usize)?.fill(1.0),
        |x, t| CuVector::full(x.stream(), 20, t).map(|more| *x += more),
        |x, t| CuVector::from_slice(x.stream(), &[t; 20]).map(|more| *x += more),
        |x, t| CuVector::linspace(x.stream(), t, 30.0, 20).map(|more| *x += more),
        |x, t| x.assign(x.take_expr(0, x.argsort(0)?).eval()? + t),
        |x, t| Rng::new(1).fill_normal(x, t, 1.0),
    ];
    for (number, body) in bodies.iter().enumerate() {
        let [mut plain, mut repeated] = [CuVector::zeros(stream, 20)?, CuVector::zeros(stream, 20)?];
        (0..20).try_for_each(|t| body(&mut plain, t.into()))?;
        let mut times = (0..).map(f64::from);
        let mut call = || body(&mut repeated, times.next().unwrap());
        stream.repeat(20, |_| call())?;
        let mut times = (0..).map(f64::from);
        let mut other = plain.clone();
        assert_error!(
            stream.repeat_until(9, |_| body(&mut other, times.next().unwrap()).and(Ok(false))),
            Capture,
            "second"
        );
        assert_eq!(repeated.to_vec()?, plain.to_vec()?, "body {number}");
    }

    let mut collected = Vec::new();
    stream.repeat(20, |step| (step * 2).eval().map(|twice| collected.push(twice)))?;
    assert_eq!(stack(0, &collected)?.to_vec()?, numbers::<i64>((0..40).step_by(2)));

    let (mut rng, [mut ahead, mut drawn]) =
        (Rng::new(1), [CuVector::<f32>::zeros(stream, 9)?, CuVector::zeros(stream, 9)?]);
    stream.repeat(5, |_| rng.clone().fill_uniform(&mut ahead, 0.0..1.0).and(rng.fill_uniform(&mut drawn, 0.0..1.0)))?;
    assert!(ahead.equals(&drawn)?);
    Ok(())
}

fn loops_draw_what_plain_loops_would(stream: &Stream) -> Result<()> {
    let walk = |repeats: bool| {
        let (mut total, mut noise) = (CuVector::<f32>::zeros(stream, 9)?, CuVector::zeros(stream, 9)?);
        let mut rng = Rng::new(4);
        let mut draw = || rng.fill_uniform(&mut noise, 0.0..1.0).and_then(|()| total.update(|total| total + &noise));
        if repeats {
            let inner = |_: &_| draw().and_then(|()| stream.repeat(5, |_| draw()));
            let (graph, ()) = stream.capture(|| stream.repeat(70, inner))?;
            (0..2).try_for_each(|_| graph.replay())?;
            stream.repeat_until(10, |_| draw().and(Ok(false)))?;
            draw()?;
            assert_error!(stream.repeat_until(usize::MAX, |_| draw().and(Ok(true))), Argument, "lower the limit");
        } else {
            (0..2 * 70 * 6 + 10 + 1).try_for_each(|_| draw())?;
        }
        total.to_vec()
    };
    assert_eq!(walk(true)?, walk(false)?);
    Ok(())
}

fn loops_nest_and_are_captured(stream: &Stream) -> Result<()> {
    // The innermost loop runs once more than the middle one's counter says.
    let nest = |x: &mut CuScalar<i64>, inner: usize| {
        stream.repeat_until(3, |_| {
            stream.repeat(4, |middle| {
                stream.repeat_until(100, |step| {
                    stream.repeat(inner, |_| (&*x + 1).eval().map(|next| *x = next))?;
                    step.equal(middle).eval()
                })?;
                Ok(())
            })?;
            Ok(false)
        })
    };
    // The longest is too long for a conditional node.
    for inner in [1, 3, 300, 9000] {
        let (start, mut x) = (CuScalar::new(stream, 5i64)?, CuScalar::new(stream, 0)?);
        nest(&mut x, inner)?;
        assert_eq!(x.item()?, 30 * inner as i64);
        let (graph, x) = stream.capture(|| {
            let mut x = start.deep_clone()?;
            nest(&mut x, inner.min(300)).and(Ok(x))
        })?;
        (0..2).try_for_each(|_| graph.replay())?;
        assert_eq!(x.item()?, 5 + 30 * inner.min(300) as i64);
    }
    Ok(())
}

fn a_loop_ends_at_its_condition_or_its_limit(stream: &Stream) -> Result<()> {
    let (mut start, mut x) = (CuVector::<f32>::ones(stream, 5000)?, CuVector::zeros(stream, 5000)?);
    let (graph, steps) = stream.capture(|| {
        x.assign(&start)?;
        stream.repeat_until(20, |_| x.scale(0.5).and(x.max()?.less(1.0).eval()))
    })?;
    for (first, expected) in [(1.0, 1), (2.0, 2), (1000.0, 10), (1e30, 20), (f32::NAN, 20), (4.0, 3)] {
        start.set([7], first)?;
        graph.replay()?;
        assert_eq!((steps.item()?, x.get([0])?), (expected, 0.5f32.powi(expected as i32)));
    }
    Ok(())
}

fn misuse_is_an_error(stream: &Stream) -> Result<()> {
    let [mut a, mut b, _] = state(stream)?;
    assert_error!(stream.repeat(5, |_| a.fill(1).and_then(|()| a.sum()?.item()).map(drop)), Capture, "reading a value");
    assert_error!(stream.repeat_until(5, |_| a.less(3).eval()), Shape, "`all` or `any`");
    assert_error!(
        stream.repeat_until(5, |_| b.assign(&a).map(|()| swap(&mut a, &mut b)).and(Ok(false))),
        Capture,
        "swap"
    );
    assert_eq!([a.to_vec()?, b.to_vec()?], values(&state(stream)?)?[..2]);
    Ok(())
}

fn errors_follow_the_rounds(stream: &Stream) -> Result<()> {
    let table = CuVector::<i64>::ones(stream, 10)?;
    let [mut a, mut b, mut c] =
        [table.slice(..1)?.deep_clone()?, CuVector::zeros(stream, 1)?, CuVector::zeros(stream, 1)?];
    let mut count = CuScalar::new(stream, 12i64)?;
    let (graph, _) = stream.capture(|| {
        stream.repeat_until(100, |step| {
            // A bad index reaches `c` only two rounds later.
            c.assign(&b)?;
            b.assign(&a)?;
            a.assign(table.take_expr(0, step))?;
            (step + 1).equal(&count).eval()
        })
    })?;
    graph.replay()?;
    assert_error!(c.to_vec(), Index, "has no index 1");
    assert_eq!(table.sum()?.item()?, 10);
    a.fill(0).and(b.fill(0)).and(count.fill(10))?;
    graph.replay()?;
    assert_eq!(c.to_vec()?, [1]);
    Ok(())
}

fn the_device_ends_a_loop(stream: &Stream) -> Result<()> {
    let (mut x, weights) = (CuMatrix::<f32>::ones(stream, [64, 64])?, CuMatrix::full(stream, [64, 64], 1.0 / 32.0)?);
    let (graph, total) = stream.capture(|| {
        let steps = stream.repeat_until(100, |_| {
            x = x.matmul(&weights)?;
            x.max()?.greater(1000.0).eval()
        })?;
        (steps + 1).eval()
    })?;
    occupy(stream)?;
    // The stream itself would be busy with the graph's last steps even after a wait.
    let delay = stream.record()?;
    graph.replay()?;
    let has_conditional_nodes = cuarray::testing::specs(stream.device()).unwrap().driver_version >= 12040;
    assert_eq!(!delay.is_complete()?, has_conditional_nodes, "whether the host went on");
    assert_eq!(total.item()?, 11);
    Ok(())
}
