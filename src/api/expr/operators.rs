//! Rust's operators on arrays, views and expressions.

use std::ops::*;

use super::sealed::Borrow;
use super::{Expr, Operand, Value};
use crate::expression::Term;
use crate::{Array, Bits, Complex, Integer, Join, Number, Op, Ordered, Rank, Storage, StorageMut, View, bf16, f16};

/// Calls a macro with each kind of operand that has a lifetime.
macro_rules! each_borrowed {
    ($callback:ident!($($arguments:tt)*), $T:ty) => {
        $callback!([S: Storage] &'a Array<$T, R, S>; $($arguments)*);
        $callback!([Outlives] Array<$T, R, View<'a, Outlives>>; $($arguments)*);
        $callback!([] Expr<'a, $T, R>; $($arguments)*);
        $callback!([] &Expr<'a, $T, R>; $($arguments)*);
    };
}

macro_rules! borrowed_on_the_left {
    ([$($generics:tt)*] $left:ty; $op:ident $method:ident $($class:ident)+) => {
        impl<'a, T: $($class +)+, R: Rank + Join<Right::Rank>, Right: Operand<'a, T>, $($generics)*> $op<Right> for $left {
            type Output = Expr<'a, T, <R as Join<Right::Rank>>::Out>;

            #[inline]
            fn $method(self, right: Right) -> Self::Output {
                Expr::new(Term::apply(Op::$op, [Value::<T>::into_term(self), right.into_term()]))
            }
        }
    };
}

macro_rules! number_on_the_left {
    ([$($generics:tt)*] $right:ty; $op:ident $method:ident $T:ty) => {
        impl<'a, R: Rank, $($generics)*> $op<$right> for $T {
            type Output = Expr<'a, $T, R>;

            fn $method(self, right: $right) -> Self::Output {
                super::scalar(self).$method(right)
            }
        }
    };
}

macro_rules! owned_on_the_right {
    ($op:ident $method:ident $T:ty) => {
        impl<R: Rank> $op<Array<$T, R>> for $T {
            type Output = Expr<'static, $T, R>;

            fn $method(self, right: Array<$T, R>) -> Self::Output {
                super::scalar(self).$method(right)
            }
        }
    };
}

macro_rules! binary {
    ($($op:ident $method:ident, $assign:ident $assign_method:ident: $($class:ident)+ = $types:tt;)*) => {$(
        each_borrowed!(borrowed_on_the_left!($op $method $($class)+), T);

        impl<T: $($class +)+, R: Rank + Join<Right::Rank>, Right: Value<T>> $op<Right> for Array<T, R> {
            type Output = <Right::Borrow as Borrow>::Expr<T, <R as Join<Right::Rank>>::Out>;

            fn $method(self, right: Right) -> Self::Output {
                Right::Borrow::expr(Term::apply(Op::$op, [Term::of(&self), right.into_term()]))
            }
        }

        /// # Panics
        /// On any error; [`Array::update`] returns it instead.
        impl<T: $($class +)+, R: Rank, S: StorageMut, Right: Value<T>> $assign<Right> for Array<T, R, S> {
            #[track_caller]
            fn $assign_method(&mut self, right: Right) {
                let values = |this| Term::apply(Op::$op, [this, right.into_term()]);
                if let Err(error) = self.modify(stringify!($assign_method), values) {
                    panic!("{error}");
                }
            }
        }

        binary!(@numbers $op $method $types);
    )*};
    (@numbers $op:ident $method:ident [$($T:ty),*]) => {$(
        each_borrowed!(number_on_the_left!($op $method $T), $T);
        owned_on_the_right!($op $method $T);
    )*};
}

macro_rules! operators {
    ([$($integer:ty),*] [$($float:ty),*] [$($complex:ty),*]) => {
        binary! {
            Add add, AddAssign add_assign: Number = [$($integer,)* $($float,)* $($complex),*];
            Sub sub, SubAssign sub_assign: Number = [$($integer,)* $($float,)* $($complex),*];
            Mul mul, MulAssign mul_assign: Number = [$($integer,)* $($float,)* $($complex),*];
            Div div, DivAssign div_assign: Number = [$($integer,)* $($float,)* $($complex),*];
            Rem rem, RemAssign rem_assign: Number Ordered = [$($integer,)* $($float),*];
            BitAnd bitand, BitAndAssign bitand_assign: Bits = [$($integer,)* bool];
            BitOr bitor, BitOrAssign bitor_assign: Bits = [$($integer,)* bool];
            BitXor bitxor, BitXorAssign bitxor_assign: Bits = [$($integer,)* bool];
            Shl shl, ShlAssign shl_assign: Integer = [$($integer),*];
            Shr shr, ShrAssign shr_assign: Integer = [$($integer),*];
        }
    };
}

operators!([i8, i16, i32, i64, u8, u16, u32, u64] [f16, bf16, f32, f64] [Complex<f32>, Complex<f64>]);

macro_rules! unary {
    ([$($generics:tt)*] $operand:ty; $trait:ident $method:ident $op:ident $class:ident $life:lifetime) => {
        impl<'a, T: $class, R: Rank, $($generics)*> $trait for $operand {
            type Output = Expr<$life, T, R>;

            fn $method(self) -> Self::Output {
                Expr::new(Term::apply(Op::$op, [Value::<T>::into_term(self)]))
            }
        }
    };
}

each_borrowed!(unary!(Neg neg Neg Number 'a), T);
each_borrowed!(unary!(Not not BitNot Bits 'a), T);
unary!([] Array<T, R>; Neg neg Neg Number 'static);
unary!([] Array<T, R>; Not not BitNot Bits 'static);
