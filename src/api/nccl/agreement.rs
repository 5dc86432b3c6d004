//! Making sure that the ranks make the same call: NCCL would mix unlike ones up without a word.
//!
//! The ranks have one history, and so expect the same next call. A rank that makes another compares it with theirs over
//! the control link. If only some do, each side waits in vain on its own link, and no data meets the wrong call.

use std::collections::HashMap;

use cuarray_sys::nccl::*;
use sha2::{Digest, Sha256};

use super::Communicator;
use super::link::Message;
use crate::base::error::{ensure, error};
use crate::primitives::check_device;
use crate::runtime::{RawArray, capture};
use crate::{CuVector, DType, Result, Stream};

/// The rank that sends, and the one that receives.
pub type Pair = [usize; 2];
/// A hash of what every rank of a call must have the same, and its complement.
type Signature = [u64; 2];

fn signature(what: &str, array: &RawArray, settings: [usize; 2]) -> Signature {
    let numbers = [array.dtype as usize].into_iter().chain(settings).chain(array.shape().iter().copied());
    let digest =
        numbers.fold(Sha256::new_with_prefix(what), |hash, number| hash.chain_update((number as u64).to_le_bytes()));
    let first = u64::from_le_bytes(bytemuck::pod_read_unaligned(&digest.finalize()[..8]));
    [first, !first]
}

fn describe(array: &RawArray) -> String {
    format!("{} {:?}", array.dtype, array.shape())
}

/// The call that last followed each run of four.
#[derive(Default)]
pub struct Pattern {
    recent: u64,
    next: HashMap<u64, Signature>,
}

impl Pattern {
    fn expects(&self, call: Signature) -> bool {
        self.next.get(&self.recent) == Some(&call)
    }

    fn record(&mut self, call: Signature) {
        if self.next.len() == 4096 {
            self.next.clear();
        }
        self.next.insert(self.recent, call);
        self.recent = self.recent << 16 | call[0] >> 48;
    }
}

impl Communicator {
    pub(super) fn check_array(&self, what: &str, stream: &Stream, array: &RawArray) -> Result<()> {
        capture::forbid(what).and(check_device(what, array, stream))?;
        let device = stream.device();
        ensure!(device == self.device, DeviceMismatch, "{what}: the array is on {device}, but this is {self:?}");
        if self.promised.wrapping_sub(self.link.submitted()) as i32 > 0 {
            return Err(self.link.abort(error!(Communication, "{what}: the other ranks wait for a call that failed")));
        }
        Ok(())
    }

    fn pattern(&mut self, pair: Option<Pair>) -> &mut Pattern {
        self.patterns.entry(pair).or_default()
    }

    fn promise(&mut self, pair: Option<Pair>, call: Signature, array: &RawArray) {
        self.pattern(pair).record(call);
        if !array.layout.is_empty() {
            self.promised = self.link.submitted().wrapping_add(1);
        }
    }

    /// For a call of all ranks.
    pub(super) fn agree(&mut self, what: &str, stream: &Stream, array: &RawArray, settings: [usize; 2]) -> Result<()> {
        self.check_array(what, stream, array)?;
        let ours = signature(what, array, settings);
        if !self.pattern(None).expects(ours) {
            // The largest of a number and of its complement are ours only if all are equal.
            let largest = CuVector::from_slice(stream, &ours)?;
            let (words, address) = (largest.raw(), largest.raw().address());
            // SAFETY: the vector has two words.
            unsafe {
                self.control.run(what, stream, &[words.modify()], |raw, queue| {
                    ncclAllReduce(address as _, address as _, 2, ncclUint64, ncclMax, raw, queue)
                })
            }?;
            let are_equal = largest.to_vec()? == ours;
            ensure!(are_equal, Communication, "{what} of {}: another rank made another call", describe(array));
        }
        self.promise(None, ours, array);
        Ok(())
    }

    /// For each array that passes from one rank to another.
    pub(super) fn agree_in_pairs(&mut self, what: &str, stream: &Stream, sides: &[(Pair, &RawArray)]) -> Result<()> {
        let of = |array: &RawArray| signature("message", array, [0, 0]);
        if let [(pair, sent), (_, received)] = sides[..]
            && pair[0] == pair[1]
        {
            let are_alike = of(sent) == of(received);
            ensure!(are_alike, Shape, "{what}: {} cannot be received as {}", describe(sent), describe(received));
            return Ok(());
        }
        let mut unexpected = sides.to_vec();
        unexpected.retain(|(pair, array)| !self.pattern(Some(*pair)).expects(of(array)));
        // Two ranks that exchange must list their two pairs in one order.
        unexpected.sort_by_key(|side| side.0);
        let words = |(_, array): &(_, &RawArray)| {
            Ok([CuVector::from_slice(stream, &of(array))?.raw(), RawArray::new(stream, &[2], DType::U64)?])
        };
        let words = unexpected.iter().map(words).collect::<Result<Vec<_>>>()?;
        let both_ways = unexpected.iter().zip(&words).flat_map(|((pair, _), [ours, theirs])| {
            let peer = pair[0] + pair[1] - self.rank;
            [(ours, true), (theirs, false)].map(|(dense, is_sent)| Message { dense, peer, is_sent })
        });
        self.control.messages(what, stream, &both_ways.collect::<Vec<_>>())?;
        for (([from, to], array), [_, theirs]) in unexpected.into_iter().zip(words) {
            if CuVector::<u64>::from_raw(theirs, stream).to_vec()? != of(array) {
                let unlike =
                    error!(Communication, "{what} of {}: ranks {from} and {to} have unlike arrays", describe(array));
                // The other side of an exchange has been promised its part.
                return Err(if sides.len() > 1 { self.link.abort(unlike) } else { unlike });
            }
        }
        sides.iter().for_each(|(pair, array)| self.promise(Some(*pair), of(array), array));
        Ok(())
    }
}
