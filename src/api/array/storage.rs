//! Whether an array owns its buffer or borrows it.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Array;
use crate::Stream;
use crate::runtime::Buffer;

/// The storage of an array that owns its elements.
pub struct Owned {
    pub(super) buffer: Arc<Buffer>,
    pub(super) stream: Stream,
}

/// The storage of a shared view, which is `Copy`. `Outlives` only serves [`Current`].
pub struct View<'a, Outlives = ()> {
    pub(super) buffer: &'a Arc<Buffer>,
    pub(super) stream: &'a Stream,
    pub(super) outlives: PhantomData<&'a Outlives>,
}

/// The storage of a mutable view. No other view reaches its elements while it lives:
///
/// ```compile_fail,E0502
/// # use cuarray::prelude::*;
/// # let mut v = CuVector::<f32>::zeros(&Device::cpu().stream(), 4).unwrap();
/// let mut front = v.slice_mut(..2).unwrap();
/// front.assign(v.slice(1..3).unwrap()).unwrap();
/// ```
///
/// It cannot be copied:
///
/// ```compile_fail,E0382
/// # use cuarray::prelude::*;
/// # let mut v = CuVector::<f32>::zeros(&Device::cpu().stream(), 4).unwrap();
/// let mut first = v.view_mut();
/// let mut second = first;
/// first.swap_with(&mut second).unwrap();
/// ```
///
/// No view outlives its array:
///
/// ```compile_fail,E0505
/// # use cuarray::prelude::*;
/// # let v = CuVector::<f32>::zeros(&Device::cpu().stream(), 4).unwrap();
/// let view = v.view();
/// drop(v);
/// view.to_vec().unwrap();
/// ```
///
/// And a shared view cannot be written:
///
/// ```compile_fail,E0599
/// # use cuarray::prelude::*;
/// # let v = CuVector::<f32>::zeros(&Device::cpu().stream(), 4).unwrap();
/// v.broadcast([2, 4]).unwrap().fill(1.0).unwrap();
/// ```
pub struct ViewMut<'a> {
    pub(super) buffer: &'a Arc<Buffer>,
    pub(super) stream: &'a Stream,
}

/// The storage of a read-only array that is either a view or a copy.
pub struct Held<'a> {
    pub(super) buffer: Arc<Buffer>,
    pub(super) stream: Stream,
    pub(super) borrow: PhantomData<&'a ()>,
}

/// What [`Array::update`] shows its closure of the array. It lives for `'s`, which the closure's
/// captures (`'env`) outlive, so they can join it in an expression but it cannot escape into them.
pub type Current<'s, 'env, T, R> = Array<T, R, View<'s, &'env ()>>;

impl<Outlives> Clone for View<'_, Outlives> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Outlives> Copy for View<'_, Outlives> {}

impl<'a, Outlives> View<'a, Outlives> {
    pub(super) fn of(storage: &'a impl Parts) -> Self {
        View { buffer: storage.buffer(), stream: storage.stream(), outlives: PhantomData }
    }
}

pub trait Parts {
    fn buffer(&self) -> &Arc<Buffer>;
    fn stream(&self) -> &Stream;
}

/// Any storage: [`Owned`], [`View`], [`ViewMut`] or [`Held`].
pub trait Storage: Parts {
    /// The storage of a view of this. A view of a shared view borrows the original, and not the view.
    type Shared<'b>: Storage + Copy
    where
        Self: 'b;

    #[doc(hidden)]
    fn share(&self) -> Self::Shared<'_>;
}

/// Storage that can be written: [`Owned`] or [`ViewMut`].
pub trait StorageMut: Storage {}

impl StorageMut for Owned {}
impl StorageMut for ViewMut<'_> {}

macro_rules! storages {
    ($([$($generics:tt)*] $storage:ty => $shared:ty, |$this:ident| $share:expr;)*) => {$(
        impl<$($generics)*> Parts for $storage {
            #[inline]
            fn buffer(&self) -> &Arc<Buffer> {
                &self.buffer
            }

            #[inline]
            fn stream(&self) -> &Stream {
                &self.stream
            }
        }

        impl<$($generics)*> Storage for $storage {
            type Shared<'b> = $shared where Self: 'b;

            fn share(&self) -> Self::Shared<'_> {
                let $this = self;
                $share
            }
        }
    )*};
}

storages! {
    [] Owned => View<'b>, |this| View::of(this);
    [] ViewMut<'_> => View<'b>, |this| View::of(this);
    [] Held<'_> => View<'b>, |this| View::of(this);
    ['a, Outlives] View<'a, Outlives> => View<'a>, |this| View { buffer: this.buffer, stream: this.stream, outlives: PhantomData };
}
