//! Random shapes and layouts, and the memory that they touch.

use cuarray::prelude::*;
use cuarray::{DynExpr, Layout, Result};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

const SECTOR: usize = 32;

/// About `count` elements on `rank` axes: some of a few elements, some round and some odd.
pub fn shape(rng: &mut SmallRng, rank: usize, count: f64) -> Vec<usize> {
    let mut left = count;
    let mut next = |axis| {
        let len = match rng.random_range(0..4) {
            _ if axis + 1 == rank => left,
            0 => rng.random_range(2.0..8.0),
            _ => left.powf(rng.random_range(0.1..1.8) / (rank - axis) as f64),
        };
        let len = if rng.random_bool(0.4) { len.log2().floor().exp2() } else { len.floor() }.max(2.0);
        left /= len;
        len as usize
    };
    let mut shape: Vec<_> = (0..rank).map(&mut next).collect();
    shape.shuffle(rng);
    shape
}

/// Dense half of the time; otherwise permuted, cut from a wider array, stepped or flipped.
pub fn layout(rng: &mut SmallRng, shape: &[usize]) -> Layout {
    let is_view = rng.random_bool(0.5);
    let mut order: Vec<_> = (0..shape.len()).collect();
    if is_view && rng.random_bool(0.5) {
        order.shuffle(rng);
    }
    let (mut strides, mut offset, mut extent) = (vec![0; shape.len()], 0, 1);
    for &axis in order.iter().rev() {
        let mut happens = |often: f64| is_view && rng.random_bool(often / shape.len() as f64);
        let (is_stepped, is_cut, is_flipped) = (happens(0.3), happens(0.6), happens(0.3));
        let step = if is_stepped { rng.random_range(2..4) } else { 1 };
        let before = if is_cut { rng.random_range(1..4) } else { 0 };
        strides[axis] = (step * extent) as isize * if is_flipped { -1 } else { 1 };
        offset += (before + if is_flipped { (shape[axis] - 1) * step } else { 0 }) * extent;
        extent *= shape[axis] * step + before;
    }
    Layout::new(shape, &strides, offset).expect("a layout inside its array")
}

pub struct Operand {
    pub dtype: DType,
    pub layout: Layout,
    /// Of the values, which are the same on every device.
    pub range: std::ops::Range<f32>,
}

impl Operand {
    pub fn make(&self, stream: &Stream, rng: &mut Rng) -> Result<DynTensor> {
        let mut values = CuVector::<f32>::zeros(stream, self.layout.required_len())?;
        rng.fill_uniform(&mut values, self.range.clone())?;
        DynExpr::from(values).cast(self.dtype).eval()?.into_view_as(&self.layout)
    }
}

/// The bytes of the sectors that an array's elements lie in, on average over the alignments of its runs.
pub fn touched(array: &DynTensor) -> f64 {
    let width = array.dtype().size();
    let axes = array.strides().iter().map(|stride| stride.unsigned_abs() * width).zip(array.shape());
    let mut axes: Vec<_> = axes.filter(|&(stride, &len)| stride > 0 && len > 1).collect();
    axes.sort_unstable();
    let (mut run, mut runs, mut starts) = (width, 1, SECTOR | array.as_ptr() as usize);
    for (stride, &len) in axes {
        if runs == 1 && stride < run + SECTOR {
            run += stride * (len - 1);
        } else {
            (runs, starts) = (runs * len, starts | stride);
        }
    }
    let alignment = 1 << starts.trailing_zeros();
    (runs * (run.next_multiple_of(alignment) + SECTOR - alignment)) as f64
}
