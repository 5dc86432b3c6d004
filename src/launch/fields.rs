//! The types that a kernel's parameters can have, and how their values become bytes. The build script shares this file.

use super::declare::{MAX_RANK, USUAL_RANK};
use crate::base::dtype::DType;
use crate::base::layout::{self, Axis, PerOperand};

/// A type of CUDA's, and the Rust value that fills it.
pub trait Field {
    type Value: Default;
    /// Such as `u32 name`.
    fn declare(name: &str) -> String;
    fn encode(value: &Self::Value, to: &mut Encoder);
}

/// What the size of a body's parameters depends on. See `cuda/body.cuh`.
#[derive(Clone, Copy, Debug, Default)]
pub struct BodySize {
    pub operands: usize,
    pub scalars: usize,
    pub rank: usize,
}

/// Lays values out as a C compiler does, and notes where the addresses and scalars went.
#[derive(Default)]
pub struct Encoder {
    pub body: BodySize,
    pub bytes: Vec<u8>,
    /// Each with its offset.
    pub pointers: Vec<(usize, Pointer)>,
    pub packs: Vec<(usize, Pack)>,
    /// Whether a value did not fit its field.
    pub has_overflowed: bool,
}

impl Encoder {
    pub fn of<F: Field>(value: &F::Value, body: BodySize) -> Encoder {
        let mut encoder = Encoder { body, bytes: Vec::with_capacity(1024), ..Encoder::default() };
        F::encode(value, &mut encoder);
        encoder
    }

    /// Returns the offset.
    #[inline]
    pub fn align(&mut self, alignment: usize) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
        self.bytes.len()
    }

    #[inline]
    fn number<const N: usize>(&mut self, bytes: Option<[u8; N]>) {
        self.align(N);
        self.has_overflowed |= bytes.is_none();
        self.bytes.extend_from_slice(&bytes.unwrap_or([0; N]));
    }

    /// Fills `count` places, of which the last may have no value.
    fn each<F: Field>(&mut self, values: &[F::Value], count: usize) {
        self.has_overflowed |= values.len() > count;
        values.iter().for_each(|value| F::encode(value, self));
        (values.len()..count).for_each(|_| F::encode(&F::Value::default(), self));
    }

    fn line(&mut self, axis: &Axis, operands: usize) {
        i64::encode(&axis.len, self);
        self.each::<Stride>(&axis.strides, operands);
    }

    fn walk(&mut self, Positions { starts, axes }: &Positions, operands: usize, rank: usize) {
        self.align(8);
        i32::encode(&axes.iter().map(|axis| axis.len).product(), self);
        u32::encode(&axes.len().max(1), self);
        self.each::<*mut char>(starts, operands);
        for axis in axes.iter().chain(axes.is_empty().then_some(&Axis { len: 1, ..Axis::default() })) {
            Divisor::encode(&axis.len, self);
            self.each::<Stride>(&axis.strides, operands);
        }
        self.has_overflowed |= axes.len() > rank;
        let unused_bytes = rank.saturating_sub(axes.len().max(1)) * (16 + 8 * operands);
        self.bytes.resize(self.bytes.len() + unused_bytes, 0);
    }
}

/// Each row is a field's type, its value's, its name in CUDA, and what encodes a value.
macro_rules! fields {
    ($([$($generics:tt)*] $field:ty: $value:ty = $name:expr, |$it:ident, $to:ident| $encode:expr;)*) => {$(
        impl<$($generics)*> Field for $field {
            type Value = $value;

            fn declare(name: &str) -> String {
                format!("{} {name}", $name)
            }

            #[inline]
            fn encode($it: &$value, $to: &mut Encoder) {
                $encode
            }
        }
    )*};
}

/// A signed distance in 64 or 32 bits. Sizes are plain integers, whose values are `usize`s.
pub struct Stride;
pub struct ShortStride;
/// A `u64` that is no size.
pub struct Bits;
/// A length with the numbers that divide by it. See `cuda/walk.cuh` for this and the next.
pub struct Divisor;
pub struct Line<const OPERANDS: usize>;
pub struct Walk<const OPERANDS: usize, const RANK: usize = MAX_RANK>;
/// The same two for the operands of a body `B`, and some more.
pub struct BodyLine<const MORE: usize>;
pub struct BodyWalk<const MORE: usize>;

