//! Kernel parameters, written word by word as the structs in `cuda/` lay them out, and their launch.

use std::sync::Arc;

use smallvec::SmallVec;

use super::catalog::Prebuilt;
use super::source::{ANY_RANK, Mode};
use super::{context, prebuilt, queue, recipe};
use crate::driver::{Function, Geometry};
use crate::error::ensure;
use crate::layout::{Axis, Walk};
use crate::runtime::{Access, DeviceCheck};
use crate::{Result, Scalar, Stream};

/// `THREADS` in `cuda/walk.cuh`.
pub const THREADS: usize = 256;
/// The most positions in one launch's walk: kernels count them in 32 bits, with room to overshoot.
pub const MAX_POSITIONS: usize = 1 << 30;

/// The launches of one operation, which are submitted as one piece of work. Parameters go to the latest.
#[derive(Clone, Default)]
pub struct Launches {
    /// Each with the place of its first word.
    kernels: SmallVec<[(Function, Geometry, usize); 2]>,
    pub(super) words: SmallVec<[u64; 128]>,
    /// The words that may hold addresses, and those that begin the settings' scalars.
    pub(super) addresses: SmallVec<[usize; 12]>,
    pub(super) scalars: SmallVec<[usize; 4]>,
}

impl Launches {
    #[inline]
    pub fn add(&mut self, function: Function, blocks: usize) -> Result<&mut Self> {
        ensure!(blocks <= i32::MAX as usize, Shape, "the operation needs {blocks} blocks in one launch");
        let geometry = Geometry { blocks: [blocks as u32, 1, 1], threads: [THREADS as u32, 1, 1], shared_bytes: 0 };
        self.kernels.push((function, geometry, self.words.len()));
        Ok(self)
    }

    #[inline]
    pub fn prebuilt(&mut self, stream: &Stream, kernel: Prebuilt, blocks: usize) -> Result<&mut Self> {
        self.add(prebuilt::function(context(stream), kernel)?, blocks)
    }

    /// Sets the threads and the dynamic shared memory of a block.
    pub fn block(&mut self, threads: usize, shared_bytes: usize) -> &mut Self {
        if let Some((_, geometry, _)) = self.kernels.last_mut() {
            (geometry.threads[0], geometry.shared_bytes) = (threads as u32, shared_bytes as u32);
        }
        self
    }

    #[inline]
    pub fn word(&mut self, word: u64) -> &mut Self {
        self.words.push(word);
        self
    }

    #[inline]
    pub fn words(&mut self, words: &[u64]) -> &mut Self {
        self.words.extend_from_slice(words);
        self
    }

    #[inline]
    pub fn sizes(&mut self, sizes: &[usize]) -> &mut Self {
        sizes.iter().fold(self, |this, &size| this.word(size as u64))
    }

    /// Only launches whose addresses are all written here can be kept in a recipe.
    #[inline]
    pub fn addresses(&mut self, addresses: &[usize]) -> &mut Self {
        self.addresses.extend(self.words.len()..self.words.len() + addresses.len());
        self.sizes(addresses)
    }

    #[inline]
    pub fn zeros(&mut self, count: usize) -> &mut Self {
        static ZEROS: [u64; 512] = [0; 512];
        self.words(&ZEROS[..count])
    }

    /// Two `u32`s.
    #[inline]
    pub fn pair(&mut self, first: usize, second: usize) -> &mut Self {
        self.word(first as u64 | (second as u64) << 32)
    }

    #[inline]
    pub fn pack(&mut self, value: Option<Scalar>) -> &mut Self {
        let [low, high] = value.map_or([0; 2], Scalar::repeated);
        self.word(low).word(high)
    }

    /// A `Divisor`, by Granlund and Montgomery's method.
    #[inline]
    pub fn divisor(&mut self, value: usize) -> &mut Self {
        let shift = bits_for(value);
        let multiplier = (((1u64 << shift) - value as u64) << 32) / value as u64 + 1;
        self.pair(value, multiplier as usize).word(shift as u64)
    }

    #[inline]
    fn strides(&mut self, axis: &Axis) -> &mut Self {
        axis.strides.iter().fold(self, |this, &stride| this.word(stride as u64))
    }

    /// A `Lookahead` for a grid of `blocks` that sweeps an array, given as its address and bytes.
    #[inline]
    pub fn lookahead(&mut self, swept: Option<(usize, usize)>, blocks: usize, distance: usize) -> &mut Self {
        // An array that fits in the cache is likely to be there already.
        let Some((start, bytes)) = swept.filter(|&(_, bytes)| bytes >= 32 << 20) else {
            return self.word(0).word(0);
        };
        let share = bytes.div_ceil(blocks).next_multiple_of(16);
        let count = if share <= 256 << 10 { (bytes - distance - 16) / share } else { 0 };
        self.addresses(&[(start + distance).next_multiple_of(16)]).pair(share.min(256 << 10), count)
    }

    /// A `Line`.
    pub fn line(&mut self, axis: &Axis) -> &mut Self {
        self.word(axis.len as u64).strides(axis)
    }

    /// `Settings`, with a pack for each of `scalars`, or one if there are none.
    #[inline]
    pub fn settings(&mut self, modes: u64, code: u32, mut scalars: impl Iterator<Item = Option<Scalar>>) -> &mut Self {
        self.word(modes).word(code.into());
        for scalar in [scalars.next().flatten()].into_iter().chain(scalars) {
            self.scalars.extend(scalar.map(|_| self.words.len()));
            self.pack(scalar);
        }
        self
    }

    /// A `Walk` with room for `rank` axes.
    pub fn walk_of_rank(&mut self, walk: &Walk, rank: usize) -> &mut Self {
        self.pair(walk.count(), walk.axes.len().max(1)).addresses(&walk.starts);
        let end = self.words.len() + rank * (2 + walk.starts.len());
        for axis in &walk.axes {
            self.divisor(axis.len).strides(axis);
        }
        if walk.axes.is_empty() {
            self.divisor(1);
        }
        self.zeros(end.saturating_sub(self.words.len()))
    }

    pub fn walk(&mut self, walk: &Walk) -> &mut Self {
        self.walk_of_rank(walk, ANY_RANK)
    }

    pub(super) fn append(&mut self, later: &Launches) {
        let before = self.words.len();
        self.kernels
            .extend(later.kernels.iter().map(|&(function, geometry, first)| (function, geometry, before + first)));
        self.addresses.extend(later.addresses.iter().map(|word| before + word));
        self.scalars.extend(later.scalars.iter().map(|word| before + word));
        self.words(&later.words);
    }

    /// # Safety
    /// Each launch's parameters must fit its kernel, which must touch only what `accesses` declares.
    #[inline]
    pub unsafe fn submit(&mut self, stream: &Stream, accesses: &[Access], checks: &[Arc<DeviceCheck>]) -> Result<()> {
        if checks.is_empty() {
            recipe::note(self, accesses);
        }
        // SAFETY: the caller's; `submit_taken` orders the memory.
        stream.submit_taken(accesses, checks, self, |this, stream| unsafe { this.launch(stream) })
    }

    /// # Safety
    /// Each launch's parameters must fit its kernel, and the memory that it touches must be ordered for `stream`.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        self.kernels.iter().try_for_each(|(function, geometry, first)| {
            let parameters = self.words[*first..].as_ptr().cast_mut().cast();
            // SAFETY: the caller's; the driver only reads the parameters.
            unsafe { function.launch(queue(stream), geometry, &mut [parameters]) }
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
#[inline]
pub fn bits_for(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}
