//! Communicators, and what their ranks do together.

use std::ffi::{CStr, c_char};
use std::time::Duration;

use cuarray::Result;
use cuarray::nccl::{Communicator, UniqueId};

use crate::array::{alias, cuarray_array, new_array};
use crate::device::{cuarray_device, number, open};
use crate::operations::{cuarray_reduction, reduction_of};
use crate::status::*;

/// One rank of a group of GPUs. Every rank makes the same calls in the same order, each on its array's stream. If a
/// rank dies or is later than the timeout, pending results and later calls give `CUARRAY_ERROR_COMMUNICATION`.
pub struct cuarray_comm(Communicator);

/// What the ranks of a communicator find each other by. One of them makes it, and passes it to the rest.
#[repr(C)]
pub struct cuarray_unique_id {
    pub bytes: [u8; 272],
}

/// A rank's place.
#[repr(C)]
pub struct cuarray_comm_info {
    pub rank: usize,
    pub size: usize,
    pub device: cuarray_device,
}

fn timeout(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| bad_argument(format!("{seconds} s is no timeout")))
}

unsafe fn ranks<'a>(comm: *mut cuarray_comm) -> Result<&'a mut Communicator> {
    Ok(&mut borrow_mut(comm, "comm")?.0)
}

/// Starts listening for the ranks at one of this machine's IP addresses, such as "10.0.0.1".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_unique_id_new(address: *const c_char, out: *mut cuarray_unique_id) -> cuarray_status {
    output(out, || {
        let text = borrow(address, "address").map(|_| CStr::from_ptr(address).to_string_lossy())?;
        let address = text.parse().map_err(|_| bad_argument(format!("{text:?} is no IP address")))?;
        Ok(cuarray_unique_id { bytes: UniqueId::new(address)?.to_bytes() })
    })
}

/// Joins as one of `size` ranks. Joining, and each operation, may wait `seconds` for the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_comm_new(
    device: cuarray_device,
    id: *const cuarray_unique_id,
    rank: usize,
    size: usize,
    seconds: f64,
    out: *mut *mut cuarray_comm,
) -> cuarray_status {
    handle(out, || {
        let id = UniqueId::from_bytes(borrow(id, "id")?.bytes);
        Communicator::new(open(device)?, &id, rank, size, timeout(seconds)?).map(cuarray_comm)
    })
}

/// Joins the job that torchrun, mpirun or srun started, on the GPU of this process's local rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_comm_from_env(seconds: f64, out: *mut *mut cuarray_comm) -> cuarray_status {
    handle(out, || Communicator::from_env(timeout(seconds)?).map(cuarray_comm))
}

/// Writes a handle for each of this process's `count` GPUs. Each rank needs a thread of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_comm_for_all_gpus(
    seconds: f64,
    out: *mut *mut cuarray_comm,
    count: usize,
) -> cuarray_status {
    guard(|| {
        let gpus = cuarray::Device::gpu_count();
        if out.is_null() || count != gpus {
            return Err(bad_argument(format!("`out` must have a place for each of {gpus} GPUs")));
        }
        for (place, rank) in Communicator::for_all_gpus(timeout(seconds)?)?.into_iter().enumerate() {
            out.add(place).write(Box::into_raw(Box::new(cuarray_comm(rank))));
        }
        Ok(())
    })
}

/// This rank's number, the number of ranks, and its GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_comm_describe(
    comm: *const cuarray_comm,
    out: *mut cuarray_comm_info,
) -> cuarray_status {
    output(out, || {
        let cuarray_comm(ranks) = borrow(comm, "comm")?;
        Ok(cuarray_comm_info { rank: ranks.rank(), size: ranks.size(), device: number(ranks.device()) })
    })
}

/// Waits for the communicator's operations, and leaves it. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_comm_free(comm: *mut cuarray_comm) {
    free(comm)
}

/// Replaces each rank's array with the sum, product, minimum, maximum or mean of all; or for `bool`, any or all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_all_reduce(
    comm: *mut cuarray_comm,
    array: *mut cuarray_array,
    reduction: cuarray_reduction,
) -> cuarray_status {
    guard(|| ranks(comm)?.all_reduce(&mut alias(array)?, reduction_of(reduction)?))
}

/// `cuarray_all_reduce`, but only `root`'s array changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_reduce_to_rank(
    comm: *mut cuarray_comm,
    array: *mut cuarray_array,
    reduction: cuarray_reduction,
    root: usize,
) -> cuarray_status {
    guard(|| ranks(comm)?.reduce(&mut alias(array)?, reduction_of(reduction)?, root))
}

/// This rank's part of what `cuarray_all_reduce` would give, cut into equal parts along the first axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_reduce_scatter(
    comm: *mut cuarray_comm,
    array: *const cuarray_array,
    reduction: cuarray_reduction,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || ranks(comm)?.reduce_scatter(&alias(array)?, reduction_of(reduction)?))
}

/// Gives each rank's array the values of `root`'s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_broadcast_from_rank(
    comm: *mut cuarray_comm,
    array: *mut cuarray_array,
    root: usize,
) -> cuarray_status {
    guard(|| ranks(comm)?.broadcast(&mut alias(array)?, root))
}

/// All ranks' arrays, stacked along a new first axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_all_gather(
    comm: *mut cuarray_comm,
    array: *const cuarray_array,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || ranks(comm)?.all_gather(&alias(array)?))
}

/// Sends an array to another rank's `cuarray_receive`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_send(
    comm: *mut cuarray_comm,
    array: *const cuarray_array,
    to: usize,
) -> cuarray_status {
    guard(|| ranks(comm)?.send(&alias(array)?, to))
}

/// Receives an array of this shape and type from another rank's `cuarray_send`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_receive(
    comm: *mut cuarray_comm,
    array: *mut cuarray_array,
    from: usize,
) -> cuarray_status {
    guard(|| ranks(comm)?.receive(&mut alias(array)?, from))
}

/// Sends and receives at once, as around a ring. The other ranks call this too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_exchange(
    comm: *mut cuarray_comm,
    sent: *const cuarray_array,
    to: usize,
    received: *mut cuarray_array,
    from: usize,
) -> cuarray_status {
    guard(|| ranks(comm)?.exchange(&alias(sent)?, to, &mut alias(received)?, from))
}
