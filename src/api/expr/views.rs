//! Views of expressions. Unlike an array's, they cannot fail: running the expression reports a mistake.

use super::Expr;
use crate::base::error::ensure;
use crate::{ComplexFloat, DynExpr, Layout, Op, R1, R2, Rank, Result, Shape, Slice, Slices};

impl DynExpr<'_> {
    fn viewed(&self, view: impl Fn(Layout) -> Result<Layout>) -> Self {
        DynExpr::new(self.term.viewed(view).into())
    }

    /// The real parts of complex values.
    pub fn re(&self) -> Self {
        let real = |dtype: crate::DType| {
            ensure!(dtype.is_complex(), DType, "re has no meaning for {dtype}");
            Ok(self.term.clone().cast(dtype.real()))
        };
        DynExpr::new(self.dtype().and_then(real).into())
    }

    /// The imaginary parts of complex values.
    pub fn im(&self) -> Self {
        DynExpr::apply(Op::Im, [self.clone()])
    }
}

/// Each view is a method of both kinds of expression.
macro_rules! views {
    ($($name:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),*) -> $rank:ty = |$this:ident| $body:expr;)*) => {
        impl DynExpr<'_> {$(
            #[doc = concat!("See [`Array::", stringify!($name), "`](crate::Array::", stringify!($name), ").")]
            pub fn $name<$($($generics)*)?>(&self, $($argument: $type),*) -> Self {
                let $this = self;
                $body
            }
        )*}

        impl<'a, T, R: Rank> Expr<'a, T, R> {$(
            #[doc = concat!("See [`Array::", stringify!($name), "`](crate::Array::", stringify!($name), ").")]
            pub fn $name<$($($generics)*)?>(&self, $($argument: $type),*) -> Expr<'a, T, $rank> {
                Expr::tagged(self.untyped.$name($($argument),*))
            }
        )*}
    };
}

views! {
    slice(ranges: impl Slices) -> R
        = |this| (0..).zip(ranges.list()).fold(this.clone(), |sliced, (axis, range)| sliced.slice_axis(axis, range));
    slice_axis(axis: usize, range: impl Into<Slice>) -> R = |this| DynExpr::new(this.term.sliced(axis, range.into()).into());
    index(axis: usize, index: usize) -> R::Lower = |this| this.viewed(|layout| layout.index(axis, index));
    diagonal(above: isize) -> R::Lower = |this| this.viewed(|layout| layout.diagonal(above));
    t() -> R = |this| this.viewed(|layout| Ok(layout.t()));
    swap_axes(a: usize, b: usize) -> R = |this| this.viewed(|layout| layout.swap_axes(a, b));
    permute(order: impl AsRef<[usize]>) -> R = |this| this.viewed(|layout| layout.permute(&order));
    flip(axis: usize) -> R = |this| this.viewed(|layout| layout.flip(axis));
    reshape[Sh: Shape](shape: Sh) -> Sh::Rank = |this| this.viewed(|layout| layout.reshape(shape.lengths()));
    insert_axis(axis: usize) -> R::Higher = |this| DynExpr::new(this.term.with_new_axis(axis).into());
    remove_axis(axis: usize) -> R::Lower = |this| this.viewed(|layout| layout.remove_axis(axis));
    broadcast[Sh: Shape](shape: Sh) -> Sh::Rank = |this| DynExpr::new(this.term.clone().broadcast(shape.lengths()).into());
}

impl<'a, T> Expr<'a, T, R2> {
    /// One row.
    pub fn row(&self, index: usize) -> Expr<'a, T, R1> {
        self.index(0, index)
    }

    /// One column.
    pub fn col(&self, index: usize) -> Expr<'a, T, R1> {
        self.index(1, index)
    }
}

impl<'a, T: ComplexFloat, R> Expr<'a, T, R> {
    /// The real parts.
    pub fn re(&self) -> Expr<'a, T::Real, R> {
        Expr::tagged(self.untyped.re())
    }

    /// The imaginary parts.
    pub fn im(&self) -> Expr<'a, T::Real, R> {
        Expr::tagged(self.untyped.im())
    }
}
