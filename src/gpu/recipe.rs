//! A launch that is kept, to be made again with other addresses and scalars.

use std::cell::RefCell;

use super::launch::Launches;
use crate::runtime::{Access, Buffer, submitted};
use crate::{Result, Stream};

thread_local! {
    /// The latest launches, while a recipe is being noted.
    pub(super) static NOTED: RefCell<Option<Box<Launches>>> = const { RefCell::new(None) };
}

pub struct Recipe {
    launches: Box<Launches>,
    /// Each is a word, an array, and the word's distance from that array's address.
    addresses: Vec<(usize, usize, usize)>,
    /// Each is the first of two words, and a scalar.
    scalars: Vec<(usize, usize)>,
}

/// Runs `work`, and returns its launch if that was all that it submitted.
pub fn note_launch<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, Option<Box<Launches>>)> {
    let before = submitted();
    NOTED.set(Some(Box::default()));
    let (result, noted) = (work(), NOTED.take());
    Ok((result?, noted.filter(|launches| launches.is_movable() && submitted() == before + 1)))
}

impl Recipe {
    /// `arrays`, each with its address, and `scalars` must be all that the launch was planned from.
    pub fn new<'a>(
        launches: Box<Launches>,
        arrays: impl Iterator<Item = (&'a Buffer, usize)> + Clone,
        scalars: &[[u64; 2]],
    ) -> Recipe {
        let words = &launches.words;
        // A walk also starts its counters, which are below any address.
        let address = |word: usize| {
            let value = words[word] as usize;
            let holds = |(_, (buffer, _)): &(_, (&Buffer, _))| value.wrapping_sub(buffer.address) < buffer.bytes;
            arrays.clone().enumerate().find(holds).map(|(array, (_, start))| (word, array, value.wrapping_sub(start)))
        };
        let scalar = |word: usize| Some((word, scalars.iter().position(|bits| *bits == words[word..word + 2])?));
        let addresses = launches.starts.clone().filter_map(address).collect();
        let scalars = launches.scalars.clone().step_by(2).filter_map(scalar).collect();
        Recipe { launches, addresses, scalars }
    }

    /// # Safety
    /// The arrays must differ from the noted ones in nothing that planning looks at, and `accesses` must declare them.
    /// The thread must not be capturing.
    #[inline]
    pub unsafe fn run(
        &mut self,
        stream: &Stream,
        addresses: &[usize],
        scalars: &[[u64; 2]],
        accesses: &[Access],
    ) -> Result<()> {
        let words = &mut self.launches.words[..];
        for &(word, array, distance) in &self.addresses {
            words[word] = addresses[array].wrapping_add(distance) as u64;
        }
        for &(word, scalar) in &self.scalars {
            words[word..word + 2].copy_from_slice(&scalars[scalar]);
        }
        // SAFETY: the caller's.
        unsafe { self.launches.submit(stream, accesses, &[]) }
    }
}
