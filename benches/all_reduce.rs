//! Times an all-reduce of `f32` under a launcher, in microseconds. `all_reduce.py` does so for torch.distributed.

use std::time::{Duration, Instant};

use cuarray::nccl::Communicator;
use cuarray::prelude::*;
use cuarray::{Reduction, Result};

fn main() -> Result<()> {
    let mut ranks = Communicator::from_env(Duration::from_secs(60))?;
    let stream = ranks.device().stream();
    // Every rank must make the same number of calls, so that cannot follow the clock.
    for (len, calls) in [(1 << 8, 40), (1 << 18, 20), (1 << 24, 2)] {
        let mut values = CuVector::<f32>::zeros(&stream, len)?;
        let batch = |_| {
            let start = Instant::now();
            (0..calls).try_for_each(|_| ranks.all_reduce(&mut values, Reduction::Sum))?;
            stream.synchronize().map(|()| start.elapsed() / calls)
        };
        let mut times = (0..6).map(batch).collect::<Result<Vec<_>>>()?.split_off(1);
        times.sort();
        if ranks.rank() == 0 {
            println!("cuarray\t{} KiB\t{}", len / 256, times[2].as_micros());
        }
    }
    Ok(())
}
