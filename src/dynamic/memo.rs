//! Remembers the launches that a call came to. Checking and planning a small operation costs a third as much as
//! launching it, and a loop makes the same calls over and over.

use std::cell::RefCell;
use std::sync::Arc;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::Term;
use crate::gpu::{self, Recipe};
use crate::ops::program::Function;
use crate::runtime::{Access, Buffer, Intent, RawArray, capture};
use crate::{Array, DType, DynTensor, Layout, Precision, Reduction, Result, Stream};

/// The calls that one thread remembers.
const CAPACITY: usize = 1024;
const MAX_OPERANDS: usize = 12;

/// The operation, with every argument that is not an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Eval,
    Assign,
    Reduce(Reduction, u32),
    Cumsum(usize),
    Softmax(usize, bool),
    SoftmaxGrad(usize),
    /// With the bits of epsilon.
    LayerNorm(u64),
    Matmul(Precision),
    /// With whether the axis is new.
    Join(usize, bool),
}

struct Entry {
    call: Call,
    key: Box<[u64]>,
    /// `None` if the call does more than launch our kernels.
    recipe: Option<Recipe>,
    layout: Layout,
    dtype: DType,
}

thread_local! {
    /// By a hash of the key.
    static KNOWN: RefCell<FxHashMap<u64, Box<Entry>>> = RefCell::default();
}

/// A call's operands: as a key, all that checking and planning look at; and apart from it, what they do not.
#[derive(Default)]
struct Operands<'a> {
    key: ArrayVec<u64, 128>,
    accesses: ArrayVec<Access<'a>, { MAX_OPERANDS + 1 }>,
    addresses: ArrayVec<usize, { MAX_OPERANDS + 1 }>,
    scalars: ArrayVec<[u64; 2], MAX_OPERANDS>,
}

impl<'a> Operands<'a> {
    /// `None` where the call is not one to remember.
    #[inline]
    fn describe(&mut self, stream: &Stream, written: Option<&'a RawArray>, terms: &[&'a Term]) -> Option<()> {
        let is_plain_call = |_: &usize| !capture::is_active() && gpu::fused::is_enabled() && !gpu::is_noting();
        let ordinal = stream.device().ordinal().filter(is_plain_call)?;
        self.key.push(ordinal as u64);
        written.map_or(Some(()), |array| self.array(stream, array, array.write()))?;
        terms.iter().try_for_each(|term| self.term(stream, term))
    }

    /// The key's capacity bounds the recursion.
    fn term(&mut self, stream: &Stream, term: &'a Term) -> Option<()> {
        match term {
            Term::Array(leaf) => self.array(stream, &leaf.0, leaf.0.read()),
            Term::Scalar(value) => {
                let bits = value.repeated();
                // A recipe finds its scalars by their values, so it matters which are equal.
                let twin = self.scalars.iter().position(|&other| other == bits).unwrap_or(self.scalars.len());
                self.scalars.try_push(bits).ok()?;
                self.key.try_push(1 | (value.dtype() as u64) << 8 | (twin as u64) << 16).ok()
            }
            Term::Call(call) => {
                let Function::Builtin(builtin) = call.function else { return None };
                self.key.try_push(2 | builtin.code() << 8).ok()?;
                call.operands.iter().try_for_each(|operand| self.term(stream, operand))
            }
            Term::Invalid(_) => None,
        }
    }

    #[inline]
    fn array(&mut self, stream: &Stream, array: &'a RawArray, access: Access<'a>) -> Option<()> {
        let (address, rank) = (array.address(), array.layout.rank());
        // Foreign memory can overlap another buffer's. A call on nothing fills in a constant, which is no scalar of its own.
        let suits = array.buffer.device == stream.device() && !array.buffer.is_foreign() && !array.layout.is_empty();
        if !suits || self.addresses.len() == MAX_OPERANDS || self.key.remaining_capacity() < 2 + 2 * rank {
            return None;
        }
        let twin = self.accesses.iter().position(|other| Arc::ptr_eq(other.buffer, &array.buffer));
        let traits = [3, array.dtype as usize, rank, address % 16, twin.map_or(0, |twin| twin + 1)];
        self.key.push(traits.iter().rev().fold(0, |word, &part| word << 8 | part as u64));
        self.key.extend(twin.map(|twin| address.wrapping_sub(self.addresses[twin]) as u64));
        for (len, stride) in array.layout.axes() {
            self.key.push(len as u64);
            self.key.push(stride as u64);
        }
        self.accesses.push(access);
        self.addresses.push(address);
        Some(())
    }

    #[inline]
    fn hash(&self, call: Call) -> u64 {
        let detail = match call {
            Call::Eval | Call::Assign | Call::Matmul(_) => 0,
            Call::Reduce(reduction, axes) => {
                reduction.name().bytes().fold(axes.into(), |bits: u64, byte| bits.rotate_left(8) ^ u64::from(byte))
            }
            Call::Cumsum(axis) | Call::Softmax(axis, _) | Call::SoftmaxGrad(axis) | Call::Join(axis, _) => axis as u64,
            Call::LayerNorm(bits) => bits,
        };
        std::hash::BuildHasher::hash_one(
            &rustc_hash::FxBuildHasher,
            (std::mem::discriminant(&call), detail, &self.key[..]),
        )
    }

    /// Runs `repeat` on the entry for this call, or returns `None` if there is none.
    #[inline]
    fn find<R>(&mut self, call: Call, repeat: impl FnOnce(&mut Self, &mut Entry) -> R) -> Option<R> {
        let with_known = |known: &RefCell<FxHashMap<u64, Box<Entry>>>| {
            let mut known = known.borrow_mut();
            let entry =
                known.get_mut(&self.hash(call)).filter(|entry| entry.call == call && *entry.key == *self.key)?;
            Some(repeat(self, entry))
        };
        KNOWN.try_with(with_known).ok().flatten()
    }

    /// `result` is the array that the call made or wrote.
    fn remember(&self, call: Call, notes: Option<Box<gpu::Notes>>, result: &RawArray) {
        let buffers = self.accesses.iter().map(|access| &**access.buffer).zip(self.addresses.iter().copied());
        let arrays = buffers.chain([(&*result.buffer, result.address())]);
        let recipe = notes.and_then(|notes| Recipe::new(*notes, arrays, &self.scalars));
        let entry = Entry { call, key: self.key[..].into(), recipe, layout: result.layout, dtype: result.dtype };
        let _ = KNOWN.try_with(|known| {
            let mut known = known.borrow_mut();
            if known.len() == CAPACITY {
                known.clear();
            }
            known.insert(self.hash(call), Box::new(entry));
        });
    }
}

