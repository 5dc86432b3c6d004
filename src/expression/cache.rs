//! The plans of the calls that a thread has made. Planning costs more than launching, and a loop repeats its calls.
//!
//! A key has all that checking and planning look at. Addresses and the values of scalars are bound for each run.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrayvec::ArrayVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::epilogue::Magnitude;
use super::term::{Kind, Node};
use super::{Term, digest};
use crate::base::layout::AxisSet;
use crate::launch::{Bindings, Fusion, LoadedPlan, Planner};
use crate::primitives::Runner;
use crate::primitives::compact::Rest;
use crate::primitives::map::Function;
use crate::primitives::resample::Scaling;
use crate::primitives::search::Answer;
use crate::primitives::sort::select::MAX_RANKS;
use crate::primitives::sort::{Direction, Sorted};
use crate::primitives::window::{Extension, MAX_WINDOW_AXES, Span, Statistic};
use crate::runtime::{Access, DeviceCheck, RawArray, capture};
use crate::{Precision, Reduction, Result, Stream};

/// The calls that one thread remembers. A loop over a matrix's rows may have a plan for each, of a kilobyte or two.
const CAPACITY: usize = 8192;
/// A full cache drops one in this many, at random. A loop with more calls than it holds then still finds some.
const EVICTED_SHARE: u64 = 8;
/// A call with more arrays, or a longer key, is planned each time.
const MAX_ARRAYS: usize = 24;
const MAX_KEY_WORDS: usize = 256;

/// A routine, with every argument that is not an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Call {
    Eval,
    Assign,
    CopyInOrder,
    Reduce {
        reduction: Reduction,
        axes: AxisSet,
    },
    Scan {
        reduction: Reduction,
        axis: usize,
    },
    CustomScan {
        digest: [u64; 4],
        axis: usize,
        is_total: bool,
    },
    Recurrence {
        digest: [u8; 32],
        axis: usize,
    },
    Compact {
        with_positions: bool,
        rest: Rest,
    },
    Search(Answer),
    Sample {
        key: u64,
        distribution: [u64; 3],
    },
    Softmax {
        axis: usize,
        takes_logarithm: bool,
    },
    SoftmaxGrad {
        axis: usize,
    },
    LayerNorm {
        epsilon_bits: u64,
    },
    #[cfg(feature = "nn")]
    Attention {
        /// Which of the mask, the bias and the lengths are among the terms.
        are_given: [bool; 3],
        is_causal: bool,
        scale_bits: u64,
    },
    Matmul {
        precision: Precision,
    },
    Window {
        spans: [Span; MAX_WINDOW_AXES],
        statistic: Statistic,
        extension: Extension,
    },
    Resample([Scaling; MAX_WINDOW_AXES]),
    Take {
        axis: usize,
        by_vector: bool,
    },
    Put {
        axis: usize,
        by_vector: bool,
    },
    Sort {
        axis: usize,
        gives: Sorted,
        direction: Direction,
    },
    First {
        axis: usize,
        direction: Direction,
    },
    Parts {
        axis: usize,
        rank: usize,
        count: usize,
        gives: Sorted,
        direction: Direction,
    },
    Ranks([u32; MAX_RANKS]),
    Distinct {
        span: usize,
    },
    Scatter {
        reduction: Reduction,
        axis: usize,
    },
    Segments {
        reduction: Reduction,
        axis: usize,
    },
    Bincount {
        length: usize,
        measures: bool,
    },
    Histogram {
        are_strict: bool,
    },
    #[cfg(feature = "sparse")]
    SparseProduct,
}

/// All that a call reads and writes.
#[derive(Clone, Copy, Default)]
pub struct Operands<'a> {
    pub terms: &'a [&'a Term],
    pub outputs: &'a [RawArray],
    /// Whether the outputs' old values count.
    pub updates: bool,
    pub checks: &'a [Arc<DeviceCheck>],
}

/// Does a call's work on the terms that it is given. Returns the new array, if the call makes one.
type Routine<'a> = &'a dyn Fn(&dyn Runner, &[&Term]) -> Result<Option<RawArray>>;

type Reductions = ArrayVec<Reduction, 16>;

struct Entry {
    call: Call,
    reductions: Reductions,
    key: Box<[u64]>,
    plan: Arc<LoadedPlan>,
}

/// By a hash of the call and the key. Entries are large, and most of a table's places are empty.
type Entries = FxHashMap<u64, Box<Entry>>;

thread_local! {
    static KNOWN: RefCell<Entries> = RefCell::default();
}

/// What `routine` makes: a view of a new array, which depends only on the call and the terms.
#[inline]
pub fn make(
    runner: &dyn Runner,
    call: Call,
    terms: &[&Term],
    routine: impl Fn(&dyn Runner, &[&Term]) -> Result<RawArray>,
) -> Result<RawArray> {
    let mut made = None;
    let routine = |runner: &dyn Runner, terms: &[&Term]| routine(runner, terms).map(Some);
    run(runner, call, Operands { terms, ..Operands::default() }, &routine, &mut made)?;
    Ok(made.expect("the routine makes an array"))
}

