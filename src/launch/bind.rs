//! Running a plan: loading its kernels, filling in its slots, and submitting it as one piece of work.
//!
//! While NVRTC compiles a plan's kernels, its *stand-in* runs: a plan for the same call, and with the same bits, that
//! needs fewer such kernels or none.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use arrayvec::ArrayVec;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::fields::{Encoder, Field, Pack};
use super::kernel::Taking;
use super::plan::{Action, FIRST_DERIVED, MAX_PARAMETER_BYTES, Place, Plan, Step};
use super::{Card, Fusion, Grid, Planner, load};
use crate::driver::{Context, Function, Geometry, Queue};
use crate::runtime::{Access, Buffer, DeviceCheck, Intent, RawArray, capture};
use crate::{ErrorKind, Result, Scalar, Stream};

/// What one call has for a plan's slots.
#[derive(Clone, Default)]
pub struct Bindings {
    pub addresses: SmallVec<[usize; 8]>,
    pub scalars: SmallVec<[Scalar; 4]>,
}

/// A stand-in's scratch memory may exceed its plan's by the card's memory over this.
const STAND_IN_SHARE: usize = 64;

/// A plan whose kernels are on a device, or on their way there.
pub struct LoadedPlan {
    plan: Plan,
    context: &'static Context,
    /// One for each launch.
    functions: OnceLock<Vec<Function>>,
    /// Loaded itself, and kept until the functions are.
    stand_in: Mutex<Option<Arc<LoadedPlan>>>,
}

/// The memory of one run.
struct Memory {
    result: Option<Arc<Buffer>>,
    scratch: Option<Arc<Buffer>>,
    relay: Option<Arc<Buffer>>,
}

impl LoadedPlan {
    /// Has `plan` plan for a GPU's stream; again for a stand-in, if its kernels are not compiled yet; and again without
    /// fusing, if they turn out to be unavailable and nothing can stand in.
    /// See [`Planner::new`] for the operands, and [`Planner::finish`] for what `plan` returns.
    pub fn new<'a>(
        stream: &Stream,
        operands: impl Iterator<Item = (&'a Buffer, usize)> + Clone,
        plan: &dyn Fn(&Planner) -> Result<Option<RawArray>>,
    ) -> Result<Arc<LoadedPlan>> {
        let context = stream.gpu_queue().context;
        context.check_health()?;
        let for_card = |card: Card| {
            let planner = Planner::new(card, stream.device(), operands.clone());
            let result = plan(&planner)?;
            let (functions, stand_in) = Default::default();
            Ok(Arc::new(LoadedPlan { plan: planner.finish(result), context, functions, stand_in }))
        };
        let card = Card::of(context);
        let stand_in = |fused: &LoadedPlan| {
            let stand_in = for_card(Card { stands_in: true, ..card }).ok()?;
            let room = fused.plan.scratch_bytes + card.memory_bytes / STAND_IN_SHARE;
            let suits = stand_in.plan.scratch_bytes <= room && stand_in.plan.result == fused.plan.result;
            suits.then(|| stand_in.loaded().ok())?
        };
        for_card(card).and_then(|fused| fused.prepared(&stand_in)).or_else(|error| match error.kind() {
            ErrorKind::Unavailable => for_card(Card { fuses: false, ..card })?.loaded(),
            _ => Err(error),
        })
    }

    /// Loads the plan, or else gives it its stand-in.
    fn prepared(self: Arc<Self>, stand_in: &dyn Fn(&Self) -> Option<Arc<Self>>) -> Result<Arc<Self>> {
        match Fusion::current() {
            Fusion::StandInsOnly if let Some(stand_in) = stand_in(&self) => return Ok(stand_in),
            _ if !self.is_compiling() => {}
            _ if self.loads_at_end_of_capture() => return Ok(self),
            Fusion::InBackground
                if !capture::is_active()
                    && let Some(stand_in) = stand_in(&self) =>
            {
                *self.stand_in.lock() = Some(stand_in);
                return Ok(self);
            }
            _ => {}
        }
        match self.load() {
            // An earlier call may have had the stand-in's bits, which those of an unfused plan need not be.
            Err(error) if error.kind() == ErrorKind::Unavailable => stand_in(&self).ok_or(error),
            outcome => outcome.map(|()| self),
        }
    }

