//! Attention by its plain formula in `f64`, for a band of queries at a time.

use std::ops::Range;
use std::sync::Arc;

use half::{bf16, f16};

use super::{Attend, Sizes, byte_strides};
use crate::base::parallel;
use crate::primitives::Planned;
use crate::primitives::cpu::{check_room, run, run_mut};
use crate::primitives::vector::vectorised;
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Element, Result, Stream};

/// The queries that share the widening of each key and value.
const BAND: usize = 16;
/// The keys that are summed on their own, so that the small terms of a long row are not each rounded to its last bit.
const RUN: usize = 64;

/// Where the elements of an array are.
#[derive(Clone, Copy)]
struct Places<const RANK: usize> {
    start: usize,
    strides: [isize; RANK],
}

impl<const RANK: usize> Places<RANK> {
    fn of(array: &RawArray) -> Self {
        Places { start: array.address(), strides: byte_strides(array) }
    }

    #[inline(always)]
    fn at<T>(&self, indices: [usize; RANK]) -> *mut T {
        let offset = indices.iter().zip(self.strides).map(|(&index, stride)| index as isize * stride).sum();
        self.start.wrapping_add_signed(offset) as *mut T
    }
}

impl Places<4> {
    /// # Safety
    /// The array must be locked and have this row, as long as `to` and of type `T`.
    #[inline(always)]
    unsafe fn widen<T: Element>(&self, [batch, head, row]: [usize; 3], to: &mut [f64]) {
        let (first, stride) = (self.at::<T>([batch, head, row, 0]), self.strides[3]);
        if stride == size_of::<T>() as isize {
            // SAFETY: the caller's.
            let from = unsafe { run::<T>(first as usize, 0..to.len()) };
            return to.iter_mut().zip(from).for_each(|(to, from)| *to = from.cast());
        }
        // SAFETY: the caller's.
        (0..).zip(to).for_each(|(column, to)| *to = unsafe { first.byte_offset(column * stride).read() }.cast());
    }
}

struct Work {
    sizes: Sizes,
    queries: Places<4>,
    keys: Places<4>,
    values: Places<4>,
    mask: Option<Places<4>>,
    bias: Option<Places<4>>,
    output: Places<4>,
    lengths: Option<(Places<1>, Arc<DeviceCheck>)>,
    is_causal: bool,
    scale: f64,
}

pub fn attend(stream: &Stream, task: &Attend) -> Result<()> {
    let work = Work {
        sizes: task.sizes(),
        queries: Places::of(&task.queries),
        keys: Places::of(&task.keys),
        values: Places::of(&task.values),
        mask: task.mask.as_ref().map(Places::of),
        bias: task.bias.as_ref().map(Places::of),
        output: Places::of(&task.output),
        lengths: task.lengths.as_ref().map(|lengths| (Places::of(&lengths.counts), lengths.check.clone())),
        is_causal: task.is_causal,
        scale: task.scale,
    };
    let attend_band = match task.output.dtype {
        DType::F16 => Work::band::<f16>,
        DType::BF16 => Work::band::<bf16>,
        DType::F32 => Work::band::<f32>,
        _ => Work::band::<f64>,
    };
    stream.submit_checked(&task.accesses(), task.checks(), move |_| {
        let Sizes { batch, heads, queries, keys, size, value_size, .. } = work.sizes;
        let (bands, height) = (queries.div_ceil(BAND), queries.min(BAND));
        check_room((height + 1) * (keys + size + value_size) * size_of::<Option<f64>>(), batch * heads * bands)?;
        let cost = (height * keys).saturating_mul(size + value_size) / 4;
        parallel::for_each_range(batch * heads * bands, cost, &|items| {
            for (head, top) in items.map(|item| (item / bands, item % bands * BAND)) {
                // SAFETY: the buffers are locked, and each band of the output is one thread's.
                unsafe { attend_band(&work, [head / heads, head % heads], top..queries.min(top + BAND)) };
            }
        });
        Ok(())
    })
}

impl Work {
    /// # Safety
    /// The lengths must be locked.
    unsafe fn length(&self, batch: usize) -> usize {
        let Some((counts, check)) = &self.lengths else { return self.sizes.keys };
        // SAFETY: the caller's.
        let given = unsafe { counts.at::<i64>([batch]).read() };
        usize::try_from(given).ok().filter(|&length| length <= self.sizes.keys).unwrap_or_else(|| {
            check.fail(given);
            0
        })
    }

