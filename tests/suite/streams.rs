//! Ordering between streams, threads and the host.

use std::thread;

use cuarray::prelude::*;
use cuarray::{Result, testing};
use rayon::prelude::*;

use crate::assert_error;
use crate::samples::{DELAY, cpu, occupy};

crate::tests! {
    Both: freed_memory_waits_for_its_readers, a_write_waits_for_every_reader, pinned_uploads_read_the_old_values, downloads_are_snapshots,
        futures_resolve, events_keep_time, anything_drops_in_any_order_on_any_thread, threads_multiply_on_their_own_streams,
        pieces_are_written_from_threads, transfers_of_every_size, rayon_tasks_do_not_deadlock;
    Gpu: devices_do_not_mix, an_applications_stream_is_adopted;
    alone Gpu: calls_return_before_their_work_ends, waiting_for_a_future_uses_no_processor;
    Cpu: a_missing_gpu_is_explained;
}

fn new_streams<const N: usize>(stream: &Stream) -> [Stream; N] {
    std::array::from_fn(|i| stream.device().new_stream_with_priority(i as u8 * 100).unwrap())
}

fn freed_memory_waits_for_its_readers(stream: &Stream) -> Result<()> {
    let [a, b] = new_streams(stream);
    let x = CuVector::full(&a, 1000, 1u32)?;
    occupy(&b)?;
    let y = (&x + 1).eval_on(&b)?;
    drop(x);
    // Enough to exhaust the pool's patience, so that it hands out blocks that are still being read.
    for round in 0..200 {
        (&CuVector::full(&a, 1000, round)? + 1u32).eval_on(&b)?;
    }
    assert_eq!(y.to_vec()?, [2; 1000]);
    Ok(())
}

fn a_write_waits_for_every_reader(stream: &Stream) -> Result<()> {
    let [a, b, c] = new_streams(stream);
    let mut x = CuVector::full(stream, 1000, 1u32)?;
    occupy(&a)?;
    let (slow, quick) = ((&x + 1).eval_on(&a)?, (&x + 2).eval_on(&b)?);
    x.view_mut().on(&c).fill(9)?;
    assert_eq!([x.to_vec()?, slow.to_vec()?, quick.to_vec()?], [[9; 1000], [2; 1000], [3; 1000]]);
    Ok(())
}

fn pinned_uploads_read_the_old_values(stream: &Stream) -> Result<()> {
    for (len, ending) in
        [10, 100_000].into_iter().flat_map(|len| ["overwrite", "drop", "forget"].map(|ending| (len, ending)))
    {
        let (mut host, mut x) =
            (PinnedBuffer::from_slice(stream.device(), &vec![1u32; len])?, CuVector::zeros(stream, len)?);
        std::mem::forget(host.write()?);
        occupy(stream)?;
        x.upload_from(&host)?;
        if ending == "forget" {
            std::mem::forget(host.read()?);
        }
        if ending == "drop" {
            drop(host);
            host = PinnedBuffer::zeros(stream.device(), len)?;
        }
        host.write()?.fill(2);
        assert_eq!(x.to_vec()?, vec![1; len], "{ending}");
    }
    Ok(())
}

fn downloads_are_snapshots(stream: &Stream) -> Result<()> {
    let mut x = CuVector::arange(stream, 0, 60_000, 1)?.into_reshape([200, 300])?;
    let (expected, mut host) = (x.t().to_vec()?, PinnedBuffer::zeros(stream.device(), x.len())?);
    occupy(stream)?;
    drop(x.download()?);
    let pending = x.t().download()?;
    x.t().download_into(&mut host)?;
    x.view_mut().on(&stream.device().new_stream()?).fill(0)?;
    drop(x);
    assert!(*host.read()? == expected && pending.wait()? == expected);
    assert_error!(CuVector::zeros(stream, 3)?.download_into(&mut host), Shape);
    Ok(())
}