/// Runs `routine`, or on a GPU the plan that it has come to for such operands. It must touch no other arrays.
/// Any new array goes to `made`, as returning one would copy its layout several times.
pub fn run(
    runner: &dyn Runner,
    call: Call,
    operands: Operands,
    routine: Routine,
    made: &mut Option<RawArray>,
) -> Result<()> {
    if runner.as_stream().is_some() {
        capture::note(|digest| digest::hash_call(call, operands.terms, digest));
    }
    let mut description = Description::default();
    let Some(stream) = runner.as_stream().filter(|stream| description.describe(stream, call, operands).is_some())
    else {
        return routine(runner, operands.terms).map(|array| *made = array);
    };
    let Description { key, reductions, accesses, bindings, .. } = &mut description;
    let hash = FxBuildHasher.hash_one((call, &key[..], &reductions[..]));
    let mut submit = |plan: &Arc<LoadedPlan>, bindings: &mut Bindings| {
        // SAFETY: the plan was made for this key.
        if let Some(buffer) = unsafe { plan.run(stream, bindings, accesses, operands.checks) }? {
            made.get_or_insert_with(|| plan.result(buffer));
        }
        Ok(())
    };
    let repeat = |known: &RefCell<Entries>| {
        let known = known.borrow();
        known
            .get(&hash)
            .filter(|entry| entry.call == call && entry.reductions == *reductions && *entry.key == **key)
            .map(|entry| submit(&entry.plan, bindings))
    };
    // The cache is gone while the thread ends.
    if let Ok(Some(outcome)) = KNOWN.try_with(repeat) {
        return outcome;
    }
    let mut numbering = Numbering::default();
    let terms: Vec<_> = operands.terms.iter().map(|term| numbering.numbered(term)).collect();
    let buffers =
        accesses.iter().map(|access| &**access.buffer).chain(operands.checks.iter().map(|check| &*check.report));
    let plan = |planner: &Planner| routine(planner, &terms.iter().collect::<Vec<_>>());
    let plan = LoadedPlan::new(stream, buffers.zip(bindings.addresses.iter().copied()), &plan)?;
    let _ = KNOWN.try_with(|known| {
        let mut known = known.borrow_mut();
        if known.len() >= CAPACITY {
            known.retain(|other, _| FxBuildHasher.hash_one(other ^ hash) >= u64::MAX / EVICTED_SHARE);
        }
        let entry = Entry { call, reductions: reductions.clone(), key: key[..].into(), plan: plan.clone() };
        known.insert(hash, Box::new(entry));
    });
    submit(&plan, bindings)
}

/// What a word of a key describes, in its low byte.
enum Tag {
    Scalar,
    Array,
    Builtin,
    Custom,
    Reduce,
    Broadcast,
    View,
    Join,
    Indices,
    Product,
    /// A node that the key already has.
    Shared,
}

#[derive(Default)]
struct Description<'a> {
    key: ArrayVec<u64, MAX_KEY_WORDS>,
    accesses: ArrayVec<Access<'a>, MAX_ARRAYS>,
    /// Part of the key too.
    reductions: Reductions,
    bindings: Bindings,
    has_join: bool,
    has_product: bool,
    nodes: ArrayVec<&'a Arc<Node>, MAX_KEY_WORDS>,
}

impl<'a> Description<'a> {
    /// `None` for a call that is not to be cached.
    #[inline]
    fn describe(&mut self, stream: &Stream, call: Call, operands: Operands<'a>) -> Option<()> {
        let Operands { terms, outputs, updates, checks } = operands;
        let ordinal = stream.device().ordinal()?;
        self.key.push((ordinal << 32 | outputs.len() << 2 | Fusion::current() as usize) as u64);
        for output in outputs {
            (!output.buffer.is_read_only()).then_some(())?;
            self.array(stream, output, if updates { output.update() } else { output.write() })?;
        }
        terms.iter().try_for_each(|term| self.term(stream, term))?;
        if self.has_product {
            let mut magnitudes = self.bindings.scalars.iter().map(|&scalar| Magnitude::of(scalar) as u64);
            magnitudes.try_for_each(|magnitude| self.key.try_push(magnitude).ok())?;
        }
        // A plan is one piece of work, which passes all that it reads on to all that it writes, errors too.
        let (written, read) = self.accesses.split_at(outputs.len());
        let is_elementwise = call == Call::Assign && terms.iter().all(|term| term.is_elementwise());
        let is_in_place =
            !is_elementwise && written.iter().any(|output| read.iter().any(|input| input.may_overlap(output)));
        let has_separate_parts = outputs.len() > 1 || self.has_join || is_in_place;
        // Any replay of a graph may meet doubts.
        let may_have_doubts = || capture::is_active() || read.iter().any(|input| input.buffer.has_doubts());
        if (is_in_place && !self.has_product) || (has_separate_parts && may_have_doubts()) {
            return None;
        }
        checks.iter().for_each(|check| self.bindings.addresses.push(check.report.address));
        Some(())
    }

