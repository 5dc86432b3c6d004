//! Host memory that a GPU copies to and from while the program goes on.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::base::error::ensure;
use crate::primitives::{check_device, check_writable, transfer};
use crate::runtime::{HostLoan, RawArray, capture};
use crate::{Array, Completion, Device, Element, Error, Event, Rank, Result, Storage, StorageMut};

/// Page-locked host memory for one device. Copies to and from it return at once and overlap other work.
///
/// The host reaches the elements through a guard, which first waits for the copies that it conflicts with.
/// So the buffer can be overwritten or dropped at any time, and a guard can be forgotten.
///
/// ```
/// use cuarray::prelude::*;
///
/// let device = Device::best();
/// let mut host = PinnedBuffer::from_slice(device, &[1.0f32, 2.0])?;
/// let mut x = CuVector::zeros(&device.stream(), 2)?;
/// x.upload_from(&host)?;
/// host.write()?.fill(0.0); // waits until the upload has read the old values
/// (&x * 10.0).eval()?.download_into(&mut host)?;
/// assert_eq!(*host.read()?, [10.0, 20.0]);
/// # Ok::<(), cuarray::Error>(())
/// ```
///
/// No copy can start while a guard that it conflicts with lives:
///
/// ```compile_fail,E0502
/// # use cuarray::prelude::*;
/// # let mut host = PinnedBuffer::<f32>::zeros(Device::cpu(), 2).unwrap();
/// # let mut x = CuVector::<f32>::zeros(&Device::cpu().stream(), 2).unwrap();
/// let mut values = host.write().unwrap();
/// x.upload_from(&host).unwrap();
/// values[0] = 1.0;
/// ```
///
/// ```compile_fail,E0502
/// # use cuarray::prelude::*;
/// # let mut host = PinnedBuffer::<f32>::zeros(Device::cpu(), 2).unwrap();
/// # let x = CuVector::<f32>::zeros(&Device::cpu().stream(), 2).unwrap();
/// let values = host.read().unwrap();
/// x.download_into(&mut host).unwrap();
/// println!("{}", values[0]);
/// ```
pub struct PinnedBuffer<T> {
    array: RawArray,
    element: PhantomData<T>,
}

/// The elements of a [`PinnedBuffer`], as a slice `S`. A replay that conflicts with it is an error while it lives.
pub struct PinnedGuard<'a, S: Deref> {
    /// No reference, which would promise that nothing writes until the end of a call that drops the guard.
    values: NonNull<S::Target>,
    borrow: PhantomData<S>,
    _loan: HostLoan<'a>,
}

// SAFETY: the guard stands for an `S`.
unsafe impl<S: Deref + Send> Send for PinnedGuard<'_, S> {}
// SAFETY: as above.
unsafe impl<S: Deref + Sync> Sync for PinnedGuard<'_, S> {}

impl<S: Deref> Deref for PinnedGuard<'_, S> {
    type Target = S::Target;

    fn deref(&self) -> &S::Target {
        // SAFETY: the pointer came from an `S`, and the loan keeps it valid.
        unsafe { self.values.as_ref() }
    }
}

impl<S: DerefMut> DerefMut for PinnedGuard<'_, S> {
    fn deref_mut(&mut self) -> &mut S::Target {
        // SAFETY: as above.
        unsafe { self.values.as_mut() }
    }
}

impl<T: Element> PinnedBuffer<T> {
    /// A buffer of zeros.
    pub fn zeros(device: Device, len: usize) -> Result<Self> {
        let array = RawArray::pinned(device, &[len], T::DTYPE)?;
        let loan = array.buffer.lend_to_host(true)?;
        // SAFETY: the buffer is idle host memory, and nothing else has it yet.
        unsafe { (array.address() as *mut T).write_bytes(0, len) };
        drop(loan);
        Ok(PinnedBuffer { array, element: PhantomData })
    }

