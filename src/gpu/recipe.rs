//! The launches of a call, kept to be made again with other addresses and scalars.

use std::cell::RefCell;
use std::ops::Range;

use smallvec::SmallVec;

use super::launch::Launches;
use crate::runtime::{Access, Buffer, Intent, submitted};
use crate::{Result, Stream};

/// Beyond this, holding all of a call's temporaries at once costs more than planning it again.
const MAX_SCRATCH: usize = 16 << 20;

thread_local! {
    static NOTES: RefCell<Option<Box<Notes>>> = const { RefCell::new(None) };
}

/// What a call has submitted.
#[derive(Default)]
pub struct Notes {
    launches: Launches,
    submissions: u64,
    /// Each with the intent of its first use.
    buffers: Vec<(Range<usize>, Intent)>,
    /// Each is a word, and the buffer that it points into.
    addresses: Vec<(usize, usize)>,
}

fn extent(buffer: &Buffer) -> Range<usize> {
    buffer.address..buffer.address + buffer.bytes
}

impl Notes {
    /// Leaves the submission uncounted if it may hold an address that was not written as one.
    fn add(&mut self, launches: &Launches, accesses: &[Access]) {
        let mut numbers = SmallVec::<[usize; 8]>::new();
        for access in accesses {
            let known = self.buffers.iter().position(|(known, _)| *known == extent(access.buffer));
            numbers.push(known.unwrap_or(self.buffers.len()));
            self.buffers.extend(known.is_none().then(|| (extent(access.buffer), access.intent)));
        }
        for (word, &value) in launches.words.iter().enumerate() {
            // A walk also starts its counters, which are below any address.
            let Some(&buffer) = numbers.iter().find(|&&number| self.buffers[number].0.contains(&(value as usize)))
            else {
                continue;
            };
            if !launches.addresses.contains(&word) {
                return;
            }
            self.addresses.push((self.launches.words.len() + word, buffer));
        }
        self.launches.append(launches);
        self.submissions += 1;
    }
}

#[inline]
pub fn is_noting() -> bool {
    NOTES.try_with(|notes| notes.borrow().is_some()).unwrap_or(true)
}

#[inline]
pub(super) fn note(launches: &Launches, accesses: &[Access]) {
    let _ = NOTES.try_with(|notes| notes.borrow_mut().as_mut().map(|notes| notes.add(launches, accesses)));
}

/// Runs `work`, and returns its launches if it submitted nothing else.
pub fn note_launches<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, Option<Box<Notes>>)> {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            NOTES.take();
        }
    }
    let (before, _even_on_a_panic) = (submitted(), End);
    NOTES.set(Some(Box::default()));
    let (result, notes) = (work(), NOTES.take());
    Ok((result?, notes.filter(|notes| notes.submissions > 0 && submitted() == before + notes.submissions)))
}

pub struct Recipe {
    launches: Box<Launches>,
    /// Each is a word, an array or else the scratch memory, and the word's distance from that one's address.
    addresses: Vec<(usize, Option<usize>, usize)>,
    /// Each is the first of two words, and a scalar.
    scalars: Vec<(usize, usize)>,
    /// The temporaries, one after another.
    scratch_bytes: usize,
}

impl Recipe {
    /// `arrays`, each with its address, and `scalars` must be all that the launches were planned from.
    pub fn new<'a>(
        notes: Notes,
        arrays: impl Iterator<Item = (&'a Buffer, usize)> + Clone,
        scalars: &[[u64; 2]],
    ) -> Option<Recipe> {
        let Notes { launches, submissions, buffers, addresses } = notes;
        // Scalars are found by their values, which a further step's constant might share.
        if submissions > 1 && !scalars.is_empty() {
            return None;
        }
        let mut scratch_bytes = 0usize;
        let mut origin = |(bytes, intent): &(Range<usize>, Intent)| {
            if let Some((array, (_, start))) = arrays.clone().enumerate().find(|(_, (own, _))| extent(own) == *bytes) {
                return Some((Some(array), start));
            }
            let place = scratch_bytes;
            scratch_bytes += bytes.len().next_multiple_of(512);
            (*intent == Intent::Overwrite && scratch_bytes <= MAX_SCRATCH).then(|| (None, bytes.start - place))
        };
        let origins = buffers.iter().map(&mut origin).collect::<Option<Vec<_>>>()?;
        let words = &launches.words;
        let relative = |(word, buffer): (usize, usize)| {
            (word, origins[buffer].0, (words[word] as usize).wrapping_sub(origins[buffer].1))
        };
        let scalar = |&word: &usize| Some((word, scalars.iter().position(|bits| *bits == words[word..word + 2])?));
        let addresses = addresses.into_iter().map(relative).collect();
        let scalars = launches.scalars.iter().filter_map(scalar).collect();
        Some(Recipe { launches: Box::new(launches), addresses, scalars, scratch_bytes })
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
        let scratch = (self.scratch_bytes > 0).then(|| Buffer::new(stream, self.scratch_bytes)).transpose()?;
        let (words, scratch_address) = (&mut self.launches.words[..], scratch.as_ref().map_or(0, |own| own.address));
        for &(word, array, distance) in &self.addresses {
            words[word] = array.map_or(scratch_address, |array| addresses[array]).wrapping_add(distance) as u64;
        }
        for &(word, scalar) in &self.scalars {
            words[word..word + 2].copy_from_slice(&scalars[scalar]);
        }
        let mut with_scratch = SmallVec::<[Access; 8]>::new();
        if let Some(buffer) = &scratch {
            with_scratch.extend(accesses.iter().copied().chain([Access::whole(buffer, Intent::Overwrite)]));
        }
        // SAFETY: the caller's.
        unsafe { self.launches.submit(stream, if scratch.is_some() { &with_scratch } else { accesses }, &[]) }
    }
}
