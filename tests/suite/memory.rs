//! The pool, and faults. Each test has a process to itself.

use cuarray::kernel::{Grid, Module};
use cuarray::prelude::*;
use cuarray::{Result, args};
use rand::RngExt;

use crate::assert_error;
use crate::samples::{occupy, resident_bytes, seeded};

crate::tests! {
    alone Both: the_pool_reuses_caps_and_trims, memory_stays_flat;
    alone Cpu: normalisations_store_little, stale_blocks_make_way;
    alone Gpu: a_fault_fails_every_later_call;
}

const MIB: usize = 1 << 20;

fn the_pool_reuses_caps_and_trims(stream: &Stream) -> Result<()> {
    let (pool, bytes) = (stream.device().pool(), |len| CuVector::<u8>::ones(stream, len));
    assert!(CuVector::<f32>::zeros(stream, 1 << 62).is_err() && pool.usage().allocations == 0);

    let x = CuMatrix::<f32>::ones(stream, [300, 300])?;
    let round = || (x.matmul(&x)?.softmax(0)? + x.sum_axis(1)?).sum()?.item();
    round()?;
    let settled = [pool.usage(), stream.device().pinned_pool().usage()];
    (0..20).try_for_each(|_| round().map(drop))?;
    assert_eq!([pool.usage(), stream.device().pinned_pool().usage()], settled, "a steady loop allocates nothing");

    pool.trim()?;
    let (graph, ()) = stream.capture(|| (0..100).try_for_each(|_| bytes(MIB).map(drop)))?;
    assert!(pool.usage().in_use < 2 * MIB, "a graph's temporaries share memory");
    drop((graph, x));

    pool.set_cap(Some(64 * MIB))?;
    drop(bytes(40 * MIB)?);
    let kept = bytes(48 * MIB)?;
    assert_eq!((pool.usage().in_use, pool.usage().cached), (48 * MIB, 0), "cached blocks make room");
    assert_error!(bytes(32 * MIB), OutOfMemory, "33554432", "50331648", "67108864");
    pool.set_cap(None)?;
    assert_error!(bytes(1 << 55), OutOfMemory, "36028797018963968");
    assert_eq!(kept.sum()?.item()?, 48 << 20);
    drop(kept);
    pool.trim()?;
    assert_eq!((pool.usage().in_use, pool.usage().cached), (0, 0));
    Ok(())
}

fn stale_blocks_make_way(stream: &Stream) -> Result<()> {
    // SAFETY: the arrays are never read. Untouched, they take no memory.
    let (pool, bytes) = (stream.device().pool(), |len| unsafe { CuVector::<u8>::uninit(stream, len) });
    drop((0..80).map(|_| bytes(16 * MIB)).collect::<Result<Vec<_>>>()?);
    assert_eq!(pool.usage().cached, 1024 * MIB);
    let rounds = || (0..50).try_for_each(|_| bytes(3 * MIB).map(drop)).map(|()| pool.usage());
    let settled = rounds()?;
    assert_eq!((settled.cached, rounds()?), (3 * MIB, settled));
    Ok(())
}

fn normalisations_store_little(stream: &Stream) -> Result<()> {
    let x = (indices::<f32, _>([2000, 2100], 0) * indices::<f32, _>(2100, 0)).sin().eval_on(stream)?;
    let doubled = (&x * 2.0).eval()?;
    let columns = doubled.slice((.., 2000..))?.softmax(0)?;
    let [rows, normalised] =
        [doubled.slice(1990..)?.softmax(1)?, doubled.slice(1990..)?.layer_norm(x.row(1)?, 1.0, 0.0)?];
    let pool = stream.device().pool();
    pool.trim()?;
    // There is room for the result and half as much again.
    pool.set_cap(Some(pool.usage().in_use + 6 * x.len()))?;
    assert!((&x * 2.0).softmax(0)?.slice((.., 2000..))?.allclose(&columns, 1e-6, 0.0)?);
    assert!((&x * 2.0).softmax(1)?.slice(1990..)?.equals(&rows)?);
    assert!((&x * 2.0).layer_norm(x.row(1)?, 1.0, 0.0)?.slice(1990..)?.equals(&normalised)?);
    Ok(())
}

fn memory_stays_flat(stream: &Stream) -> Result<()> {
    let (device, mut rng) = (stream.device(), seeded(1));
    let (rounds, max_bits) = if device.is_gpu() { (1_000_000, 20) } else { (50_000, 14) };
    let streams = [stream.clone(), device.new_stream()?];
    let mut live: Vec<_> = (0..8).map(|_| None).collect();
    let mut run = |rounds: usize| {
        for _ in 0..rounds {
            let x = CuVector::<f32>::ones(stream, rng.random_range(0.0..f64::from(max_bits)).exp2() as usize)?;
            live[rng.random_range(0..8)] = Some((&x + 1.0).eval_on(&streams[usize::from(rng.random_bool(0.1))])?);
        }
        device.synchronize()?;
        Ok::<_, cuarray::Error>([resident_bytes(), device.pool().usage().in_use + device.pool().usage().cached])
    };
    let ([host, pool], [later_host, later_pool]) = (run(rounds / 4)?, run(rounds - rounds / 4)?);
    let report = format!("host {host} then {later_host}; pool {pool} then {later_pool}");
    println!("{report}");
    // The pool grows only when more arrays of one size are alive at once than ever before.
    assert!(later_host < host + 4 * MIB && later_pool < pool + pool / 4, "{report}");
    Ok(())
}

fn a_fault_fails_every_later_call(stream: &Stream) -> Result<()> {
    let device = stream.device();
    let kernel = Module::from_source(device, r#"extern "C" __global__ void crash(int*) { *(volatile int*)8 = 1; }"#)?
        .kernel("crash")?;
    let (mut x, host) = (CuMatrix::<f32>::eye(stream, 4)?, PinnedBuffer::<f32>::zeros(device, 16)?);
    let (graph, _) = stream.capture(|| x.matmul(&x))?;
    drop(x.download()?.wait());
    occupy(stream)?;
    // SAFETY: it is not safe; the fault ends this process's use of the GPU, and touches no memory.
    unsafe { kernel.launch(stream, Grid::covering(1), args![&mut x]) }?;
    let (event, download, all) = (stream.record()?, x.download()?, stream.into_future());
    assert_error!(pollster::block_on(all), Fault, "restart");
    assert_error!(pollster::block_on(event.into_future()), Fault);
    assert_error!(pollster::block_on(download.into_future()), Fault);
    assert_error!(x.to_vec(), Fault);
    assert_error!(x.fill(1.0), Fault);
    assert_error!(x.matmul(&x), Fault);
    assert_error!(x.upload_from(&host), Fault);
    assert_error!(host.read(), Fault);
    assert_error!(graph.replay(), Fault);
    assert_error!(CuVector::<f32>::zeros(stream, 0), Fault);
    assert_error!(device.new_stream(), Fault);
    assert_error!(device.synchronize(), Fault);
    Ok(())
}
