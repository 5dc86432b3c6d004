//! Data-parallel training: each rank learns from its own batches, and all follow the mean of their gradients.

use std::time::{Duration, Instant};

use cuarray::nccl::Communicator;
use cuarray::prelude::*;
use cuarray::{Reduction, Result};

use crate::training::Training;

/// Sends all the gradients as one message, as a short one costs about as much.
fn average(ranks: &mut Communicator, gradients: &mut [CuTensor<f32>]) -> Result<()> {
    let parts = gradients.iter().map(|gradient| gradient.reshape(gradient.len()));
    let (mut all, mut start) = (concat(0, parts.collect::<Result<Vec<_>>>()?)?, 0);
    ranks.all_reduce(&mut all, Reduction::Mean)?;
    for gradient in gradients {
        let mean = all.slice(start..start + gradient.len())?.into_reshape(gradient.shape())?;
        gradient.assign(mean)?;
        start += gradient.len();
    }
    Ok(())
}

pub fn train(steps: usize) -> Result<Training> {
    let mut ranks = Communicator::from_env(Duration::from_secs(60))?;
    let (mut training, start) = (Training::new(&ranks.device().stream(), ranks.rank() as u64)?, Instant::now());
    for done in 1..=steps {
        let loss = training.step_with(|gradients| average(&mut ranks, gradients))?;
        if done % 250 == 0 && ranks.rank() == 0 {
            println!("step {done:4}: loss {:.4}", loss.item()?);
        }
    }
    let parameters = training.parameters()?;
    assert!(ranks.all_gather(&parameters)?.equal(&parameters).all()?.item()?, "the ranks have drifted apart");
    println!("{ranks:?}: {steps} steps took {:.1?}", start.elapsed());
    Ok(training)
}
