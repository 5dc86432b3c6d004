//! Plans: what a GPU is to do for one call, as a value that holds no address and needs no GPU to make.
//!
//! A planner is given arrays only for their layouts and alignment. Each address that it puts in a parameter becomes a
//! distance from a *slot*: one of the call's operands, its result, its relay, or the scratch memory that holds its
//! temporaries.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fields::{Encoder, Field, Pack, Pointer};
use super::kernel::{Kernel, Taking};
use super::{Card, THREADS};
use crate::base::error::{ensure, error};
use crate::driver::Queue;
use crate::runtime::{Buffer, DeviceCheck, MAX_RELAY_BYTES, RawArray};
use crate::{DType, Device, Layout, Result, Scalar};

/// Temporaries have addresses from here on while they are planned, where no memory is.
const IMAGINED_MEMORY: usize = 1 << 62;
/// What cuBLAS asks of a workspace.
const ALIGNMENT: usize = 256;
/// The most shared memory that a kernel can have without asking for more.
const PLAIN_SHARED_BYTES: usize = 48 << 10;
pub(super) const MAX_PARAMETER_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

impl Grid {
    pub fn of(blocks: usize) -> Grid {
        Grid { blocks, threads: THREADS, shared_bytes: 0 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub slot: usize,
    pub distance: isize,
}

/// Gets a step's addresses and scalars, in the order in which they were given.
type LibraryCall = Box<dyn Fn(&Queue, &[usize], &[[u64; 2]]) -> Result<()> + Send + Sync>;

/// Computes a scalar on the host from some others.
pub type Formula = Box<dyn Fn(&[Scalar]) -> Scalar + Send + Sync>;

/// The slots of derived scalars follow those of a call's own, which are fewer than this.
pub(super) const FIRST_DERIVED: usize = 1 << 8;

pub(super) enum Action {
    Launch { kernel: &'static Kernel, grid: Grid, cluster: usize, parameters: Vec<u8> },
    Library(LibraryCall),
}

pub(super) struct Step {
    pub action: Action,
    /// Each with its offset in the parameters.
    pub places: Vec<(usize, Place)>,
    pub packs: Vec<(usize, Pack)>,
}

/// The array that a plan makes.
#[derive(PartialEq)]
pub(super) struct Made {
    pub bytes: usize,
    pub layout: Layout,
    pub dtype: DType,
}

/// After the operands' slots come the scratch memory's, the result's and the relay's.
pub struct Plan {
    pub(super) steps: Vec<Step>,
    pub scratch_bytes: usize,
    pub(super) relay_bytes: usize,
    pub(super) result: Option<Made>,
    /// Each gets all of the call's scalars.
    pub(super) derived: Vec<Formula>,
}

impl Plan {
    /// One for each step.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.steps
            .iter()
            .map(|step| if let Action::Launch { kernel, .. } = step.action { &kernel.name } else { "cuBLAS" })
    }

    /// One for each launch.
    pub fn kernels(&self) -> impl Iterator<Item = &'static Kernel> {
        self.steps
            .iter()
            .filter_map(|step| if let Action::Launch { kernel, .. } = step.action { Some(kernel) } else { None })
    }
}

/// A buffer that a plan may touch.
struct Slot {
    number: usize,
    /// The address that distances count from.
    origin: usize,
    bytes: usize,
}

struct Temporary {
    bytes: usize,
    /// The steps that use it.
    lifetime: Range<usize>,
    /// Where it lies in the relay, if it is not scratch memory.
    relay_offset: Option<usize>,
}

#[derive(Default)]
struct Draft {
    /// By the buffer's address.
    slots: FxHashMap<usize, Slot>,
    /// Numbered after the operands.
    temporaries: Vec<Temporary>,
    /// Of a temporary.
    next_address: usize,
    derived: Vec<Formula>,
    steps: Vec<Step>,
}

/// Builds a plan, and checks each launch against the card's limits and its buffers' bounds.
pub struct Planner {
    pub card: Card,
    /// What the arrays say that they are on.
    pub device: Device,
    operands: usize,
    draft: RefCell<Draft>,
}

impl Planner {
    /// Each operand is a buffer, and the address in it that a binding will give.
    pub fn new<'a>(card: Card, device: Device, operands: impl IntoIterator<Item = (&'a Buffer, usize)>) -> Planner {
        let (mut draft, mut count) = (Draft { next_address: IMAGINED_MEMORY, ..Draft::default() }, 0);
        for (buffer, origin) in operands {
            let slot = draft.slots.entry(buffer.address).or_insert(Slot { number: count, origin, bytes: 0 });
            (slot.bytes, count) = (slot.bytes.max(buffer.bytes), count + 1);
        }
        Planner { card, device, operands: count, draft: RefCell::new(draft) }
    }

    /// A row-major array with arbitrary contents, which lasts as long as steps use it.
    pub fn temporary(&self, shape: &[usize], dtype: DType) -> Result<RawArray> {
        let (bytes, card_bytes) = (RawArray::bytes_for(shape, dtype)?, self.card.memory_bytes);
        ensure!(
            bytes <= card_bytes,
            OutOfMemory,
            "out of memory: {bytes} bytes were asked for, the card has {card_bytes}"
        );
        let draft = &mut *self.draft.borrow_mut();
        let array = RawArray::imagined(self.device, &mut draft.next_address, shape, dtype)?;
        let origin = array.buffer.address;
        draft.slots.insert(origin, Slot { number: self.operands + draft.temporaries.len(), origin, bytes });
        draft.temporaries.push(Temporary { bytes, lifetime: 0..0, relay_offset: None });
        Ok(array)
    }

    /// Some bytes of the relay. They are zero when a launch begins, and it must leave them so.
    pub fn relay(&self, bytes: Range<usize>) -> Result<RawArray> {
        ensure!(bytes.end <= MAX_RELAY_BYTES, Cuda, "a bug in cuarray: the relay has no bytes {bytes:?}");
        let array = self.temporary(&[bytes.len()], DType::U8)?;
        self.draft.borrow_mut().temporaries.last_mut().expect("it was just made").relay_offset = Some(bytes.start);
        Ok(array)
    }

    /// A scalar that each run computes anew from `inputs`, which are constants or the call's own.
    pub fn derive(&self, inputs: Vec<Scalar>, formula: Formula) -> Scalar {
        let derived = &mut self.draft.borrow_mut().derived;
        let value = formula(&inputs).in_slot((FIRST_DERIVED + derived.len()) as u16);
        derived.push(Box::new(move |scalars| {
            let bound =
                inputs.iter().map(|&input| input.slot().map_or(input, |slot| scalars[slot].cast(input.dtype())));
            formula(&bound.collect::<SmallVec<[_; 4]>>())
        }));
        value
    }

    /// The kernel must touch no memory but what its parameters reach.
    pub fn launch<P: Field>(&self, kernel: Taking<P>, grid: Grid, parameters: P::Value) -> Result<()> {
        self.launch_in_clusters(kernel, grid, 1, parameters)
    }

    /// Each `cluster` neighbouring blocks run together, and can reach one another's shared memory.
    pub fn launch_in_clusters<P: Field>(
        &self,
        Taking { 0: kernel, .. }: Taking<P>,
        grid: Grid,
        cluster: usize,
        parameters: P::Value,
    ) -> Result<()> {
        let Encoder { mut bytes, pointers, packs, has_overflowed, .. } = Encoder::of::<P>(&parameters, kernel.body);
        let (Kernel { name, limits, .. }, Grid { blocks, threads, shared_bytes }) = (kernel, grid);
        ensure!(blocks <= i32::MAX as usize && !has_overflowed, Shape, "the operation is too large for {name}");
        let most_shared =
            if limits.takes_all_shared_memory { self.card.dynamic_shared_bytes() } else { PLAIN_SHARED_BYTES };
        let fits = blocks > 0 && (1..=limits.threads).contains(&threads) && shared_bytes <= most_shared;
        let runs = bytes.len() <= MAX_PARAMETER_BYTES && (self.card.has_hopper_kernels || !limits.is_hopper_only);
        let divides = blocks.is_multiple_of(cluster) && cluster <= self.card.most_in_cluster();
        ensure!(fits && runs && divides, Cuda, "a bug in cuarray: {name} cannot run as {grid:?} on {:?}", self.card);
        // Thousands of plans may be kept.
        bytes.shrink_to_fit();
        self.push(name.as_str(), Action::Launch { kernel, grid, cluster, parameters: bytes }, pointers, packs)
    }

    /// A call of one of NVIDIA's libraries. It must only submit work, which touches no memory but what `pointers` reach.
    pub fn call_library(
        &self,
        pointers: &[Pointer],
        scalars: &[Scalar],
        call: impl Fn(&Queue, &[usize], &[[u64; 2]]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let packs = scalars.iter().map(|&scalar| (0, scalar.into())).collect();
        self.push(
            "a library",
            Action::Library(Box::new(call)),
            pointers.iter().map(|&pointer| (0, pointer)).collect(),
            packs,
        )
    }

    fn push(
        &self,
        name: &str,
        action: Action,
        pointers: Vec<(usize, Pointer)>,
        packs: Vec<(usize, Pack)>,
    ) -> Result<()> {
        let Draft { slots, temporaries, steps, .. } = &mut *self.draft.borrow_mut();
        let place = |(offset, pointer): (usize, Pointer)| {
            let start = pointer.address.wrapping_sub(pointer.base) as isize;
            let is_inside = |slot: &&Slot| {
                let inside = 0..slot.bytes.max(1) as isize;
                pointer.reach.iter().all(|end| inside.contains(&start.saturating_add(*end)))
            };
            let slot = slots.get(&pointer.base).filter(is_inside);
            let slot =
                slot.ok_or_else(|| error!(Cuda, "a bug in cuarray: {name} would leave its buffer at {pointer:?}"))?;
            if let Some(Temporary { lifetime, .. }) =
                slot.number.checked_sub(self.operands).map(|own| &mut temporaries[own])
            {
                *lifetime = if lifetime.end == 0 { steps.len() } else { lifetime.start }..steps.len() + 1;
            }
            Ok((offset, Place { slot: slot.number, distance: pointer.address.wrapping_sub(slot.origin) as isize }))
        };
        let places = pointers.into_iter().map(place).collect::<Result<_>>()?;
        steps.push(Step { action, places, packs });
        Ok(())
    }

    /// `result` must be a view of a temporary, which each run of the plan then allocates anew.
    pub fn finish(self, result: Option<RawArray>) -> Plan {
        let Draft { slots, mut temporaries, mut steps, derived, .. } = self.draft.into_inner();
        let result_slot = result.as_ref().map(|result| slots[&result.buffer.address].number);
        result_slot.iter().for_each(|slot| temporaries[slot - self.operands].lifetime = 0..0);
        let (offsets, scratch_bytes) = share_scratch(&temporaries);
        for (_, place) in steps.iter_mut().flat_map(|step| &mut step.places) {
            *place = match place.slot.checked_sub(self.operands) {
                None => continue,
                Some(_) if Some(place.slot) == result_slot => Place { slot: self.operands + 1, ..*place },
                Some(own) if let Some(offset) = temporaries[own].relay_offset => {
                    Place { slot: self.operands + 2, distance: place.distance + offset as isize }
                }
                Some(own) => Place { slot: self.operands, distance: place.distance + offsets[own] as isize },
            };
        }
        steps.shrink_to_fit();
        let result = result.map(|RawArray { buffer, layout, dtype }| Made { bytes: buffer.bytes, layout, dtype });
        let relay_bytes = temporaries.iter().filter_map(|own| Some(own.relay_offset? + own.bytes)).max().unwrap_or(0);
        Plan { steps, derived, scratch_bytes, relay_bytes, result }
    }
}