fields! {
    [] u32: usize = "u32", |value, to| to.number(u32::try_from(*value).ok().map(u32::to_ne_bytes));
    [] i32: usize = "i32", |value, to| to.number(i32::try_from(*value).ok().map(i32::to_ne_bytes));
    [] u64: usize = "u64", |value, to| to.number(Some((*value as u64).to_ne_bytes()));
    [] i64: usize = "i64", |value, to| to.number(i64::try_from(*value).ok().map(i64::to_ne_bytes));
    [] bool: bool = "u32", |value, to| u32::encode(&usize::from(*value), to);
    [] f64: f64 = "f64", |value, to| to.number(Some(value.to_ne_bytes()));
    [] Bits: u64 = "u64", |value, to| to.number(Some(value.to_ne_bytes()));
    [] Stride: isize = "i64", |value, to| to.number(Some((*value as i64).to_ne_bytes()));
    [] ShortStride: isize = "i32", |value, to| to.number(i32::try_from(*value).ok().map(i32::to_ne_bytes));
    [P: Pointee] *const P: Pointer = format!("const {}*", P::NAME), |pointer, to| <*mut P>::encode(pointer, to);
    [P: Pointee] *mut P: Pointer = format!("{}*", P::NAME), |pointer, to| {
        let offset = to.align(8);
        to.pointers.extend((pointer.base != 0).then_some((offset, *pointer)));
        u64::encode(&pointer.address, to)
    };
    [] Pack: Pack = "Pack", |pack, to| {
        let offset = to.align(4);
        to.packs.extend(pack.slot.map(|_| (offset, *pack)));
        to.bytes.extend(pack.bits.iter().flat_map(|half| half.to_ne_bytes()))
    };
    // By Granlund and Montgomery's method.
    [] Divisor: usize = "Divisor", |value, to| {
        let (divisor, shift) = ((*value).clamp(1, 1 << 31) as u64, (*value).max(1).next_power_of_two().ilog2().min(31));
        let multiplier = (((1 << shift) - divisor) << 32) / divisor + 1;
        to.has_overflowed |= *value > 1 << 31;
        to.align(8);
        to.each::<u32>(&[*value, multiplier as usize, shift as usize], 4)
    };
    [] Lookahead: Lookahead = "Lookahead", |lookahead, to| {
        <*mut char>::encode(&lookahead.start, to);
        to.each::<u32>(&[lookahead.bytes, lookahead.blocks], 2)
    };
    [] Settings: Settings = "Settings<B::SCALARS>", |settings, to| {
        Bits::encode(&settings.modes, to);
        to.each::<u32>(&[settings.code], 2);
        to.each::<Pack>(&settings.scalars, to.body.scalars)
    };
    [const N: usize] Line<N>: Axis = format!("Line<{N}>"), |axis, to| to.line(axis, N);
    [const N: usize] BodyLine<N>: Axis = format!("Line<B::COUNT + {N}>"), |axis, to| to.line(axis, to.body.operands + N);
    [const N: usize, const R: usize] Walk<N, R>: Positions = format!("Walk<{N}, {R}>"), |walk, to| to.walk(walk, N, R);
    [const N: usize] BodyWalk<N>: Positions = format!("Walk<B::COUNT + {N}, B::RANK>"), |walk, to| {
        to.walk(walk, to.body.operands + N, to.body.rank)
    };
}

impl<F: Field, const N: usize> Field for [F; N] {
    type Value = Vec<F::Value>;

    fn declare(name: &str) -> String {
        F::declare(&format!("{name}[{N}]"))
    }

    fn encode(values: &Self::Value, to: &mut Encoder) {
        to.each::<F>(values, N);
    }
}

/// What a pointer can point to.
pub trait Pointee {
    const NAME: &str;
}

