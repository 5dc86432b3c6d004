//! Views: other layouts over the same buffer. Nothing here touches the device.

use std::marker::PhantomData;

use super::{Array, Dyn, Held, R1, R2, Rank, Shape, Storage, StorageMut, View, ViewMut};
use crate::base::error::ensure;
use crate::base::layout::broadcast_pair;
use crate::{ComplexFloat, Layout, Result, Slice, Slices, Stream};

impl<T, R, S: Storage> Array<T, R, S> {
    /// A shared view of the whole array.
    pub fn view(&self) -> Array<T, R, View<'_>> {
        Self::rebuilt(self.dtype, View::of(&self.storage), self.layout)
    }

    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> Array<T, R, ViewMut<'_>>
    where
        S: StorageMut,
    {
        Self::rebuilt(self.dtype, ViewMut { buffer: self.storage.buffer(), stream: self.storage.stream() }, self.layout)
    }

    pub(super) fn shared(&self) -> Array<T, R, S::Shared<'_>> {
        Self::rebuilt(self.dtype, self.storage.share(), self.layout)
    }

    /// The layout must reach only elements that this one does, and repeat none if the storage is mutable.
    pub(super) fn with_layout<Q>(self, layout: Layout) -> Array<T, Q, S> {
        Self::rebuilt(self.dtype, self.storage, layout)
    }

    /// The real (0) or imaginary (1) parts.
    fn into_part<U>(self, part: usize) -> Result<Array<U, R, S>> {
        ensure!(self.dtype.is_complex(), DType, "an array of {} has no real and imaginary parts", self.dtype);
        Ok(Self::rebuilt::<R, S>(self.dtype.real(), self.storage, self.layout.part(part)?).retag())
    }
}

/// Each view comes in three forms: shared, mutable, and one that consumes an array or a view of any kind.
macro_rules! views {
    ($(
        $(#[$doc:meta])*
        $name:ident, $name_mut:ident, $into:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),*) -> $rank:ty
            = |$this:ident| $body:expr;
    )*) => {$(
        $(#[$doc])*
        pub fn $name<$($($generics)*)?>(&self, $($argument: $type),*) -> Result<Array<T, $rank, S::Shared<'_>>> {
            self.shared().$into($($argument),*)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), for writing.")]
        pub fn $name_mut<$($($generics)*)?>(&mut self, $($argument: $type),*) -> Result<Array<T, $rank, ViewMut<'_>>>
        where
            S: StorageMut,
        {
            self.view_mut().$into($($argument),*)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), keeping the ownership or the borrow.")]
        pub fn $into<$($($generics)*)?>(self, $($argument: $type),*) -> Result<Array<T, $rank, S>> {
            let $this = &self;
            $body.map(|layout| self.with_layout(layout))
        }
    )*};
}

impl<T, R: Rank, S: Storage> Array<T, R, S> {
    views! {
        /// Narrows the leading axes: `m.slice((.., 1..3))`. [`step`](crate::step) adds a step to a range.
        slice, slice_mut, into_slice(ranges: impl Slices) -> R = |this| this.layout.slice(ranges);
        /// Narrows one axis.
        slice_axis, slice_axis_mut, into_slice_axis(axis: usize, range: impl Into<Slice>) -> R
            = |this| this.layout.slice_axis(axis, range);
        /// Picks one index along an axis, and drops the axis.
        index, index_mut, into_index(axis: usize, index: usize) -> R::Lower = |this| this.layout.index(axis, index);
        /// Replaces the last two axes with their diagonal, `above` places above the main one (below it if negative).
        diagonal, diagonal_mut, into_diagonal(above: isize) -> R::Lower = |this| this.layout.diagonal(above);
        /// Exchanges two axes.
        swap_axes, swap_axes_mut, into_swap_axes(a: usize, b: usize) -> R = |this| this.layout.swap_axes(a, b);
        /// Makes axis `order[i]` the new axis `i`.
        permute, permute_mut, into_permute(order: impl AsRef<[usize]>) -> R = |this| this.layout.permute(order);
        /// Reverses one axis.
        flip, flip_mut, into_flip(axis: usize) -> R = |this| this.layout.flip(axis);
        /// The same elements in row-major order under another shape; an error where that would need a copy.
        reshape, reshape_mut, into_reshape[Sh: Shape](shape: Sh) -> Sh::Rank = |this| this.layout.reshape(shape.lengths());
        /// Inserts an axis of length one before `axis`, which may be the rank.
        insert_axis, insert_axis_mut, into_insert_axis(axis: usize) -> R::Higher = |this| this.layout.insert_axis(axis);
        /// Removes an axis of length one.
        remove_axis, remove_axis_mut, into_remove_axis(axis: usize) -> R::Lower = |this| this.layout.remove_axis(axis);
        /// Lays any layout that fits over the elements of a contiguous array. One that repeats elements is read-only.
        view_as, view_as_mut, into_view_as(layout: &Layout) -> Dyn = |this| this.place(layout);
    }