/// Gives each temporary the lowest offset that is free for its lifetime. Also returns the bytes that all of them take.
fn share_scratch(temporaries: &[Temporary]) -> (Vec<usize>, usize) {
    let is_scratch = |own: &Temporary| !own.lifetime.is_empty() && own.relay_offset.is_none();
    let mut order: Vec<_> = (0..temporaries.len()).filter(|&number| is_scratch(&temporaries[number])).collect();
    order.sort_by_key(|&number| temporaries[number].lifetime.start);
    // The live ones are kept in the order of their offsets.
    let (mut offsets, mut live, mut total) = (vec![0; temporaries.len()], Vec::<usize>::new(), 0);
    for number in order {
        let Temporary { bytes, lifetime, .. } = &temporaries[number];
        live.retain(|&other| temporaries[other].lifetime.end > lifetime.start);
        let end = |other: usize| (offsets[other] + temporaries[other].bytes).next_multiple_of(ALIGNMENT);
        let start_of_gap = |gap: usize| gap.checked_sub(1).map_or(0, |before| end(live[before]));
        let gap = (0..live.len()).find(|&gap| start_of_gap(gap) + bytes <= offsets[live[gap]]).unwrap_or(live.len());
        offsets[number] = start_of_gap(gap);
        live.insert(gap, number);
        total = total.max(offsets[number] + bytes);
    }
    (offsets, total)
}