    /// A buffer of these elements.
    pub fn from_slice(device: Device, values: &[T]) -> Result<Self> {
        let array = RawArray::pinned_copy(device, &[values.len()], T::DTYPE, crate::base::element::as_bytes(values))?;
        Ok(PinnedBuffer { array, element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.array.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the downloads into the buffer, and gives its elements.
    pub fn read(&self) -> Result<PinnedGuard<'_, &[T]>> {
        capture::forbid("reading a pinned buffer")?;
        let _loan = self.array.buffer.lend_to_host(false)?;
        // SAFETY: the elements are valid, earlier writes have ended, and the borrow and the loan keep later ones away.
        let values = unsafe { std::slice::from_raw_parts(self.array.address() as *const T, self.len()) };
        Ok(PinnedGuard { values: values.into(), borrow: PhantomData, _loan })
    }

    /// Waits for all copies to and from the buffer, and gives its elements for writing.
    pub fn write(&mut self) -> Result<PinnedGuard<'_, &mut [T]>> {
        capture::forbid("writing a pinned buffer")?;
        let _loan = self.array.buffer.lend_to_host(true)?;
        // SAFETY: as in `read`, for reads as well as writes.
        let values = unsafe { std::slice::from_raw_parts_mut(self.array.address() as *mut T, self.len()) };
        Ok(PinnedGuard { values: values.into(), borrow: PhantomData, _loan })
    }

    /// As [`Array::take_error`]. A buffer that spoilt values were downloaded into gives no guard until then, or
    /// until the next download.
    pub fn take_error(&mut self) -> Result<Option<Error>> {
        self.array.take_error()
    }

    /// The buffer in an array's shape.
    fn shaped_as<R, S: Storage>(&self, what: &str, array: &Array<T, R, S>) -> Result<RawArray> {
        let (shape, len) = (array.shape(), self.len());
        ensure!(len == array.len(), Shape, "{what}: shape {shape:?} does not have the buffer's {len} elements");
        [&self.array, &array.raw()].into_iter().try_for_each(|side| check_device(what, side, array.stream()))?;
        Ok(self.array.viewed(self.array.layout.reshape(shape)?))
    }
}

impl<T: Element, R: Rank, S: Storage> Array<T, R, S> {
    /// Starts copying a buffer's elements, in row-major order, into this array.
    pub fn upload_from(&mut self, buffer: &PinnedBuffer<T>) -> Result<()>
    where
        S: StorageMut,
    {
        check_writable("upload_from", &self.raw(), self.stream())?;
        transfer::transfer(self.stream(), &self.raw(), &buffer.shaped_as("upload_from", self)?)
    }

    /// Starts copying the elements, in row-major order, into a buffer.
    pub fn download_into(&self, buffer: &mut PinnedBuffer<T>) -> Result<()> {
        transfer::transfer(self.stream(), &buffer.shaped_as("download_into", self)?, &self.raw())
    }

    /// Starts copying the elements, as they are at this point of the stream, to the host.
    pub fn download(&self) -> Result<Download<T>> {
        capture::forbid("reading a value")?;
        // Not yet valid values, but a `Download` shows none before the copy has succeeded.
        let mut buffer =
            PinnedBuffer { array: RawArray::pinned(self.device(), &[self.len()], T::DTYPE)?, element: PhantomData };
        self.download_into(&mut buffer)?;
        Ok(Download { buffer, done: self.stream().record()? })
    }
}

/// An array's elements on their way to the host. Await it, or [`wait`](Self::wait); dropping it abandons them.
#[must_use = "the values are lost unless the download is awaited"]
pub struct Download<T> {
    buffer: PinnedBuffer<T>,
    done: Event,
}

impl<T: Element> Download<T> {
    /// Whether the elements have arrived.
    pub fn is_complete(&self) -> Result<bool> {
        self.done.is_complete()
    }

    /// Waits for the elements, which are in row-major order.
    pub fn wait(self) -> Result<Vec<T>> {
        Ok(self.buffer.read()?.to_vec())
    }
}

impl<T: Element> IntoFuture for Download<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Completion<Vec<T>>;

    fn into_future(self) -> Self::IntoFuture {
        Completion::after(Ok(self.done.clone().without_checks()), move || self.wait())
    }
}
