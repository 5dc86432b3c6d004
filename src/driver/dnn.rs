//! cuDNN's graph API: descriptors of a few operations, the engines that can run them, and the plan of one of those.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cuarray_sys::cudnn::*;
use parking_lot::Mutex;

use super::plans::{Owned, Plans};
use super::{Context, Queue, library_error};
use crate::{DType, Result};

type Name = cudnnBackendAttributeName_t;
/// Locked from setting its stream until its kernels are launched.
type Handle = Mutex<Owned<cudnnHandle_t>>;

/// That of every array, in bytes.
pub const ALIGNMENT: usize = 16;
/// The heuristics list their best engines first.
const MAX_ENGINES: usize = 64;
const MAX_NOTES: usize = 32;

/// That of an attribute.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integers(&'a [i64]),
    Flag(bool),
    Type(DType),
    /// As the type in which arrays of this one are computed.
    Factor(f64, DType),
    /// The type of an enumeration, and one of its constants.
    Constant(cudnnBackendAttributeType_t, u32),
    Part(&'a Descriptor),
    Parts(&'a [Descriptor]),
    Addresses(&'a [usize]),
}

#[derive(Clone)]
pub struct Descriptor {
    own: Arc<Owned<cudnnBackendDescriptor_t>>,
    /// The library may point to these for as long as this one lives.
    parts: Vec<Descriptor>,
}

fn check(context: &Context, function: &str, status: cudnnStatus_t) -> Result<()> {
    context.check_library(&LIBRARY, function, status, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
}

fn data_type(dtype: DType) -> cudnnDataType_t {
    match dtype {
        DType::F16 => CUDNN_DATA_HALF,
        DType::BF16 => CUDNN_DATA_BFLOAT16,
        DType::F32 => CUDNN_DATA_FLOAT,
        DType::Bool => CUDNN_DATA_BOOLEAN,
        _ => CUDNN_DATA_DOUBLE,
    }
}

/// Whether an error only says that the library has nothing for these operations.
fn is_unsupported(error: &crate::Error) -> bool {
    error.status().is_some_and(|status| (CUDNN_STATUS_NOT_SUPPORTED..CUDNN_STATUS_INTERNAL_ERROR).contains(&status))
}

impl Descriptor {
    /// A finished one. Its attributes must have the types that cuDNN's reference gives, or the library refuses them.
    pub fn new(context: &Context, kind: cudnnBackendDescriptorType_t, attributes: &[(Name, Value)]) -> Result<Self> {
        Descriptor::blank(context, kind)?.finish(context, attributes)
    }

    fn blank(context: &Context, kind: cudnnBackendDescriptorType_t) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the pointer is to a live handle, which the other function takes.
        unsafe {
            check(context, "cudnnBackendCreateDescriptor", cudnnBackendCreateDescriptor(kind, &mut raw))?;
            Ok(Descriptor { own: Arc::new(Owned::of(raw, cudnnBackendDestroyDescriptor)), parts: Vec::new() })
        }
    }

    fn finish(mut self, context: &Context, attributes: &[(Name, Value)]) -> Result<Self> {
        attributes
            .iter()
            .try_for_each(|&(name, value)| check(context, "describing work to cuDNN", self.set(name, value)))?;
        // SAFETY: the descriptor and its parts are live.
        check(context, "cudnnBackendFinalize", unsafe { cudnnBackendFinalize(self.own.raw) }).map(|()| self)
    }

    fn set(&mut self, name: Name, value: Value) -> cudnnStatus_t {
        // SAFETY: each list has the type that is named beside it, and the parts are kept.
        unsafe {
            match value {
                Value::Integers(list) => self.set_list(name, CUDNN_TYPE_INT64, list),
                Value::Flag(flag) => self.set_list(name, CUDNN_TYPE_BOOLEAN, &[flag]),
                Value::Type(dtype) => self.set_list(name, CUDNN_TYPE_DATA_TYPE, &[data_type(dtype)]),
                Value::Factor(factor, DType::F64) => self.set_list(name, CUDNN_TYPE_DOUBLE, &[factor]),
                Value::Factor(factor, _) => self.set_list(name, CUDNN_TYPE_FLOAT, &[factor as f32]),
                Value::Constant(of, constant) => self.set_list(name, of, &[constant]),
                Value::Addresses(list) => self.set_list(name, CUDNN_TYPE_VOID_PTR, list),
                Value::Part(part) => self.set(name, Value::Parts(std::slice::from_ref(part))),
                Value::Parts(parts) => {
                    self.parts.extend_from_slice(parts);
                    self.set_list(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &raw_handles(parts))
                }
            }
        }
    }

    /// # Safety
    /// `T` must be the type that `of` names.
    unsafe fn set_list<T>(&self, name: Name, of: cudnnBackendAttributeType_t, list: &[T]) -> cudnnStatus_t {
        // SAFETY: the caller's; the library copies the list.
        unsafe { cudnnBackendSetAttribute(self.own.raw, name, of, list.len() as i64, list.as_ptr().cast()) }
    }

    /// Returns how much of `list` it has filled.
    ///
    /// # Safety
    /// `T` must be the type that `of` names. Descriptors must be live.
    unsafe fn get<T>(
        &self,
        context: &Context,
        name: Name,
        of: cudnnBackendAttributeType_t,
        list: &mut [T],
    ) -> Result<usize> {
        let (mut count, room, start) = (0, list.len(), list.as_mut_ptr().cast::<c_void>());
        // SAFETY: the caller's; the list has the length that is given.
        let status = unsafe { cudnnBackendGetAttribute(self.own.raw, name, of, room as i64, &mut count, start) };
        check(context, "cudnnBackendGetAttribute", status).map(|()| room.min(count as usize))
    }

    /// Up to `most` descriptors of a `kind`, which the library fills.
    fn get_parts(
        &self,
        context: &Context,
        name: Name,
        kind: cudnnBackendDescriptorType_t,
        most: usize,
    ) -> Result<Vec<Self>> {
        let blank = |_| Ok(Descriptor { parts: vec![self.clone()], ..Descriptor::blank(context, kind)? });
        let mut parts = (0..most).map(blank).collect::<Result<Vec<_>>>()?;
        // SAFETY: the list is of live descriptors.
        let count = unsafe { self.get(context, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &mut raw_handles(&parts)) }?;
        parts.truncate(count);
        Ok(parts)
    }

    /// What the library says of the arithmetic of this configuration's engine.
    fn notes(&self, context: &Context) -> Result<Vec<cudnnBackendNumericalNote_t>> {
        let engines = self.get_parts(context, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)?;
        let mut notes = [0; MAX_NOTES];
        // SAFETY: the list has the notes' type.
        let get = |engine: &Descriptor| unsafe {
            engine.get(context, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, &mut notes)
        };
        let count = engines.first().map_or(Ok(0), get)?;
        Ok(notes[..count].to_vec())
    }
}

fn raw_handles(descriptors: &[Descriptor]) -> Vec<cudnnBackendDescriptor_t> {
    descriptors.iter().map(|descriptor| descriptor.own.raw).collect()
}

/// Operations, with the engine that runs them.
pub struct Execution {
    /// Dropping it waits for the card, as the plan may own its kernels.
    plan: Descriptor,
    handle: Arc<Handle>,
    pub workspace_bytes: usize,
}

impl Execution {
    /// By the first engine that the heuristics offer whose notes `suit`, and whose workspace is within the limit.
    /// Nothing is timed, so the choice is always the same.
    pub fn new(
        context: &'static Context,
        operations: &[Descriptor],
        workspace_limit: usize,
        suit: impl Fn(&[cudnnBackendNumericalNote_t]) -> bool,
    ) -> Result<Option<Execution>> {
        let handle = handle(context)?;
        let chosen = context.enter(|| {
            let locked = handle.lock();
            // SAFETY: the handle is live and ours for now. Its last stream may be gone.
            check(context, "cudnnSetStream", unsafe { cudnnSetStream(locked.raw, null_mut()) })?;
            Chooser { context, handle: locked.raw }.choose(operations, workspace_limit, suit)
        });
        let Some((mut plan, workspace_bytes)) = unless_unsupported(chosen)?.flatten() else { return Ok(None) };
        Arc::get_mut(&mut plan.own).expect("the plan is new").outlive_kernels(context);
        Ok(Some(Execution { plan, handle, workspace_bytes }))
    }

    /// The arrays are in the order of their tensors' numbers, which count from zero.
    ///
    /// # Safety
    /// The tensors must describe the arrays, whose use the caller has ordered, as it has that of the workspace.
    pub unsafe fn run(&self, queue: &Queue, arrays: &[usize], workspace: usize) -> Result<()> {
        let (context, numbers) = (queue.context, Vec::from_iter(0..arrays.len() as i64));
        context.enter(|| {
            let attributes = [
                (CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, Value::Integers(&numbers)),
                (CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, Value::Addresses(arrays)),
                (CUDNN_ATTR_VARIANT_PACK_WORKSPACE, Value::Addresses(&[workspace])),
            ];
            let pack = Descriptor::new(context, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &attributes)?;
            let handle = self.handle.lock();
            // SAFETY: the caller's.
            unsafe {
                check(context, "cudnnSetStream", cudnnSetStream(handle.raw, queue.raw()))?;
                let status = queue.in_turn(|| cudnnBackendExecute(handle.raw, self.plan.own.raw, pack.own.raw));
                check(context, "cudnnBackendExecute", status)
            }
        })
    }
}

fn handle(context: &'static Context) -> Result<Arc<Handle>> {
    static HANDLES: Plans<usize, Handle> = Plans::new(2);
    let failed = |status| library_error(&LIBRARY, "cudnnCreate", status);
    // SAFETY: the two functions belong together.
    let create = || unsafe { Owned::new(Some(context), cudnnCreate, cudnnDestroy) }.map(Mutex::new).map_err(failed);
    HANDLES.get(&context.ordinal, 0, || context.new_handle(&LIBRARY, create))
}

fn unless_unsupported<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if is_unsupported(&error) { Ok(None) } else { Err(error) })
}

