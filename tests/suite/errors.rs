//! Errors that the device finds: they belong to the data that they spoil, and cannot be lost.

use std::thread;

use cuarray::prelude::*;
use cuarray::{ErrorKind, Layout, Result};
use rand::RngExt;

use crate::assert_error;
use crate::samples::{occupy, seeded};

crate::tests! {
    Both: they_follow_the_data, only_the_spoilt_part_fails, random_writes_spoil_and_heal_exactly, a_failed_put_stays_with_its_array,
        waits_report_only_their_own_work, they_belong_to_one_replay, replays_in_flight_are_told_apart, pinned_buffers_keep_them,
        a_repeated_call_spreads_no_further;
}

fn indices(stream: &Stream, values: &[i64]) -> Result<CuVector<i64>> {
    CuVector::from_slice(stream, values)
}

fn they_follow_the_data(stream: &Stream) -> Result<()> {
    let (three, bad, good) =
        (CuVector::arange(stream, 0i32, 3, 1)?, indices(stream, &[0, 3])?, indices(stream, &[0, 1])?);
    let mut taken = three.take(0, &bad)?;
    let derived = (&taken + 1).eval_on(&stream.device().new_stream()?)?;
    assert_eq!(three.sum()?.item()?, 3, "what does not depend on it is readable");
    for _ in 0..2 {
        assert_error!(derived.to_vec(), Index, "take", "no index 3");
    }
    assert_error!(taken.download()?.wait(), Index);
    stream.synchronize()?;
    taken.fill(1)?;
    assert_eq!(taken.to_vec()?, [1, 1]);

    // One failure among many checks survives their pruning.
    occupy(stream)?;
    for round in 0..200 {
        taken += three.take(0, if round == 20 { &bad } else { &good })?;
    }
    assert_error!(taken.to_vec(), Index);
    Ok(())
}

fn only_the_spoilt_part_fails(stream: &Stream) -> Result<()> {
    let table = CuVector::arange(stream, 0.0f32, 4.0, 1.0)?;
    let (bad, mut cache) = (table.take(0, indices(stream, &[0, 1, 9, 3])?)?, CuMatrix::ones(stream, [3, 4])?);
    cache.row_mut(0)?.assign(&bad)?;
    assert_error!(cache.row(0)?.to_vec(), Index);
    assert_error!(cache.col(1)?.sum()?.item(), Index);

    // Work that changes each element on its own spreads nothing.
    cache *= 2.0;
    cache.put(0, indices(stream, &[1])?, 5.0)?;
    cache.gemm(1.0, CuMatrix::ones(stream, [3, 1])?, CuMatrix::ones(stream, [1, 4])?, 1.0)?;
    assert_eq!(cache.slice((1.., ..1))?.to_vec()?, [6.0, 3.0]);
    assert_error!(cache.get([0, 3]), Index);
    cache.row_mut(0)?.fill(0.0)?;
    assert_eq!(cache.sum()?.item()?, 36.0);

    let stacked = stack(0, [&bad, &table])?;
    assert!(stacked.row(0)?.to_vec().is_err() && stacked.row(1)?.equals(&table)?);

    let mut square = CuMatrix::ones(stream, [4, 4])?;
    for _ in 0..2 {
        square.fill(1.0)?;
        square.row_mut(0)?.assign(&bad)?;
        square.update(|square| square.t().expr())?;
        assert_error!(square.get([3, 0]), Index);
    }
    assert!(square.row_mut(1)?.take_error()?.is_some() && square.row(1)?.to_vec().is_ok());
    assert_error!(square.row(2)?.to_vec(), Index);
    Ok(())
}

