//! Reductions that stay inside an expression.

use std::ops::RangeFull;

use super::Expr;
use crate::base::error::error;
use crate::base::layout::AxisSet;
use crate::expression::Term;
use crate::{Element, Reduction, Result};

/// Some axes: one, an array or slice of them, or `..` for all. A negative one counts from the end.
pub trait Axes: sealed::Listed {}

mod sealed {
    pub trait Listed {
        /// `None` for all.
        fn listed(self) -> Option<Vec<i128>>;
    }
}

macro_rules! axes {
    ([$($generics:tt)*] $type:ty, |$it:pat_param| $listed:expr) => {
        impl<$($generics)*> Axes for $type {}
        impl<$($generics)*> sealed::Listed for $type {
            fn listed(self) -> Option<Vec<i128>> {
                let $it = self;
                $listed
            }
        }
    };
    ($($type:ty),*) => {$(
        axes!([] $type, |axis| Some(vec![axis as i128]));
        axes!([] &[$type], |axes| Some(axes.iter().map(|&axis| axis as i128).collect()));
        axes!([const N: usize] [$type; N], |axes| axes[..].listed());
    )*};
}

axes!(i32, isize, usize);
axes!([] RangeFull, |_| None);

/// An expression and some of its axes, from [`along`](super::Reduce::along). Each method reduces along those, and keeps
/// them with length one, so that the result broadcasts against the expression.
#[must_use = "only its methods make an expression"]
pub struct Along<'a, T, R> {
    operand: Expr<'a, T, R>,
    axes: Option<Vec<i128>>,
}

impl<'a, T: Element, R> Along<'a, T, R> {
    pub(super) fn new(operand: Expr<'a, T, R>, axes: impl Axes) -> Self {
        Along { operand, axes: axes.listed() }
    }

    pub(super) fn reduce<Out>(self, reduction: Reduction) -> Expr<'a, Out, R> {
        self.build(reduction.row().name, |term, axes| term.reduced(reduction, axes))
    }

    pub(super) fn build<Out>(self, what: &str, node: impl FnOnce(Term, AxisSet) -> Result<Term>) -> Expr<'a, Out, R> {
        let term = self.operand.into_term();
        let from_front = |axis: i128| {
            let shape = term.shape()?;
            let counted = if axis < 0 { axis + shape.len() as i128 } else { axis };
            usize::try_from(counted).map_err(|_| error!(Index, "{what}: shape {shape:?} has no axis {axis}"))
        };
        let listed = self.axes.map(|axes| axes.into_iter().map(from_front).collect::<Result<Vec<_>>>()).transpose();
        let axes = listed.and_then(|listed| term.axes(what, listed.as_deref()));
        Expr::new(axes.and_then(|axes| node(term, axes)).into())
    }
}