    #[inline]
    fn word(&mut self, tag: Tag, detail: u64) -> Option<()> {
        self.key.try_push(detail << 8 | tag as u64).ok()
    }

    fn list(&mut self, tag: Tag, numbers: impl IntoIterator<Item = usize, IntoIter: Clone>) -> Option<()> {
        let mut numbers = numbers.into_iter();
        self.word(tag, numbers.clone().count() as u64)?;
        numbers.try_for_each(|number| self.key.try_push(number as u64).ok())
    }

    /// The key's capacity bounds the recursion.
    fn term(&mut self, stream: &Stream, term: &'a Term) -> Option<()> {
        let node = match term {
            Term::Array(leaf) => return self.array(stream, &leaf.array, leaf.array.read()),
            Term::Scalar(value) => {
                self.bindings.scalars.push(*value);
                return self.word(Tag::Scalar, value.dtype() as u64);
            }
            Term::Invalid(_) => return None,
            Term::Node(node) => node,
        };
        if let Some(place) = self.nodes.iter().position(|&known| Arc::ptr_eq(known, node)) {
            return self.word(Tag::Shared, place as u64);
        }
        match &node.kind {
            Kind::Step(Function::Builtin(builtin)) => self.word(Tag::Builtin, builtin.code())?,
            Kind::Step(Function::Custom(custom)) => {
                self.word(Tag::Custom, 0)?;
                self.key.try_extend_from_slice(&custom.digest).ok()?;
            }
            Kind::Step(Function::Reduce(fold)) => {
                self.word(Tag::Reduce, fold.axes.0.into())?;
                self.reductions.try_push(fold.reduction).ok()?;
            }
            Kind::Broadcast => self.list(Tag::Broadcast, node.shape.iter().copied())?,
            Kind::View(layout) => {
                let axes = layout.axes().flat_map(|(len, stride)| [len, stride as usize]);
                self.list(Tag::View, axes.chain([layout.offset()]))?
            }
            Kind::Join(axis) => {
                self.has_join = true;
                self.list(Tag::Join, [*axis, node.operands.len()])?
            }
            Kind::Indices => self.list(Tag::Indices, [node.shape[0], term.dtype().ok()? as usize])?,
            Kind::Product(precision) => {
                self.has_product = true;
                self.word(Tag::Product, *precision as u64)?
            }
            // Each run needs a check of its own. The stages are cached one by one.
            Kind::Take(_) => return None,
        }
        node.operands.iter().try_for_each(|operand| self.term(stream, operand))?;
        self.nodes.try_push(node).ok()
    }

    #[inline]
    fn array(&mut self, stream: &Stream, array: &'a RawArray, access: Access<'a>) -> Option<()> {
        let (buffer, address, rank) = (&array.buffer, array.address(), array.layout.rank());
        // Foreign memory can overlap another buffer's, in ways that a key does not tell.
        let overlaps = |Access { buffer: other, .. }: &Access| {
            buffer.address < other.address + other.bytes && other.address < buffer.address + buffer.bytes
        };
        let twin = self.accesses.iter().position(overlaps);
        let is_plain = twin.is_none_or(|twin| Arc::ptr_eq(self.accesses[twin].buffer, buffer));
        let has_room = self.key.remaining_capacity() >= 2 + 2 * rank;
        (is_plain && has_room && buffer.device == stream.device() && !array.layout.is_empty()).then_some(())?;

        let traits = [array.dtype as usize, rank, address % 16, twin.map_or(0, |twin| twin + 1)];
        self.word(Tag::Array, traits.iter().fold(0, |word, &part| word << 8 | part as u64))?;
        self.key.extend(twin.map(|twin| address.wrapping_sub(self.bindings.addresses[twin]) as u64));
        for (len, stride) in array.layout.axes() {
            self.key.push(len as u64);
            self.key.push(stride as u64);
        }
        self.bindings.addresses.push(address);
        self.accesses.try_push(access).ok()
    }
}

/// Copies terms, telling each scalar its place among a [`Description`]'s bindings.
#[derive(Default)]
struct Numbering {
    scalars: usize,
    nodes: FxHashMap<*const Node, Term>,
}

impl Numbering {
    fn numbered(&mut self, term: &Term) -> Term {
        match term {
            Term::Scalar(value) => {
                self.scalars += 1;
                Term::Scalar(value.in_slot((self.scalars - 1) as u16))
            }
            Term::Node(node) if let Some(known) = self.nodes.get(&Arc::as_ptr(node)) => known.clone(),
            Term::Node(node) => {
                let copy = node.over(node.operands.iter().map(|operand| self.numbered(operand)).collect());
                self.nodes.insert(Arc::as_ptr(node), copy.clone());
                copy
            }
            _ => term.clone(),
        }
    }
}
