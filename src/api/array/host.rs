//! Copies: to and from ordinary host memory, and to new arrays.

use super::{Array, R0, Rank, Storage, StorageMut};
use crate::base::element::as_bytes;
use crate::base::error::ensure;
use crate::base::layout::Positions;
use crate::expression::Term;
use crate::expression::cache::{self, Call};
use crate::primitives::transfer::{self, as_uninit_bytes};
use crate::primitives::{Runner, check_device, check_writable};
use crate::runtime::{Buffer, RawArray};
use crate::{Device, Element, Error, Layout, Result, Stream};

impl<T, R: Rank, S: Storage> Array<T, R, S> {
    /// The elements' bytes in row-major order. Waits for the array's values.
    #[doc(alias = "tobytes")]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        transfer::to_vec(self.stream(), &self.raw())
    }

    /// Reads the elements' bytes in row-major order. Waits for the array's values.
    pub fn read_bytes_into(&self, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: a download writes only initialised bytes.
        transfer::download(self.stream(), unsafe { as_uninit_bytes(bytes) }, &self.raw())
    }

    /// A new array of the same values, in row-major order. An error if there is no memory.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1, 2], [3, 4]])?;
    /// assert_eq!(m.t().to_contiguous()?.strides(), [2, 1]);
    /// assert_eq!(m.t().deep_clone()?.strides(), [1, 2]);
    /// assert_eq!(m.to_device(&Device::cpu().stream())?.device(), Device::cpu());
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("ascontiguousarray", "contiguous", "copy"))]
    pub fn to_contiguous(&self) -> Result<Array<T, R>> {
        self.to_device(self.stream())
    }

    /// [`to_contiguous`](Self::to_contiguous), but the axes lie in memory in the same order.
    #[doc(alias = "copy")]
    pub fn deep_clone(&self) -> Result<Array<T, R>> {
        check_device("deep_clone", &self.raw(), self.stream())?;
        let copy = cache::make(self.stream(), Call::CopyInOrder, &[&Term::of(self)], |runner, terms| {
            runner.copied_in_order(&terms[0].to_array("deep_clone", runner)?, &self.layout)
        })?;
        Ok(Array::from_raw(copy, self.stream()))
    }

    /// [`to_contiguous`](Self::to_contiguous) on `stream`, which may be any device's.
    #[doc(alias = "asnumpy")]
    pub fn to_device(&self, stream: &Stream) -> Result<Array<T, R>> {
        let copy = match self.raw() {
            // As an expression, whose plan is cached.
            own if own.buffer.device == stream.device() => Term::array(&own).evaluate("to_device", stream),
            other => transfer::copy_to_device(stream, self.stream(), &other),
        };
        Ok(Array::from_raw(copy?, stream))
    }
}

impl<T, R: Rank, S: StorageMut> Array<T, R, S> {
    /// Writes the elements from their bytes in row-major order.
    pub fn write_bytes_from(&mut self, bytes: &[u8]) -> Result<()> {
        transfer::upload(self.stream(), &self.raw(), bytes)
    }

    /// Waits for the array's values, and takes the error that the device found in them, if there is one.
    ///
    /// Such an error, a bad index or a singular matrix, spoils the elements that the work was to write. Every read
    /// of them, or of what is computed from them, fails until they are overwritten or the error is taken. After that
    /// they count as they are: `take` has left zeros for bad indices, `put` the old values, and a solver nothing of use.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let mut cache = CuMatrix::<f32>::ones(&stream, [3, 2])?;
    /// cache.row_mut(0)?.put(0, CuVector::from_slice(&stream, &[7])?, 0.0)?;
    /// assert!(cache.to_vec().is_err() && cache.row(2)?.to_vec().is_ok());
    /// assert_eq!(cache.take_error()?.unwrap().to_string(), "put: axis 0 of shape [2] has no index 7");
    /// assert_eq!(cache.to_vec()?, [1.0; 6]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn take_error(&mut self) -> Result<Option<Error>> {
        self.raw().take_error()
    }
}