/// A GPU runs such a call as one piece of work, with temporaries of its own.
fn a_repeated_call_spreads_no_further(stream: &Stream) -> Result<()> {
    let ones = |rows, columns| CuMatrix::<f32>::ones(stream, [rows, columns]);
    let (good, bad) = (ones(4, 4)?, ones(4, 4)?.take(0, indices(stream, &[0, 1, 9, 3])?)?);
    let one_spoilt_element = |rows, columns| {
        let mut matrix = ones(rows, columns)?;
        matrix.slice_mut((..1, ..1))?.assign(bad.slice((..1, ..1))?).map(|()| matrix)
    };
    for _ in 0..2 {
        let mut both = one_spoilt_element(8, 4)?;
        let [mut product, factor] = both.split_at_mut(0, 4)?;
        product.gemm(1.0, &factor, &good, 0.0)?;
        assert_eq!(product.get([0, 0])?, 4.0);
        product.gemm(0.0, &bad, &good, 2.0)?;
        assert_eq!(product.get([0, 0])?, 8.0);

        let mut x = one_spoilt_element(600, 600)?;
        let exponents = ones(600, 600)?;
        x.update(|x| x.powf(exponents.t()))?;
        assert!(x.get([0, 0]).is_err() && x.get([599, 599])? == 1.0);

        let joined = concat(0, [&bad + 0.0, &good * 2.0])?;
        assert!(joined.get([0, 0]).is_err() && joined.get([4, 0])? == 2.0);
        let (first, second) = (&bad + 0.0, good.row(0)? * 2.0).eval()?;
        assert!(first.get([0, 0]).is_err() && second.get([0])? == 2.0);
    }
    Ok(())
}

fn random_writes_spoil_and_heal_exactly(stream: &Stream) -> Result<()> {
    const SHAPE: [usize; 3] = [4, 3, 5];
    let mut rng = seeded(7);
    let (mut array, mut is_spoilt) = (CuTensor::<i32>::zeros(stream, SHAPE)?, [false; 60]);
    let (one, all) = (CuVector::<i32>::ones(stream, 1)?, Layout::row_major(&SHAPE)?);
    let positions = CuVector::arange(&Device::cpu().stream(), 0u32, 60, 1)?;
    for _ in 0..1500 {
        let mut layout = all;
        for (axis, len) in SHAPE.into_iter().enumerate() {
            let (start, by) = (rng.random_range(0..len), [1, 1, 2, -1][rng.random_range(0..4)]);
            layout = layout.slice_axis(axis, step(start..rng.random_range(start + 1..=len), by))?;
        }
        let places: Vec<_> = positions.view_as(&layout)?.to_vec()?.into_iter().map(|place| place as usize).collect();
        let (mut view, was_spoilt) = (array.view_as_mut(&layout)?, places.iter().any(|&place| is_spoilt[place]));
        let becomes_spoilt = match rng.random_range(0..10) {
            0 => view.assign(one.take(0, indices(stream, &[1])?)?).map(|()| true)?,
            1..3 => view.assign(one.take(0, indices(stream, &[0])?)?).map(|()| false)?,
            3 => view.take_error().map(|error| assert_eq!(error.is_some(), was_spoilt)).map(|()| false)?,
            4 => view.fill(2).map(|()| false)?,
            _ => {
                view += 1;
                assert_eq!(view.to_vec().is_err(), was_spoilt);
                continue;
            }
        };
        places.into_iter().for_each(|place| is_spoilt[place] = becomes_spoilt);
    }
    Ok(())
}

fn a_failed_put_stays_with_its_array(stream: &Stream) -> Result<()> {
    let mut three = CuVector::arange(stream, 0, 3, 1)?;
    three.put(0, indices(stream, &[1, -4])?, 9)?;
    thread::scope(|scope| {
        scope.spawn(|| assert_error!(stream.synchronize(), Index, "put", "no index -4"));
    });
    assert!(format!("{three:?}").contains("no index -4"));
    assert_error!(three.to_vec(), Index, "put", "no index -4");
    assert_eq!(three.take_error()?.map(|error| error.kind()), Some(ErrorKind::Index));
    assert!(three.take_error()?.is_none());
    assert_eq!(three.to_vec()?, [0, 1, 2], "nothing was written");
    Ok(())
}