/// The element type of a struct that has one, and its real type.
#[allow(dead_code, reason = "only some features have them")]
pub struct T;
#[allow(dead_code, reason = "only some features have them")]
pub struct RealT;
pub struct Report;
pub struct VolatileWord;

macro_rules! pointees {
    ($($type:ty = $name:literal),*) => {$(
        impl Pointee for $type {
            const NAME: &str = $name;
        }
    )*};
}
pointees!(char = "char", u8 = "u8", i32 = "i32", u64 = "u64", T = "T", RealT = "Real<T>", Report = "Report");
pointees!(VolatileWord = "volatile u64", i64 = "i64", f32 = "f32", f64 = "f64");

/// An address in a buffer. The default is null.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pointer {
    /// The buffer's own address, by which a plan finds its slot. Zero for a number that is no address.
    pub base: usize,
    pub address: usize,
    /// The lowest and the highest byte that the kernel reaches, counted from `address`.
    pub reach: [isize; 2],
}

impl Pointer {
    /// The byte that lies this far on.
    pub fn at(self, bytes: usize) -> Pointer {
        Pointer { address: self.address + bytes, reach: [0; 2], ..self }
    }

    pub fn spanning(self, bytes: usize) -> Pointer {
        Pointer { reach: [0, bytes.saturating_sub(1) as isize], ..self }
    }

    /// With the bytes that are reached along a further axis.
    pub fn along(self, len: usize, stride: isize) -> Pointer {
        let (span, [low, high]) = (stride.saturating_mul(len.saturating_sub(1) as isize), self.reach);
        Pointer { reach: [low.saturating_add(span.min(0)), high.saturating_add(span.max(0))], ..self }
    }
}

/// A scalar, repeated to fill 16 bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pack {
    pub bits: [u64; 2],
    /// For one of a call's own scalars: its number, and the type that the kernel wants it in.
    pub slot: Option<(usize, DType)>,
}

/// See `cuda/walk.cuh`.
#[derive(Default)]
pub struct Lookahead {
    pub start: Pointer,
    pub bytes: usize,
    pub blocks: usize,
}

/// See `cuda/body.cuh`.
#[derive(Default)]
pub struct Settings {
    pub modes: u64,
    pub code: usize,
    pub scalars: Vec<Pack>,
}

/// A walk as a kernel gets it.
#[derive(Default)]
pub struct Positions {
    starts: PerOperand<Pointer>,
    axes: Vec<Axis>,
}

impl Positions {
    /// For a kernel that reaches the same bytes by other axes.
    pub fn regrouped(self, axes: &[Axis]) -> Positions {
        Positions { axes: axes.to_vec(), ..self }
    }
}

impl layout::Walk {
    /// An operand's first element.
    pub fn pointer(&self, operand: usize) -> Pointer {
        Pointer { base: self.bases[operand], address: self.starts[operand], reach: [0; 2] }
    }

    /// [`pieces`](Self::pieces) that have at most `USUAL_RANK` axes. The shortest others are left to further launches.
    pub fn usual_pieces(mut self, limit: usize) -> Vec<layout::Walk> {
        let shortest = (1..self.axes.len()).rev().min_by_key(|&axis| self.axes[axis].len);
        let Some(axis) = shortest.filter(|_| self.axes.len() > USUAL_RANK) else { return self.pieces(limit) };
        let mut pieces = Vec::new();
        for _ in 0..self.axes[axis].len {
            let mut piece = self.clone();
            piece.axes.remove(axis);
            pieces.extend(piece.usual_pieces(limit));
            self.advance(axis, 1);
        }
        pieces
    }

    /// For a kernel that goes along `lines` from each position, which counts when its bounds are checked.
    pub fn with_lines(&self, lines: &[&Axis]) -> Positions {
        let reaching = |operand: usize| {
            let axes = self.axes.iter().chain(lines.iter().copied());
            let stride = |axis: &Axis| axis.strides.get(operand).copied().unwrap_or(0);
            axes.fold(self.pointer(operand), |pointer, axis| pointer.along(axis.len, stride(axis)))
        };
        Positions { starts: (0..self.starts.len()).map(reaching).collect(), axes: self.axes.to_vec() }
    }
}