fn futures_resolve(stream: &Stream) -> Result<()> {
    let x = CuVector::full(stream, 3, 5u32)?;
    let download = DELAY.call(&x, 20_000).eval()?.download()?;
    drop(stream.into_future());
    assert_eq!(thread::spawn(|| pollster::block_on(async { download.await })).join().unwrap()?, [5; 3]);
    for awaits_stream in [false, true] {
        DELAY.call(&x, 20_000).eval()?;
        let event = stream.record()?;
        pollster::block_on(if awaits_stream { stream.into_future() } else { event.clone().into_future() })?;
        assert!(event.is_complete()?);
    }
    // After a future the stream may still hold a later event, such as one for another thread's wait.
    stream.synchronize()?;
    assert!(stream.is_idle()?);
    Ok(())
}

fn waiting_for_a_future_uses_no_processor(stream: &Stream) -> Result<()> {
    (0..10).try_for_each(|_| occupy(stream))?;
    let (start, before) = (std::time::Instant::now(), cpu_time::ProcessTime::now());
    pollster::block_on(stream.into_future())?;
    assert!(before.elapsed() < start.elapsed() / 2);
    Ok(())
}

fn events_keep_time(stream: &Stream) -> Result<()> {
    let [other] = new_streams(stream);
    let start = stream.record()?;
    occupy(stream)?;
    let end = stream.record()?;
    other.wait(&end)?;
    other.synchronize()?;
    assert!(end.is_complete()? && !end.since(&start)?.is_zero() && start.since(&end)?.is_zero());
    Ok(())
}

fn calls_return_before_their_work_ends(stream: &Stream) -> Result<()> {
    let (mut host, mut x) = (PinnedBuffer::<u32>::zeros(stream.device(), 100_000)?, CuVector::zeros(stream, 100_000)?);
    // A first call may wait while a module is loaded; a call that always waits never passes.
    for _ in 0..50 {
        occupy(stream)?;
        x.upload_from(&host)?;
        x.download_into(&mut host)?;
        if !x.download()?.is_complete()? && !stream.is_idle()? {
            return Ok(());
        }
    }
    panic!("a transfer waited for the stream");
}

fn anything_drops_in_any_order_on_any_thread(stream: &Stream) -> Result<()> {
    for order in 0..24 {
        let [own] = new_streams(stream);
        let x = CuVector::full(&own, 100, order)?;
        let (graph, y) = own.capture(|| DELAY.call(&x, 200).eval())?;
        graph.replay()?;
        let (kept, event) = ((&y + 1).eval_on(stream)?, own.record()?);
        let mut things: Vec<Box<dyn Send>> = vec![Box::new(own), Box::new(graph), Box::new((x, y)), Box::new(event)];
        for place in [order % 4, order / 4 % 3, order / 12, 0] {
            let thing = things.remove(place as usize);
            thread::spawn(move || drop(thing)).join().unwrap();
        }
        assert_eq!(kept.to_vec()?, [order + 1; 100]);
    }
    Ok(())
}

fn threads_multiply_on_their_own_streams(stream: &Stream) -> Result<()> {
    let shared = CuMatrix::<f32>::ones(stream, [32, 32])?;
    let work = |factor: f32| {
        let own = CuMatrix::full(&stream.device().new_stream()?, [32, 32], factor)?;
        for _ in 0..10 {
            assert_eq!(own.matmul(&shared)?.to_vec()?, [32.0 * factor; 1024]);
        }
        Ok(())
    };
    thread::scope(|scope| {
        (0..16)
            .map(|i| scope.spawn(move || work(i as f32)))
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|t| t.join().unwrap())
    })
}

fn pieces_are_written_from_threads(stream: &Stream) -> Result<()> {
    let mut m = CuMatrix::<i32>::zeros(stream, [50, 7])?;
    thread::scope(|scope| {
        for (value, piece) in (1..).zip(m.chunks_mut(1, 2).unwrap()) {
            scope.spawn(move || {
                let [own] = new_streams(stream);
                let mut piece = piece.on(&own);
                (0..20).for_each(|_| piece += value);
            });
        }
    });
    assert_eq!(m.to_vec()?, [20, 20, 40, 40, 60, 60, 80].repeat(50));
    Ok(())
}