fn waits_report_only_their_own_work(stream: &Stream) -> Result<()> {
    let (device, three) = (stream.device(), CuVector::arange(stream, 0, 3, 1)?);
    let waits: [&dyn Fn() -> Result<()>; 3] =
        [&|| stream.synchronize(), &|| device.synchronize(), &|| pollster::block_on(stream.into_future())];
    for wait in waits {
        (0..2).try_for_each(|_| three.take(0, indices(stream, &[3])?).map(drop))?;
        device.new_stream()?.synchronize()?;
        thread::spawn(move || device.synchronize()).join().unwrap()?;
        assert_error!(wait(), Index, "take");
        wait()?;
    }
    Ok(())
}

fn they_belong_to_one_replay(stream: &Stream) -> Result<()> {
    let (table, mut index) = (CuVector::from_slice(stream, &[10, 20])?, CuVector::zeros(stream, 1)?);
    let (mut counter, mut total) = (CuVector::<i32>::zeros(stream, 1)?, CuVector::<i32>::zeros(stream, 1)?);
    let (graph, (taken, first)) = stream.capture(|| {
        counter += 1;
        total += table.take(0, &index)?;
        // This temporary has the memory of the one above.
        let first = (&table.take(0, CuVector::zeros(stream, 1)?)? + 0).eval()?;
        Ok((table.take(0, &index)?, first))
    })?;
    let mut copies = Vec::new();
    for (round, (value, expected)) in (1..).zip([(1, Some(vec![20])), (2, None), (0, Some(vec![10])), (-3, None)]) {
        index.fill(value)?;
        graph.replay()?;
        assert_eq!(
            (taken.to_vec().ok(), counter.to_vec()?, first.to_vec()?),
            (expected.clone(), vec![round], vec![10])
        );
        assert_eq!(total.to_vec().is_ok(), round == 1, "a running total depends on every replay");
        copies.push((taken.to_contiguous()?, expected));
    }
    copies.iter().for_each(|(copy, expected)| assert_eq!(copy.to_vec().ok(), *expected));

    // A graph that has no check of its own passes its input's on.
    let (graph, (spoilt, sound)) = stream.capture(|| Ok(((&total + 1).eval()?, (&counter + 1).eval()?)))?;
    graph.replay()?;
    assert!(spoilt.to_vec().is_err() && sound.to_vec()? == [5]);
    total.fill(0)?;
    graph.replay()?;
    assert_eq!(spoilt.to_vec()?, [1]);
    Ok(())
}

fn replays_in_flight_are_told_apart(stream: &Stream) -> Result<()> {
    let (table, mut index) = (CuVector::from_slice(stream, &[10, 20])?, CuVector::zeros(stream, 1)?);
    let (graph, taken) = stream.capture(|| table.take(0, &index))?;
    let (mut results, is_bad) = (CuMatrix::zeros(stream, [100, 1])?, |round: usize| round % 7 == 3);
    occupy(stream)?;
    for round in 0..100 {
        index.fill(if is_bad(round) { round as i64 } else { 1 })?;
        graph.replay()?;
        results.row_mut(round)?.assign(&taken)?;
    }
    for round in 0..100 {
        match is_bad(round) {
            true => assert_error!(results.get([round, 0]), Index, &format!("no index {round}")),
            false => assert_eq!(results.get([round, 0])?, 20),
        }
    }
    Ok(())
}

fn pinned_buffers_keep_them(stream: &Stream) -> Result<()> {
    let (table, mut host) = (CuVector::from_slice(stream, &[10, 20])?, PinnedBuffer::zeros(stream.device(), 1)?);
    for _ in 0..2 {
        table.take(0, indices(stream, &[2])?)?.download_into(&mut host)?;
        assert_error!(host.read(), Index);
        assert_error!(host.write(), Index);
    }
    assert!(host.take_error()?.is_some());
    host.write()?.fill(1);
    table.take(0, indices(stream, &[1])?)?.download_into(&mut host)?;
    assert_eq!(*host.read()?, [20]);
    Ok(())
}
