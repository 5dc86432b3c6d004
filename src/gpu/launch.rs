//! Kernel parameters, written word by word as the structs in `cuda/` lay them out, and their launch.

use std::sync::Arc;

use smallvec::SmallVec;

use super::catalog::Prebuilt;
use super::source::{ANY_RANK, Mode};
use super::{context, prebuilt, queue};
use crate::driver::{Function, Geometry};
use crate::error::error;
use crate::layout::{Axis, Walk};
use crate::runtime::{Access, IndexCheck};
use crate::{Result, Scalar, Stream};

/// `THREADS` in `cuda/walk.cuh`.
pub const THREADS: usize = 256;
/// The most positions in one launch's walk: kernels count them in 32 bits, with room to overshoot.
pub const MAX_POSITIONS: usize = 1 << 30;

pub struct Launch {
    function: Function,
    geometry: Geometry,
    words: SmallVec<[u64; 112]>,
}

impl Launch {
    #[inline]
    pub fn new(function: Function, blocks: usize) -> Result<Launch> {
        let blocks =
            i32::try_from(blocks).map_err(|_| error!(Shape, "the operation needs {blocks} blocks in one launch"))?;
        let geometry = Geometry { blocks: [blocks as u32, 1, 1], threads: [THREADS as u32, 1, 1], shared_bytes: 0 };
        Ok(Launch { function, geometry, words: SmallVec::new() })
    }

    #[inline]
    pub fn prebuilt(stream: &Stream, kernel: Prebuilt, blocks: usize) -> Result<Launch> {
        Launch::new(prebuilt::function(context(stream), kernel)?, blocks)
    }

    pub fn threads(&mut self, threads: usize) -> &mut Self {
        self.geometry.threads[0] = threads as u32;
        self
    }

    pub fn shared_bytes(&mut self, bytes: usize) -> &mut Self {
        self.geometry.shared_bytes = bytes as u32;
        self
    }

    #[inline]
    pub fn word(&mut self, word: u64) -> &mut Self {
        self.words.push(word);
        self
    }

    #[inline]
    pub fn sizes(&mut self, sizes: &[usize]) -> &mut Self {
        self.words.extend(sizes.iter().map(|&size| size as u64));
        self
    }

    /// Two `u32`s.
    #[inline]
    pub fn pair(&mut self, first: usize, second: usize) -> &mut Self {
        self.word(first as u64 | (second as u64) << 32)
    }

    pub fn pack(&mut self, value: Scalar) -> &mut Self {
        self.words.extend(value.repeated());
        self
    }

    /// A `Divisor`, by Granlund and Montgomery's method.
    #[inline]
    pub fn divisor(&mut self, value: usize) -> &mut Self {
        let shift = value.next_power_of_two().ilog2();
        let multiplier = (((1u64 << shift) - value as u64) << 32) / value as u64 + 1;
        self.pair(value, multiplier as usize).word(shift.into())
    }

    #[inline]
    fn strides(&mut self, axis: &Axis) -> &mut Self {
        self.words.extend(axis.strides.iter().map(|&stride| stride as u64));
        self
    }

    /// A `Line`.
    pub fn line(&mut self, axis: &Axis) -> &mut Self {
        self.word(axis.len as u64).strides(axis)
    }

    /// `Settings`, with a pack for each of `scalars`, or one if there are none.
    #[inline]
    pub fn settings(&mut self, modes: u64, code: u64, scalars: impl IntoIterator<Item = Option<Scalar>>) -> &mut Self {
        let start = self.word(modes).word(code).words.len();
        for scalar in scalars {
            self.words.extend(scalar.map_or([0; 2], Scalar::repeated));
        }
        self.words.resize(self.words.len().max(start + 2), 0);
        self
    }

    /// A `Walk` with room for `rank` axes.
    #[inline]
    pub fn walk_of_rank(&mut self, walk: &Walk, rank: usize) -> &mut Self {
        self.pair(walk.count(), walk.axes.len().max(1)).sizes(&walk.starts);
        let end = self.words.len() + rank * (2 + walk.starts.len());
        for axis in &walk.axes {
            self.divisor(axis.len).strides(axis);
        }
        if walk.axes.is_empty() {
            self.divisor(1);
        }
        pad(&mut self.words, end);
        self
    }

    pub fn walk(&mut self, walk: &Walk) -> &mut Self {
        self.walk_of_rank(walk, ANY_RANK)
    }

    /// # Safety
    /// The parameters must fit the kernel, and the memory that they name must be ordered for `stream`.
    #[inline]
    pub unsafe fn run(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the caller's; the driver only reads the parameters.
        unsafe { self.function.launch(queue(stream), &self.geometry, &mut [self.words.as_ptr().cast_mut().cast()]) }
    }
}

#[inline]
fn pad(words: &mut SmallVec<[u64; 112]>, len: usize) {
    static ZEROS: [u64; 512] = [0; 512];
    words.extend_from_slice(&ZEROS[..len - words.len()]);
}

/// The launches of one operation, which are submitted as one piece of work.
#[derive(Default)]
pub struct Launches(SmallVec<[Launch; 1]>);

impl Launches {
    /// Adds a launch, and returns it for its parameters to be written.
    #[inline]
    pub fn add(&mut self, launch: Launch) -> &mut Launch {
        self.0.push(launch);
        let last = self.0.len() - 1;
        &mut self.0[last]
    }

    /// # Safety
    /// Each launch's parameters must fit its kernel, which must touch only what `accesses` declares.
    #[inline]
    pub unsafe fn submit(self, stream: &Stream, accesses: &[Access], checks: &[Arc<IndexCheck>]) -> Result<()> {
        // SAFETY: the caller's, and `submit` orders the memory.
        stream.submit_checked(accesses, checks, move |stream| {
            self.0.iter().try_for_each(|launch| unsafe { launch.run(stream) })
        })
    }
}

impl Mode {
    /// For an operand of `width` bytes whose neighbours in a pack are `stride` bytes apart.
    #[inline]
    pub fn along(stride: isize, width: usize) -> Mode {
        match stride {
            0 => Mode::Constant,
            _ if stride == width as isize => Mode::Unit,
            _ if stride == -(width as isize) => Mode::Reversed,
            _ => Mode::Strided,
        }
    }
}

/// The exponent of the least power of two that is at least `count`.
pub fn bits_for(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}