/// Has the handle locked.
struct Chooser<'a> {
    context: &'a Context,
    handle: cudnnHandle_t,
}

impl Chooser<'_> {
    /// With the handle as its attribute `of_handle`.
    fn describe(
        &self,
        kind: cudnnBackendDescriptorType_t,
        of_handle: Name,
        other: (Name, Value),
    ) -> Result<Descriptor> {
        let descriptor = Descriptor::blank(self.context, kind)?;
        // SAFETY: the list is of live handles.
        let status = unsafe { descriptor.set_list(of_handle, CUDNN_TYPE_HANDLE, &[self.handle]) };
        check(self.context, "cudnnBackendSetAttribute", status)?;
        descriptor.finish(self.context, &[other])
    }

    /// The configurations of engines, best first.
    fn offers(&self, graph: &Descriptor, mode: cudnnBackendHeurMode_t) -> Result<Vec<Descriptor>> {
        let attributes = [
            (CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, Value::Part(graph)),
            (CUDNN_ATTR_ENGINEHEUR_MODE, Value::Constant(CUDNN_TYPE_HEUR_MODE, mode)),
        ];
        let heuristics = Descriptor::new(self.context, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, &attributes)?;
        heuristics.get_parts(
            self.context,
            CUDNN_ATTR_ENGINEHEUR_RESULTS,
            CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
            MAX_ENGINES,
        )
    }

    /// With its workspace's bytes.
    fn plan(&self, offer: &Descriptor) -> Result<(Descriptor, usize)> {
        let (of_offer, mut bytes) = ((CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, Value::Part(offer)), [0i64]);
        let plan =
            self.describe(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, of_offer)?;
        // SAFETY: the list has that type.
        unsafe { plan.get(self.context, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &mut bytes) }?;
        Ok((plan, bytes[0] as usize))
    }

    fn choose(
        &self,
        operations: &[Descriptor],
        workspace_limit: usize,
        suit: impl Fn(&[cudnnBackendNumericalNote_t]) -> bool,
    ) -> Result<Option<(Descriptor, usize)>> {
        let of_operations = (CUDNN_ATTR_OPERATIONGRAPH_OPS, Value::Parts(operations));
        let graph =
            self.describe(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, of_operations)?;
        for mode in [CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK] {
            for offer in unless_unsupported(self.offers(&graph, mode))?.into_iter().flatten() {
                if !suit(&offer.notes(self.context)?) {
                    continue;
                }
                // An engine may still refuse, or fail to compile its kernel.
                match self.plan(&offer) {
                    Ok((plan, bytes)) if bytes <= workspace_limit => return Ok(Some((plan, bytes))),
                    _ => self.context.check_health()?,
                }
            }
        }
        Ok(None)
    }
}