impl<T: Element, R: Rank, S: Storage> Array<T, R, S> {
    /// The elements in row-major order. Waits for the array's values.
    ///
    /// # Errors
    /// The device has found an error that [spoils](Self::take_error) an element, or a graph is being captured. The same
    /// goes for every read.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let mut m = CuMatrix::from_nested(&Device::best().stream(), &[[1i64, 2], [3, 4]])?;
    /// m.set([0, -1], 9)?;
    /// assert_eq!((m.t().to_vec()?, m.get([-1, 0])?), (vec![1, 3, 9, 4], 3));
    /// assert_eq!(m.sum()?.item()?, 17);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "tolist")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        transfer::to_vec(self.stream(), &self.raw())
    }

    /// Reads the elements in row-major order into a slice of the same length. Waits for the array's values.
    pub fn read_into(&self, values: &mut [T]) -> Result<()> {
        // SAFETY: a download writes only valid values.
        transfer::download(self.stream(), unsafe { as_uninit_bytes(values) }, &self.raw())
    }

    /// Reads the elements into the places that `layout`, of the same shape, names in `values`.
    pub fn read_into_strided(&self, values: &mut [T], layout: &Layout) -> Result<()> {
        // SAFETY: the slice is borrowed exclusively until the copy, which the CPU makes at once, is done.
        let host = unsafe { self.host_array("read_into_strided", values.as_mut_ptr(), values.len(), layout) }?;
        check_writable("read_into_strided", &host, &Device::cpu().stream())?;
        let copy = self.to_device(&Device::cpu().stream())?;
        // Reports what the device found, if anything.
        copy.raw().buffer.lend_to_host(false)?;
        copy.stream().copy(&host, &copy.raw())
    }

    /// One element, by an index for each axis. Waits for the array's values. An error if an index is outside its axis.
    pub fn get<Kind>(&self, indices: impl Positions<Kind>) -> Result<T> {
        self.view().with_layout::<R0>(self.layout.element_at(&indices.offsets())?).item()
    }

    /// # Safety
    /// The memory must stay valid, and unaliased if it is written, while the result lives.
    unsafe fn host_array(&self, what: &str, start: *const T, len: usize, layout: &Layout) -> Result<RawArray> {
        crate::runtime::capture::forbid(what)?;
        ensure!(layout.shape() == self.shape(), Shape, "{what}: {layout:?} is not of shape {:?}", self.shape());
        ensure!(layout.required_len() <= len, Shape, "{what}: {layout:?} does not fit in {len} elements");
        // SAFETY: the caller's.
        let buffer = unsafe { Buffer::foreign(Device::cpu(), (start as usize, len * size_of::<T>()), false, None) };
        Ok(RawArray { buffer, layout: *layout, dtype: T::DTYPE })
    }
}

impl<T: Element, R: Rank, S: StorageMut> Array<T, R, S> {
    /// Writes the elements from a slice of the same length, in row-major order.
    pub fn write_from(&mut self, values: &[T]) -> Result<()> {
        self.write_bytes_from(as_bytes(values))
    }

    /// Writes the elements from the places that `layout`, of the same shape, names in `values`.
    pub fn write_from_strided(&mut self, values: &[T], layout: &Layout) -> Result<()> {
        // SAFETY: the slice is only read, by a copy that the CPU makes at once.
        let host = unsafe { self.host_array("write_from_strided", values.as_ptr(), values.len(), layout) }?;
        self.assign(Array::<T, R>::from_raw(host, &Device::cpu().stream()).to_device(self.stream())?)
    }

    /// Writes one element. An error if an index is outside its axis, or the array is read-only.
    pub fn set<Kind>(&mut self, indices: impl Positions<Kind>, value: T) -> Result<()> {
        let layout = self.layout.element_at(&indices.offsets())?;
        check_writable("set", &self.raw(), self.stream())?;
        self.view_mut().with_layout::<R0>(layout).fill(value)
    }
}

impl<T: Element, S: Storage> Array<T, R0, S> {
    /// The value. Waits for it. [`RankChecked`](super::RankChecked) has this for tensors.
    pub fn item(&self) -> Result<T> {
        let mut value = [T::default()];
        self.read_into(&mut value).map(|()| value[0])
    }
}
