//! Resamples in double precision, one axis at a time.

use std::ops::{Add, Mul, Range};

use num_complex::Complex64;

use super::{Method, Points, Reach, Resample, Sample};
use crate::base::layout::Dims;
use crate::primitives::Runner;
use crate::primitives::cpu::{generate, rows_of, run, with_widest};
use crate::primitives::kernels::resample::FARTHEST_BITS;
use crate::primitives::window::MAX_WINDOW_AXES;
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Stream};

pub fn resample(stream: &Stream, resample: &Resample) -> Result<()> {
    match resample.dense.dtype {
        _ if resample.scalings.len() > 1 => resample.in_passes(stream),
        dtype if dtype.is_integer() => resample.in_type(stream, DType::F64),
        dtype if dtype.is_complex() => along_axis::<Complex64>(stream, resample),
        _ => along_axis::<f64>(stream, resample),
    }
}

fn along_axis<T>(stream: &Stream, resample: &Resample) -> Result<()>
where
    T: Element + Add<Output = T> + Mul<f64, Output = T>,
{
    let (scaling, input) = (resample.scalings[0], stream.copied(resample.input, T::DTYPE)?);
    let (len, width) = (input.shape()[scaling.axis], input.shape()[scaling.axis + 1..].iter().product::<usize>());
    let (Reach { scale, support }, radius) = (resample.reach(&scaling), resample.radius());
    let weights = resample.weights.map(|weights| stream.copied(weights, DType::F64)).transpose()?;
    let (address, count, weights_at) = (input.address(), input.layout.len(), weights.as_ref().map(RawArray::address));
    let reads: Vec<_> = [&input].into_iter().chain(&weights).map(RawArray::read).collect();
    generate(stream, resample.dense, &reads, move |positions| {
        // SAFETY: both copies are dense, and locked while this runs.
        let (elements, weights) = unsafe {
            (run::<T>(address, 0..count), weights_at.map_or(&[][..], |at| run::<f64>(at, 0..2 * radius + 1)))
        };
        let mut sums = Vec::with_capacity(positions.len());
        for (row, columns) in rows_of(positions, width) {
            let (plane, output, done) = (row / scaling.outputs, row % scaling.outputs, sums.len());
            sums.resize(done + columns.len(), T::default());
            let mut add = |index: usize, weight: f64| {
                let line = &elements[(plane * len + index) * width..][columns.clone()];
                sums[done..].iter_mut().zip(line).for_each(|(sum, &element)| *sum = *sum + element * weight);
            };
            if let Method::Polyphase { up, down } = scaling.method {
                let centre = output * down;
                let taps = centre.saturating_sub(radius).div_ceil(up)..len.min((centre + radius) / up + 1);
                taps.for_each(|index| add(index, weights[centre + radius - index * up]));
            } else {
                let peak = (output as f64 + 0.5) * scale - 0.5;
                let taps = ((peak - support).floor() + 1.0) as usize..len.min((peak + support).ceil() as usize);
                let height = |index: usize| (1.0 - (index as f64 - peak).abs() / support).max(0.0);
                let total: f64 = taps.clone().map(height).sum();
                taps.for_each(|index| add(index, height(index) / total));
            }
        }
        sums
    })
}

type Coordinates = [f64; MAX_WINDOW_AXES];

pub fn sample(stream: &Stream, sample: &Sample) -> Result<()> {
    with_widest!(sample.dense.dtype, T => sample_as::<T>(stream, sample))
}

fn sample_as<T: Element>(stream: &Stream, sample: &Sample) -> Result<()> {
    let Sample { rank, is_linear, extension, .. } = *sample;
    let [lengths, outputs] = sample.plane_shapes().map(Dims::from_slice);
    let (input, points) = (stream.copied(sample.input, T::DTYPE)?, outputs.iter().product::<usize>());
    let listed = sample.listed().map(|listed| stream.copied(listed, DType::F64)).transpose()?;
    let (matrix, offset) = match sample.points {
        Points::Affine { matrix, offset } => (matrix.to_vec(), offset.to_vec()),
        Points::Listed(_) => Default::default(),
    };
    let (address, count, listed_at) = (input.address(), input.layout.len(), listed.as_ref().map(RawArray::address));
    let (reads, fill): (Vec<_>, T) =
        ([&input].into_iter().chain(&listed).map(RawArray::read).collect(), sample.fill.to());
    generate(stream, sample.dense, &reads, move |positions: Range<usize>| {
        // SAFETY: both copies are dense, and locked while this runs.
        let (elements, listed) =
            unsafe { (run::<T>(address, 0..count), listed_at.map(|at| run::<f64>(at, 0..rank * points))) };
        let at = |position: usize| {
            let (plane, point) = (position / points, position % points);
            let coordinates = match listed {
                Some(listed) => std::array::from_fn(|axis| listed.get(axis * points + point).copied().unwrap_or(0.0)),
                None => mapped(&matrix, &offset, &outputs, point),
            };
            let element = |indices: [isize; MAX_WINDOW_AXES]| {
                let inward = |place, (&len, index)| Some(place * len + extension.source_of(index, len)?);
                lengths.iter().zip(indices).try_fold(plane, inward).map_or(fill, |place: usize| elements[place])
            };
            interpolated(coordinates, is_linear, element)
        };
        positions.map(at).collect()
    })
}

/// The coordinates of an output's row-major position, summed in the kernel's order so that both round alike.
fn mapped(matrix: &[f64], offset: &[f64], shape: &[usize], mut position: usize) -> Coordinates {
    let (mut indices, mut coordinates) = (Coordinates::default(), Coordinates::default());
    for (axis, len) in shape.iter().enumerate().rev() {
        (indices[axis], position) = ((position % len) as f64, position / len);
    }
    for (axis, factors) in matrix.chunks(shape.len()).enumerate() {
        coordinates[axis] = factors.iter().zip(indices).fold(offset[axis], |sum, (factor, index)| sum + factor * index);
    }
    coordinates
}

fn interpolated<T: Element>(at: Coordinates, is_linear: bool, element: impl Fn([isize; MAX_WINDOW_AXES]) -> T) -> T {
    const FARTHEST: f64 = (1u64 << FARTHEST_BITS) as f64;
    if at.iter().any(|x| x.is_nan()) {
        return f64::NAN.cast();
    }
    let at = at.map(|x| x.clamp(-FARTHEST, FARTHEST));
    let below = at.map(|x| (if is_linear { x } else { x + 0.5 }).floor());
    let between: usize =
        (0..MAX_WINDOW_AXES).map(|axis| usize::from(is_linear && at[axis] != below[axis]) << axis).sum();
    let at_corner =
        |corner: usize| element(std::array::from_fn(|axis| below[axis] as isize + (corner >> axis & 1) as isize));
    if between == 0 {
        return at_corner(0);
    }
    let weighted = |corner: usize| {
        let fractions = (0..MAX_WINDOW_AXES).map(|axis| (corner >> axis & 1 == 1, at[axis] - below[axis]));
        let weight: f64 =
            fractions.map(|(is_second, fraction)| if is_second { fraction } else { 1.0 - fraction }).product();
        at_corner(corner).cast::<Complex64>() * weight
    };
    let sum: Complex64 = (0..=between).filter(|corner| corner & !between == 0).map(weighted).sum();
    if T::DTYPE.is_integer() { sum.re.round_ties_even().cast() } else { sum.cast() }
}