    /// Asks after every kernel, so that they are compiled side by side.
    fn is_compiling(&self) -> bool {
        let compiled = self.plan.kernels().filter(|kernel| kernel.source.is_some());
        compiled.filter(|kernel| load::is_compiling(self.context, kernel)).count() > 0
    }

    /// A recorded step cannot be planned again, so its kernels must be known to be available.
    fn loads_at_end_of_capture(&self) -> bool {
        capture::is_active() && self.context.runs_nvrtcs_code.load(Ordering::Relaxed)
    }

    /// Waits for the kernels.
    fn load(&self) -> Result<()> {
        let functions = self.plan.kernels().map(|kernel| load::function(self.context, kernel));
        _ = self.functions.set(functions.collect::<Result<_>>()?);
        self.stand_in.lock().take();
        Ok(())
    }

    fn loaded(self: Arc<Self>) -> Result<Arc<Self>> {
        self.load().map(|()| self)
    }

    /// Submits the plan, and returns its result if it has one.
    ///
    /// # Safety
    /// The operands must differ from the planned ones in nothing that planning looks at, and `accesses` and `checks`
    /// must declare them.
    #[inline]
    pub unsafe fn run(
        self: &Arc<Self>,
        stream: &Stream,
        bindings: &mut Bindings,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
    ) -> Result<Option<Arc<Buffer>>> {
        let early;
        let (plan, Memory { result, scratch, relay }) = match self.functions.get() {
            Some(_) => (self, self.allocate(stream)?),
            None => {
                let memory;
                (early, memory) = self.choose_before_loading(stream)?;
                (&early, memory)
            }
        };
        let steps = &plan.plan.steps;
        if steps.is_empty() {
            return stream.device().check_health().map(|()| result);
        }
        let mut all = SmallVec::<[Access; 8]>::from_slice(accesses);
        scratch.iter().for_each(|buffer| all.push(Access::scratch(buffer)));
        result.iter().for_each(|buffer| all.push(Access::whole(buffer, Intent::Overwrite)));
        relay.iter().for_each(|buffer| all.push(Access::relay(buffer)));
        for own in [&scratch, &result, &relay] {
            bindings.addresses.push(own.as_ref().map_or(0, |buffer| buffer.address));
        }
        // SAFETY: the caller's; the stream orders the memory before it runs the work.
        unsafe {
            if capture::is_active() {
                let (this, bindings) = (plan.clone(), bindings.clone());
                capture::count_steps(steps.len() - 1);
                stream.submit_checked(&all, checks, move |stream| this.launch(stream.gpu_queue(), &bindings))
            } else {
                stream.submit_now(&all, checks, &mut || plan.launch(stream.gpu_queue(), bindings))
            }
        }?;
        drop(all);
        Ok(result)
    }

    #[inline]
    fn allocate(&self, stream: &Stream) -> Result<Memory> {
        let Plan { scratch_bytes, relay_bytes, result, .. } = &self.plan;
        let result = result.as_ref().map(|made| Buffer::new(stream, made.bytes)).transpose()?;
        let scratch = (*scratch_bytes > 0).then(|| Buffer::new(stream, *scratch_bytes)).transpose()?;
        Ok(Memory { result, scratch, relay: (*relay_bytes > 0).then(|| stream.relay(*relay_bytes)).transpose()? })
    }

    /// What to run, this plan or its stand-in, while its functions are not loaded.
    #[cold]
    fn choose_before_loading(self: &Arc<Self>, stream: &Stream) -> Result<(Arc<Self>, Memory)> {
        let with_memory = |plan: &Arc<Self>| plan.allocate(stream).map(|memory| (plan.clone(), memory));
        if self.loads_at_end_of_capture() {
            let this = self.clone();
            capture::before_instantiation(Box::new(move || this.load()));
            return with_memory(self);
        }
        let stand_in = self.stand_in.lock().clone();
        // Loading waits for the card's backlog, which an urgent stream should meet only at its first call.
        let may_stand_in = !capture::is_active() && stream.priority() == 0 && self.is_compiling();
        // Waiting needs no memory.
        if let Some(Ok(chosen)) = stand_in.as_ref().filter(|_| may_stand_in).map(with_memory) {
            return Ok(chosen);
        }
        match (self.load(), stand_in) {
            (Err(error), Some(stand_in)) if error.kind() == ErrorKind::Unavailable => with_memory(&stand_in),
            (outcome, _) => outcome.and_then(|()| with_memory(self)),
        }
    }

