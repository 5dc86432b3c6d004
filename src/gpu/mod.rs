//! The GPU back end: it plans launches, and the kernels in `cuda/` do the rest.

#[cfg(feature = "linalg")]
mod balance;
mod cache;
#[allow(dead_code, reason = "the build script uses the rest")]
mod catalog;
mod correlate;
#[cfg(feature = "nn")]
mod cudnn;
#[cfg(feature = "linalg")]
mod factor;
#[cfg(feature = "fft")]
pub mod fft;
pub mod fused;
mod generate;
mod indexing;
mod join;
mod launch;
#[cfg(feature = "linalg")]
mod linalg;
mod map;
mod map_plan;
#[cfg(feature = "nn")]
mod nn;
mod normalize;
mod prebuilt;
mod product;
mod product_split;
mod product_thin;
mod recipe;
mod reduce;
mod scan;
mod sort;
mod source;
mod tiles;
mod transfer;

use std::mem::MaybeUninit;

pub use prebuilt::{check_usable, function_of_symbol};
pub use recipe::{Notes, Recipe, is_noting, note_launches};

use crate::backend::{Backend, Indexing, Normalization, Product, Sampling, Sorted};
use crate::driver::{Context, Queue};
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{Result, Scalar, Stream};

pub struct Gpu;

fn queue(stream: &Stream) -> &Queue {
    stream.queue().expect("only a GPU's streams reach this back end")
}

fn context(stream: &Stream) -> &'static Context {
    queue(stream).context
}

impl Backend for Gpu {
    fn map(&self, stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()> {
        map::map(stream, job, outputs)
    }

    fn copy_each(&self, stream: &Stream, copies: &[[RawArray; 2]]) -> Result<()> {
        join::copy_each(stream, copies)
    }

    fn reduce(&self, stream: &Stream, reduction: Reduction, job: &Job, axes: AxisSet, dense: &RawArray) -> Result<()> {
        reduce::reduce(stream, reduction, job, axes, dense)
    }

    fn normalize(
        &self,
        stream: &Stream,
        how: &Normalization,
        input: &RawArray,
        axis: usize,
        dense: &RawArray,
    ) -> Result<bool> {
        normalize::normalize(stream, how, input, axis, dense)
    }

    fn cumsum(&self, stream: &Stream, input: &RawArray, axis: usize, dense: &RawArray) -> Result<()> {
        scan::cumsum(stream, input, axis, dense)
    }

    fn sort(&self, stream: &Stream, gives: Sorted, input: &RawArray, output: &RawArray) -> Result<()> {
        sort::sort(stream, gives, input, output)
    }

    fn take(&self, stream: &Stream, indexing: &Indexing) -> Result<()> {
        indexing::take(stream, indexing)
    }

    fn put(&self, stream: &Stream, indexing: &Indexing) -> Result<()> {
        indexing::put(stream, indexing)
    }

    fn product(&self, stream: &Stream, product: Product) -> Result<()> {
        product::product(stream, product)
    }

    fn correlate(
        &self,
        stream: &Stream,
        image: &RawArray,
        filter: &RawArray,
        steps: [usize; 2],
        dense: &RawArray,
    ) -> Result<()> {
        correlate::correlate(stream, image, filter, steps, dense)
    }

    fn sample(&self, stream: &Stream, sampling: Sampling, dense: &RawArray) -> Result<()> {
        generate::sample(stream, sampling, dense)
    }

    fn sequence(&self, stream: &Stream, start: Scalar, step: Scalar, dense: &RawArray) -> Result<()> {
        generate::sequence(stream, start, step, dense)
    }

    fn transfer(&self, stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()> {
        transfer::transfer(stream, to, from)
    }

    fn upload(&self, stream: &Stream, dense: &RawArray, from: &[u8]) -> Result<()> {
        transfer::upload(stream, dense, from)
    }

    fn download(&self, stream: &Stream, to: &mut [MaybeUninit<u8>], dense: &RawArray) -> Result<()> {
        transfer::download(stream, to, dense)
    }
}