fn transfers_of_every_size(stream: &Stream) -> Result<()> {
    for len in [1, 8191, 8193, 65_537, 700_001, 3_000_003] {
        let host: Vec<u32> = (0..len + 1).collect();
        let mut x = CuVector::from_slice(stream, &host[1..])?;
        assert_eq!(x.sum()?.item()?, u64::from(len) * u64::from(len + 1) / 2);
        x.flip_mut(0)?.write_from(&host[1..])?;
        let mut back = vec![0; host.len()];
        x.flip(0)?.read_into(&mut back[1..])?;
        assert!(back == host && x.get([0])? == len);
        testing::compare(&x.to_device(&cpu())?.to_device(stream)?, &x, testing::Tolerance::EXACT)?;
    }
    Ok(())
}

fn rayon_tasks_do_not_deadlock(stream: &Stream) -> Result<()> {
    const LEN: usize = 200_000;
    let (shared, mut sums) = (CuVector::<f32>::ones(stream, LEN)?, CuMatrix::<f32>::zeros(stream, [8, LEN])?);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let mut rows: Vec<_> = sums.chunks_mut(0, 1)?.collect();
    let (outside, inside) = rows.split_at_mut(1);
    let work = |row: &mut cuarray::CuMatrixViewMut<f32>| row.assign(&shared + shared.sum()? + shared.to_vec()?[0]);
    thread::scope(|scope| {
        scope.spawn(|| work(&mut outside[0]).unwrap());
        pool.install(|| inside.par_iter_mut().try_for_each(work))
    })?;
    assert!(sums.equal(LEN as f32 + 2.0).all()?.item()?);
    Ok(())
}

fn devices_do_not_mix(stream: &Stream) -> Result<()> {
    let (mut here, there) = (CuMatrix::<f32>::eye(stream, 2)?, CuMatrix::<f32>::eye(&cpu(), 2)?);
    assert_error!((&here + &there).eval(), DeviceMismatch, "GPU 0", "CPU");
    assert_error!(there.matmul(&here), DeviceMismatch);
    assert_error!(here.on(&cpu()).to_vec(), DeviceMismatch);
    assert_error!(here.view_mut().on(&cpu()).fill(0.0), DeviceMismatch);
    assert_error!(here.upload_from(&PinnedBuffer::zeros(Device::cpu(), 4)?), DeviceMismatch);
    assert_error!(stream.capture(|| there.sum()), DeviceMismatch);
    assert_error!(stream.capture(|| here.sum())?.0.replay_on(&cpu()), DeviceMismatch);
    Ok(())
}

fn an_applications_stream_is_adopted(stream: &Stream) -> Result<()> {
    use cuarray::sys::driver as cuda;
    let (x, mut raw) = (CuVector::full(stream, 100, 1u32)?, std::ptr::null_mut());
    // SAFETY: the raw stream outlives the adopted one, and the array on it.
    unsafe {
        stream.with_raw([], |[]| cuda::cuStreamCreateWithPriority(&mut raw, 1, 0))?;
        let adopted = Stream::from_raw(stream.device(), raw)?;
        occupy(&adopted)?;
        let mut y = (&x + 1).eval_on(&adopted)?;
        y.set_stream(stream)?;
        drop(adopted);
        assert_eq!(cuda::cuStreamDestroy_v2(raw), 0);
        assert_eq!(y.to_vec()?, [2; 100]);
    }
    Ok(())
}

fn a_missing_gpu_is_explained(_: &Stream) -> Result<()> {
    assert_error!(Device::gpu(Device::gpu_count()), Unavailable, "is not usable: ");
    assert_eq!(Device::best().to_string().contains("is not usable: "), Device::gpu(0).is_err());
    Ok(())
}