    /// The array that [`LoadedPlan::run`] has made a buffer for.
    #[inline]
    pub fn result(&self, buffer: Arc<Buffer>) -> RawArray {
        let made = self.plan.result.as_ref().expect("only a plan with a result makes a buffer");
        RawArray { buffer, layout: made.layout, dtype: made.dtype }
    }

    /// # Safety
    /// The bindings must suit the plan, and their memory be ordered for `queue`.
    #[inline]
    unsafe fn launch(&self, queue: &Queue, Bindings { addresses, scalars }: &Bindings) -> Result<()> {
        let (addresses, scalars) = (&addresses[..], &scalars[..]);
        let address = |place: &Place| addresses[place.slot].wrapping_add_signed(place.distance);
        let scalar = |slot: usize| match slot.checked_sub(FIRST_DERIVED) {
            None => scalars[slot],
            Some(number) => self.plan.derived[number](scalars),
        };
        let bits = |pack: &Pack| pack.slot.map_or(pack.bits, |(slot, dtype)| scalar(slot).cast(dtype).repeated());
        let mut functions = self.functions.get().expect("a plan is loaded before it is launched").iter();
        self.plan.steps.iter().try_for_each(|Step { action, places, packs }| match action {
            Action::Launch { grid, cluster, parameters, .. } => {
                let mut room = ArrayVec::<u8, MAX_PARAMETER_BYTES>::new();
                room.try_extend_from_slice(parameters).expect("the planner has checked the size");
                let bytes = &mut room[..];
                places.iter().for_each(|(at, place)| bytes[*at..][..8].copy_from_slice(&address(place).to_ne_bytes()));
                packs.iter().for_each(|(at, pack)| bytes[*at..][..16].copy_from_slice(bytemuck::bytes_of(&bits(pack))));
                // SAFETY: the caller's.
                unsafe { launch(queue, functions.next().expect("each launch has a function"), *grid, *cluster, bytes) }
            }
            Action::Library(call) => {
                let addresses: SmallVec<[_; 4]> = places.iter().map(|(_, place)| address(place)).collect();
                call(queue, &addresses, &packs.iter().map(|(_, pack)| bits(pack)).collect::<SmallVec<[_; 2]>>())
            }
        })
    }
}

#[inline]
unsafe fn launch(queue: &Queue, function: &Function, grid: Grid, cluster: usize, parameters: &[u8]) -> Result<()> {
    let [blocks, threads] = [grid.blocks, grid.threads].map(|count| [count as u32, 1, 1]);
    let geometry = Geometry { blocks, threads, shared_bytes: grid.shared_bytes as u32, cluster: cluster as u32 };
    // SAFETY: the caller's; the driver only reads the parameters.
    unsafe { function.launch(queue, &geometry, &mut [parameters.as_ptr().cast_mut().cast()]) }
}

/// Launches one kernel without a plan.
///
/// # Safety
/// The parameters must suit the kernel, and the memory that they reach be ordered for `queue`.
pub unsafe fn launch_at_once<P: Field>(
    queue: &Queue,
    kernel: Taking<P>,
    grid: Grid,
    parameters: P::Value,
) -> Result<()> {
    let (function, encoded) = (load::function(queue.context, kernel.0)?, Encoder::of::<P>(&parameters, kernel.0.body));
    // SAFETY: the caller's.
    unsafe { launch(queue, &function, grid, 1, &encoded.bytes) }
}

impl Stream {
    /// Plans some work for a GPU, and submits it. The planner refuses a buffer that is not declared here.
    pub(crate) fn plan(
        &self,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
        plan: impl Fn(&Planner) -> Result<()>,
    ) -> Result<()> {
        let buffers = accesses.iter().map(|access| &**access.buffer).chain(checks.iter().map(|check| &*check.report));
        let loaded = LoadedPlan::new(self, buffers.clone().map(|buffer| (buffer, buffer.address)), &|planner| {
            plan(planner).map(|()| None)
        })?;
        let addresses = buffers.map(|buffer| buffer.address).collect();
        // SAFETY: these are the planned operands.
        unsafe { loaded.run(self, &mut Bindings { addresses, ..Bindings::default() }, accesses, checks) }.map(drop)
    }
}