/// What `compute` gives, which must be a new row-major array that depends only on the call and the terms.
#[inline]
pub fn make(
    stream: &Stream,
    call: Call,
    terms: &[&Term],
    compute: impl FnOnce() -> Result<DynTensor>,
) -> Result<DynTensor> {
    let mut operands = Operands::default();
    if operands.describe(stream, None, terms).is_none() {
        return compute();
    }
    let mut made = None;
    let found = operands.find(call, |operands, Entry { recipe, layout, dtype, .. }| {
        let Some(recipe) = recipe else { return Ok(()) };
        let buffer = Buffer::new(stream, layout.len() * dtype.size())?;
        let mut accesses: ArrayVec<Access, { MAX_OPERANDS + 1 }> = operands.accesses.clone();
        accesses.push(Access::whole(&buffer, Intent::Overwrite));
        operands.addresses.push(buffer.address);
        // SAFETY: the keys are equal, and a new buffer is aligned as the noted one was.
        unsafe { recipe.run(stream, &operands.addresses, &operands.scalars, &accesses) }?;
        drop(accesses);
        made = Some(Array::from_raw(RawArray { buffer, layout: *layout, dtype: *dtype }, stream));
        Ok(())
    });
    if let Some(outcome) = found {
        return outcome.and_then(|()| made.map_or_else(compute, Ok));
    }
    let (result, notes) = gpu::note_launches(compute)?;
    operands.remember(call, notes, &result.raw());
    Ok(result)
}

/// Has `compute` write a term's values to `output`.
#[inline]
pub fn assign(stream: &Stream, output: &RawArray, term: &Term, compute: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut operands = Operands::default();
    if operands.describe(stream, Some(output), &[term]).is_none() {
        return compute();
    }
    let found = operands.find(Call::Assign, |Operands { accesses, addresses, scalars, .. }, entry| {
        // SAFETY: the keys are equal.
        entry.recipe.as_mut().map(|recipe| unsafe { recipe.run(stream, addresses, scalars, accesses) })
    });
    if let Some(outcome) = found {
        return outcome.unwrap_or_else(compute);
    }
    let ((), notes) = gpu::note_launches(compute)?;
    operands.remember(Call::Assign, notes, output);
    Ok(())
}
