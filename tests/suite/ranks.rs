//! The feature `nccl`, with two processes on one GPU over the loopback.

use std::mem::ManuallyDrop;
use std::net::TcpListener;
use std::os::fd::FromRawFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cuarray::nccl::{Communicator, Launch};
use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Reduction, Result};

use crate::accuracy::Failures;
use crate::assert_error;
use crate::samples::{FORMS, Values, WRITABLE, arrange, seeded, values};

crate::tests! {
    alone Gpu: collectives_match_the_cpu, mistakes_are_errors, a_killed_rank_is_an_error, a_late_rank_is_an_error, leaving_a_pattern_alone_is_an_error,
        a_missing_rank_is_an_error, one_process_can_hold_every_rank;
}

/// Runs this test again as each of two ranks. All of the first `survivors` must pass.
fn on_two_ranks(survivors: usize, seconds: u64, work: fn(&mut Communicator, &Stream) -> Result<()>) -> Result<()> {
    if Launch::from_env()?.is_some() {
        let mut ranks = Communicator::from_env(Duration::from_secs(seconds))?;
        let stream = ranks.device().new_stream()?;
        return work(&mut ranks, &stream);
    }
    let port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port").port().to_string();
    let start = |rank: &str| {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args().skip(1)).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs([("RANK", rank), ("LOCAL_RANK", "0"), ("WORLD_SIZE", "2"), ("MASTER_ADDR", "127.0.0.1")]);
        // NCCL refuses two ranks on one GPU, unless it takes them for two machines.
        command.envs([("MASTER_PORT", port.as_str()), ("NCCL_HOSTID", rank), ("NCCL_IB_DISABLE", "1")]).spawn()
    };
    let outputs = ["0", "1"].map(start).map(|rank| rank.and_then(|rank| rank.wait_with_output()).expect("a process"));
    let report =
        outputs.iter().flat_map(|output| [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text)));
    assert!(outputs[..survivors].iter().all(|output| output.status.success()), "{}", report.collect::<String>());
    Ok(())
}

/// The addresses of this process's listening TCP sockets.
fn listeners() -> Vec<std::net::SocketAddr> {
    let address = |descriptor| {
        let (mut listens, mut size) = (0i32, 4);
        // SAFETY: the option is an `int`, and the descriptor is only asked for its address.
        unsafe {
            libc::getsockopt(descriptor, libc::SOL_SOCKET, libc::SO_ACCEPTCONN, (&raw mut listens).cast(), &mut size);
            (listens != 0).then(|| ManuallyDrop::new(TcpListener::from_raw_fd(descriptor)).local_addr().ok())?
        }
    };
    (0..1024).filter_map(address).collect()
}

fn collectives_match_the_cpu(_: &Stream) -> Result<()> {
    on_two_ranks(2, 60, |ranks, stream| {
        let (rank, mut failures, mut forms) = (ranks.rank(), Failures::default(), FORMS[..WRITABLE].iter().cycle());
        for (dtype, shape) in DType::ALL
            .map(|dtype| (dtype, [6, 37]))
            .into_iter()
            .chain([(DType::F32, [1000, 1001]), (DType::F32, [0, 3])])
        {
            let all = [
                values(&mut seeded(0), dtype, &shape, Values::Tame)?,
                values(&mut seeded(1), dtype, &shape, Values::Tame)?,
            ];
            let form = *forms.next().expect("a cycle");
            let own = || arrange(stream, &all[rank], form).map(|[view, _]| view);
            let mut check = |what: &str, actual: &DynTensor, expected: &DynTensor| {
                failures
                    .note(compare(actual, expected, Tolerance::EXACT), || format!("{what} {dtype} {shape:?} {form:?}"));
            };
            let reductions: &[_] = match dtype {
                DType::Bool => &[(Reduction::Any, Op::BitOr), (Reduction::All, Op::BitAnd)],
                DType::C32 | DType::C64 => &[(Reduction::Sum, Op::Add)],
                _ => &[
                    (Reduction::Sum, Op::Add),
                    (Reduction::Prod, Op::Mul),
                    (Reduction::Min, Op::Minimum),
                    (Reduction::Max, Op::Maximum),
                ],
            };
            for &(reduction, op) in reductions {
                let (expected, mut everywhere, mut at_root) =
                    (DynExpr::apply(op, all.iter().map(DynExpr::from)).eval()?, own()?, own()?);
                ranks.all_reduce(&mut everywhere, reduction).and(ranks.reduce(&mut at_root, reduction, 1))?;
                check(&format!("all_reduce:{op:?}"), &everywhere, &expected);
                check(&format!("reduce:{op:?}"), &at_root, [&all[0], &expected][rank]);
                let part = expected.slice(rank * shape[0] / 2..(rank + 1) * shape[0] / 2)?.deep_clone()?;
                check(&format!("reduce_scatter:{op:?}"), &ranks.reduce_scatter(&own()?, reduction)?, &part);
            }
            check("all_gather", &ranks.all_gather(&own()?)?, &stack(0, &all)?);
            let [mut shared, mut passed, mut swapped] = [own()?, own()?, own()?];
            ranks.broadcast(&mut shared, 1)?;
            if rank == 0 { ranks.send(&passed, 1) } else { ranks.receive(&mut passed, 0) }?;
            ranks.exchange(&own()?, 1 - rank, &mut swapped, 1 - rank)?;
            check("broadcast", &shared, &all[1]);
            check("receive", &passed, &all[0]);
            check("exchange", &swapped, &all[1 - rank]);
        }
        let mut special = CuVector::from_slice(stream, &[[f32::NAN, 1.0, -0.0], [1.0, f32::NAN, 0.0]][rank])?;
        ranks.all_reduce(&mut special, Reduction::Min)?;
        assert_eq!(format!("{:?}", special.to_vec()?), "[NaN, NaN, -0.0]");

        // One stream makes the values slowly, another averages them, and the first reads them.
        let (other, mut mean) = (stream.device().new_stream()?, CuVector::<f64>::zeros(stream, 5)?);
        ranks.all_reduce(&mut mean, Reduction::Mean)?;
        crate::samples::occupy(stream).and(mean.fill(rank as f64))?;
        ranks.all_reduce(&mut mean.view_mut().on(&other), Reduction::Mean)?;
        assert_eq!(mean.to_vec()?, [0.5; 5]);

        let listeners = listeners();
        assert!(!listeners.is_empty() && listeners.iter().all(|address| address.ip().is_loopback()), "{listeners:?}");
        failures.finish()
    })
}