impl From<Scalar> for Pack {
    fn from(scalar: Scalar) -> Pack {
        Pack { bits: scalar.repeated(), slot: scalar.slot().map(|slot| (slot, scalar.dtype())) }
    }
}

impl RawArray {
    /// A row-major array at `address`, which moves on past it. It has no memory, so only planners may be given it.
    pub(crate) fn imagined(device: Device, address: &mut usize, shape: &[usize], dtype: DType) -> Result<RawArray> {
        let (origin, bytes) = (*address, RawArray::bytes_for(shape, dtype)?);
        let next = origin.checked_add((bytes + 1).next_multiple_of(ALIGNMENT));
        *address = next.ok_or_else(|| error!(OutOfMemory, "out of memory: {bytes} bytes were asked for"))?;
        // SAFETY: planners read no memory.
        let buffer = unsafe { Buffer::foreign(device, (origin, bytes), false, None) };
        Ok(RawArray { buffer, layout: Layout::checked_row_major(shape), dtype })
    }

    /// To the element whose indices are all zero, for a kernel that may reach all of them.
    pub(crate) fn pointer(&self) -> Pointer {
        let first = Pointer { base: self.buffer.address, address: self.address(), reach: [0; 2] };
        let (axes, width) = (self.layout.axes().filter(|_| !self.layout.is_empty()), self.dtype.size() as isize);
        axes.fold(first, |pointer, (len, stride)| pointer.along(len, stride.wrapping_mul(width)))
    }
}

impl Buffer {
    pub(crate) fn pointer(&self) -> Pointer {
        Pointer { base: self.address, address: self.address, reach: [0; 2] }.spanning(self.bytes)
    }
}

impl DeviceCheck {
    pub fn pointer(&self) -> Pointer {
        self.report.pointer()
    }
}
