//! Overlaps upload, compute and download on three streams. There is no event here: the arrays order the work.

use std::time::{Duration, Instant};

use cuarray::Result;
use cuarray::prelude::*;

const BATCHES: usize = 32;

struct Pipeline {
    inputs: Vec<PinnedBuffer<f32>>,
    outputs: Vec<PinnedBuffer<f32>>,
    /// Batches take turns in these.
    slots: Vec<CuVector<f32>>,
    passes: usize,
}

impl Pipeline {
    fn run(&mut self, [upload, compute, download]: [&Stream; 3]) -> Result<Duration> {
        let start = Instant::now();
        for (batch, (input, output)) in self.inputs.iter().zip(&mut self.outputs).enumerate() {
            let slot = &mut self.slots[batch % 3];
            slot.view_mut().on(upload).upload_from(input)?;
            for _ in 0..self.passes {
                slot.view_mut().on(compute).update(|x| x + 1.0)?;
            }
            slot.on(download).download_into(output)?;
        }
        download.synchronize()?;
        Ok(start.elapsed())
    }

    /// The best of three runs, each checked.
    fn time(&mut self, streams: [&Stream; 3]) -> Result<Duration> {
        let mut best = Duration::MAX;
        for _ in 0..3 {
            best = best.min(self.run(streams)?);
            for (batch, output) in self.outputs.iter_mut().enumerate() {
                let is_right = output.write()?.iter_mut().all(|x| std::mem::take(x) == (batch + self.passes) as f32);
                assert!(is_right, "batch {batch} is wrong");
            }
        }
        Ok(best)
    }
}

fn main() -> Result<()> {
    let device = Device::best();
    println!("device: {device}");
    let (stream, len) = (device.stream(), if device.is_gpu() { 1 << 23 } else { 1 << 16 });
    let mut pipeline = Pipeline {
        inputs: (0..BATCHES)
            .map(|batch| PinnedBuffer::from_slice(device, &vec![batch as f32; len]))
            .collect::<Result<_>>()?,
        outputs: (0..BATCHES).map(|_| PinnedBuffer::zeros(device, len)).collect::<Result<_>>()?,
        slots: (0..3).map(|_| CuVector::zeros(&stream, len)).collect::<Result<_>>()?,
        passes: 0,
    };

    // Picks as much computing as takes the time of one transfer.
    let transfers = pipeline.time([&stream; 3])?;
    pipeline.passes = 20;
    let pass = pipeline.time([&stream; 3])?.saturating_sub(transfers).as_secs_f64() / 20.0;
    pipeline.passes = ((transfers.as_secs_f64() / 2.0 / pass).round() as usize).clamp(1, 1000);

    let serial = pipeline.time([&stream; 3])?;
    let overlapped = pipeline.time([&device.new_stream()?, &device.new_stream()?, &device.new_stream()?])?;
    println!(
        "{BATCHES} batches of {} KiB, {} passes over each; the transfers alone take {transfers:.1?}",
        len / 256,
        pipeline.passes
    );
    println!("one stream: {serial:.1?}; three streams: {overlapped:.1?}; {:.2}x", serial.div_duration_f64(overlapped));
    Ok(())
}