fn mistakes_are_errors(_: &Stream) -> Result<()> {
    on_two_ranks(2, 60, |ranks, stream| {
        let (rank, mut unlike) = (ranks.rank(), CuVector::<f32>::ones(stream, 3 + 2 * ranks.rank())?);
        assert_error!(ranks.all_reduce(&mut unlike, Reduction::Sum), Communication, "another call");
        assert_error!(
            if rank == 0 { ranks.send(&unlike, 1) } else { ranks.receive(&mut unlike, 0) },
            Communication,
            "unlike"
        );
        assert_error!(ranks.broadcast(&mut unlike, 2), Argument, "no rank 2");
        assert_error!(ranks.send(&unlike, rank), Argument, "itself");
        assert_error!(ranks.reduce_scatter(&unlike, Reduction::Sum), Shape, "equal parts");
        assert_error!(ranks.all_gather(&unlike.to_device(&crate::samples::cpu())?), DeviceMismatch);
        assert_error!(stream.capture(|| ranks.all_gather(&unlike)), Capture, "all_gather");
        assert_eq!(ranks.all_gather(&unlike.sum()?)?.to_vec()?, [3.0, 5.0]);
        Ok(())
    })
}

/// Has rank 1 `leave` after one sum. Rank 0's next must be an error that spares the GPU.
fn outlive(ranks: &mut Communicator, stream: &Stream, leave: fn()) -> Result<()> {
    let (mut values, is_leaving) = (CuVector::<f32>::ones(stream, 1000)?, ranks.rank() == 1);
    let mut sum = || ranks.all_reduce(&mut values, Reduction::Sum).and_then(|()| values.get([0]));
    for round in 1..8 {
        assert_eq!(sum()?, (1 << round) as f32);
    }
    if is_leaving {
        std::thread::sleep(Duration::from_millis(300));
        leave();
        return Ok(());
    }
    assert_error!(sum(), Communication);
    assert_error!(sum(), Communication);
    assert_eq!(CuVector::<f32>::ones(&stream.device().stream(), 3)?.sum()?.item()?, 3.0);
    Ok(())
}

fn a_killed_rank_is_an_error(_: &Stream) -> Result<()> {
    // SAFETY: the process ends at once.
    on_two_ranks(1, 20, |ranks, stream| outlive(ranks, stream, || _ = unsafe { libc::raise(libc::SIGKILL) }))
}

fn a_late_rank_is_an_error(_: &Stream) -> Result<()> {
    on_two_ranks(2, 10, |ranks, stream| outlive(ranks, stream, || std::thread::sleep(Duration::from_secs(14))))
}

fn leaving_a_pattern_alone_is_an_error(_: &Stream) -> Result<()> {
    on_two_ranks(2, 10, |ranks, stream| {
        let last_len = 4 + ranks.rank();
        let mut sum = |len: usize| {
            let mut ones = CuVector::<f32>::ones(stream, len)?;
            ranks.all_reduce(&mut ones, Reduction::Sum).and_then(|()| ones.get([0]))
        };
        for len in [5, 4, 4, 4, 4, 4, 4] {
            assert_eq!(sum(len)?, 2.0);
        }
        assert_error!(sum(last_len), Communication);
        Ok(())
    })
}

fn a_missing_rank_is_an_error(stream: &Stream) -> Result<()> {
    let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port");
    let (timeout, start) = (Duration::from_secs(1), Instant::now());
    for rank in [0, 1] {
        let launch = Launch { rank, size: 2, local_rank: 0, address };
        assert_error!(Communicator::join(stream.device(), launch, timeout), Communication);
    }
    let id = cuarray::nccl::UniqueId::new(address.ip())?;
    assert_error!(Communicator::new(stream.device(), &id, 0, 2, timeout), Communication);
    assert!(start.elapsed() >= 3 * timeout, "it gave up early");
    Ok(())
}

fn one_process_can_hold_every_rank(_: &Stream) -> Result<()> {
    let count = |mut rank: Communicator| {
        let mut ones = CuVector::<u32>::ones(&rank.device().stream(), 2)?;
        rank.all_reduce(&mut ones, Reduction::Sum).and_then(|()| ones.get([1]))
    };
    let ranks = Communicator::for_all_gpus(Duration::from_secs(60))?;
    let threads: Vec<_> = ranks.into_iter().map(|rank| std::thread::spawn(move || count(rank))).collect();
    assert_eq!(threads.len(), Device::gpu_count());
    for thread in threads {
        assert_eq!(thread.join().expect("no panic")? as usize, Device::gpu_count());
    }
    Ok(())
}