    fn place(&self, layout: &Layout) -> Result<Layout> {
        let len = self.len();
        ensure!(self.is_contiguous(), Shape, "view_as: {:?} is not contiguous", self.layout);
        ensure!(layout.required_len() <= len, Shape, "view_as: {layout:?} does not fit in {len} elements");
        self.layout.overlaid(layout)
    }

    /// The transpose: all axes in reverse order.
    pub fn t(&self) -> Array<T, R, S::Shared<'_>> {
        self.shared().into_t()
    }

    /// [`t`](Self::t), for writing.
    pub fn t_mut(&mut self) -> Array<T, R, ViewMut<'_>>
    where
        S: StorageMut,
    {
        self.view_mut().into_t()
    }

    /// [`t`](Self::t), keeping the ownership or the borrow.
    pub fn into_t(self) -> Self {
        let layout = self.layout.t();
        self.with_layout(layout)
    }

    /// Repeats the elements along new leading axes and axes of length one.
    pub fn broadcast<Sh: Shape>(&self, shape: Sh) -> Result<Array<T, Sh::Rank, S::Shared<'_>>> {
        Ok(self.shared().with_layout(self.layout.broadcast(shape.lengths())?))
    }

    /// Broadcasts two arrays against each other, leaving the last `spared` axes of each as they are.
    #[allow(clippy::type_complexity, reason = "it is a pair of views")]
    pub fn broadcast_with<'a, 'b, U, Q, Other: Storage>(
        &'a self,
        other: &'b Array<U, Q, Other>,
        spared: usize,
    ) -> Result<(Array<T, Dyn, S::Shared<'a>>, Array<U, Dyn, Other::Shared<'b>>)> {
        let [a, b] = broadcast_pair("broadcast_with", [&self.layout, &other.layout], spared)?;
        Ok((self.shared().with_layout(a), other.shared().with_layout(b)))
    }

    /// The same elements in row-major order under another shape: a view if possible, or else a copy.
    pub fn to_shape<Sh: Shape>(&self, shape: Sh) -> Result<Array<T, Sh::Rank, Held<'_>>> {
        Layout::row_major(self.shape())?.reshape(shape.lengths())?;
        let source =
            if self.layout.reshape(shape.lengths()).is_ok() { self.raw() } else { self.to_contiguous()?.raw() };
        let storage = Held { buffer: source.buffer, stream: self.stream().clone(), borrow: PhantomData };
        Ok(Self::rebuilt(self.dtype, storage, source.layout.reshape(shape.lengths())?))
    }
}

impl<T, S: Storage> Array<T, R2, S> {
    views! {
        /// One row.
        row, row_mut, into_row(index: usize) -> R1 = |this| this.layout.index(0, index);
        /// One column.
        col, col_mut, into_col(index: usize) -> R1 = |this| this.layout.index(1, index);
    }
}

macro_rules! parts {
    ($([$($generics:tt)*] $complex:ty => $real:ty;)*) => {$(
        impl<$($generics)* R, S: Storage> Array<$complex, R, S> {
            parts!(@one re, re_mut, 0, $real, "real");
            parts!(@one im, im_mut, 1, $real, "imaginary");
        }
    )*};
    (@one $name:ident, $name_mut:ident, $part:literal, $real:ty, $which:literal) => {
        #[doc = concat!("The ", $which, " parts of a complex array.")]
        pub fn $name(&self) -> Result<Array<$real, R, S::Shared<'_>>> {
            self.shared().into_part($part)
        }

        #[doc = concat!("The ", $which, " parts of a complex array, for writing.")]
        pub fn $name_mut(&mut self) -> Result<Array<$real, R, ViewMut<'_>>>
        where
            S: StorageMut,
        {
            self.view_mut().into_part($part)
        }
    };
}

parts! {
    [T: ComplexFloat,] T => T::Real;
    [] super::Untyped => super::Untyped;
}

impl<T, R> Array<T, R> {
    /// A view whose work runs on another stream of the same device.
    pub fn on<'a>(&'a self, stream: &'a Stream) -> Array<T, R, View<'a>> {
        self.view().on(stream)
    }
}

impl<'a, T, R, Outlives> Array<T, R, View<'a, Outlives>> {
    /// The same view, with its work running on another stream of the same device.
    pub fn on(mut self, stream: &'a Stream) -> Self {
        self.storage.stream = stream;
        self
    }
}

impl<'a, T, R> Array<T, R, ViewMut<'a>> {
    /// The same view, with its work running on another stream of the same device.
    pub fn on(mut self, stream: &'a Stream) -> Self {
        self.storage.stream = stream;
        self
    }
}