    /// The bias of a score, or `None` if a mask hides its key.
    ///
    /// # Safety
    /// The masks must be locked, and have this place.
    #[inline(always)]
    unsafe fn addend<T: Element>(&self, place: [usize; 4]) -> Option<f64> {
        // SAFETY: the caller's.
        let is_seen = self.mask.is_none_or(|mask| unsafe { mask.at::<u8>(place).read() } != 0);
        // SAFETY: the caller's.
        let bias = self.bias.map_or(0.0, |bias| unsafe { bias.at::<T>(place).read() }.cast());
        (is_seen && bias != f64::NEG_INFINITY).then_some(bias)
    }

    /// For each key that the last of these queries sees, the score of each of them that sees it.
    ///
    /// # Safety
    /// The arrays must be locked, and of type `T`.
    #[inline(always)]
    unsafe fn scores<T: Element>(&self, [batch, head]: [usize; 2], rows: Range<usize>) -> Vec<Option<f64>> {
        let Sizes { group, queries, size, .. } = self.sizes;
        let (mut band, mut row) = (vec![0.0; rows.len() * size], vec![0.0; size]);
        // SAFETY: the caller's. No key from the length on is read, and that is at most their number.
        unsafe {
            let length = self.length(batch);
            let end = |query: usize| if self.is_causal { length.saturating_sub(queries - 1 - query) } else { length };
            for (query, to) in rows.clone().zip(band.chunks_mut(size)) {
                self.queries.widen::<T>([batch, head, query], to);
            }
            let mut scores = vec![None; end(rows.end - 1) * rows.len()];
            for (key, scores) in scores.chunks_mut(rows.len()).enumerate() {
                self.keys.widen::<T>([batch, head / group, key], &mut row);
                for ((query, own), score) in rows.clone().zip(band.chunks(size)).zip(scores) {
                    if let Some(addend) = self.addend::<T>([batch, head, query, key]).filter(|_| key < end(query)) {
                        *score = Some(dot(own, &row) * self.scale + addend);
                    }
                }
            }
            scores
        }
    }

    /// # Safety
    /// As for [`scores`](Self::scores), and these rows of the output must be the caller's alone.
    #[inline(always)]
    unsafe fn write_band<T: Element>(&self, [batch, head]: [usize; 2], rows: Range<usize>) {
        let (Sizes { group, value_size, .. }, height) = (self.sizes, rows.len());
        // SAFETY: the caller's.
        let mut weights = unsafe { self.scores::<T>([batch, head], rows.clone()) };
        (0..height).for_each(|query| softmax(&mut weights, query, height));
        let [mut means, mut sums, mut row] = [height, height, 1].map(|rows| vec![0.0; rows * value_size]);
        for (first, weights) in (0..).step_by(RUN).zip(weights.chunks(RUN * height)) {
            for (key, weights) in (first..).zip(weights.chunks(height)) {
                // SAFETY: the caller's.
                unsafe { self.values.widen::<T>([batch, head / group, key], &mut row) };
                for (sum, weight) in sums.chunks_mut(value_size).zip(weights) {
                    let Some(weight) = weight else { continue };
                    sum.iter_mut().zip(&row).for_each(|(sum, value)| *sum += weight * value);
                }
            }
            means.iter_mut().zip(&mut sums).for_each(|(mean, sum)| *mean += std::mem::take(sum));
        }
        for (query, mean) in rows.zip(means.chunks(value_size)) {
            // SAFETY: the caller's.
            let to = unsafe { run_mut::<T>(self.output.at::<T>([batch, head, query, 0]) as usize, 0..value_size) };
            to.iter_mut().zip(mean).for_each(|(to, mean)| *to = mean.cast());
        }
    }

    /// # Safety
    /// As for [`write_band`](Self::write_band).
    unsafe fn band<T: Element>(&self, head: [usize; 2], rows: Range<usize>) {
        // SAFETY: the caller's.
        vectorised(|| unsafe { self.write_band::<T>(head, rows) })
    }
}

/// In several sums side by side, which the compiler can vectorise.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|i| sums[i] + a[i] * b[i]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// Turns the scores of one of `height` queries into its weights.
fn softmax(scores: &mut [Option<f64>], query: usize, height: usize) {
    fn seen(scores: &mut [Option<f64>], query: usize, height: usize) -> impl Iterator<Item = &mut f64> {
        scores.iter_mut().skip(query).step_by(height).flatten()
    }
    let largest = seen(scores, query, height).fold(f64::NEG_INFINITY, |largest, score| largest.max(*score));
    seen(scores, query, height).for_each(|score| *score = (*score - largest).exp());
    let total_of = |run| seen(run, query, height).map(|weight| *weight).sum::<f64>();
    let total: f64 = scores.chunks_mut(RUN * height).map(total_of).sum();
    seen(scores, query, height).for_each(|weight| *weight /= total);
}
