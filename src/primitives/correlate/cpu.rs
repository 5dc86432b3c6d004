//! Correlation in the widest type of the elements' kind.

use super::Correlate;
use crate::primitives::Runner;
use crate::primitives::cpu::{Widest, generate, run, with_widest};
use crate::{Result, Stream};

pub fn correlate(stream: &Stream, &Correlate { image, filter, steps, dense }: &Correlate) -> Result<()> {
    let (image, filter) = (stream.copied(image, dense.dtype.widest())?, stream.copied(filter, dense.dtype.widest())?);
    let (pixels, weights) = ((image.address(), image.layout.len()), (filter.address(), filter.layout.len()));
    let [image_width, filter_width, width] = [&image, &filter, dense].map(|matrix| matrix.shape()[1]);
    with_widest!(dense.dtype, T => generate(stream, dense, &[image.read(), filter.read()], move |positions| {
        // SAFETY: both copies are dense, and locked while this runs.
        let (pixels, weights) = unsafe { (run::<T>(pixels.0, 0..pixels.1), run::<T>(weights.0, 0..weights.1)) };
        let at = |position: usize| {
            let corner = position / width * steps[0] * image_width + position % width * steps[1];
            let rows = pixels[corner..].chunks(image_width).zip(weights.chunks(filter_width));
            let terms = rows.flat_map(|(pixels, weights)| pixels.iter().zip(weights));
            terms.fold(T::default(), |sum, (pixel, weight)| sum.plus(pixel.times(weight.conjugate())))
        };
        positions.map(at).collect()
    }))
}
