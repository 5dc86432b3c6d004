//! Single values: the casts between element types, and a value whose type is known at run time.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex;

use crate::base::element::{self, Element};
use crate::base::error::ensure;
use crate::{DType, Result, with_element};

/// Any element, exactly.
#[derive(Clone, Copy)]
pub enum Widest {
    Signed(i64),
    Unsigned(u64),
    Real(f64),
    Complex(Complex<f64>),
}

/// Rust's `as`; a complex number gives its real part, and anything but zero is true.
pub trait Convert {
    fn widen(self) -> Widest;
    fn narrow(value: Widest) -> Self;
}

macro_rules! convert {
    ($($type:ty),* => |$this:ident| $widen:expr, |$value:ident| $narrow:expr) => {$(
        impl Convert for $type {
            #[inline(always)]
            fn widen(self) -> Widest {
                let $this = self;
                $widen
            }

            #[inline(always)]
            fn narrow($value: Widest) -> Self {
                $narrow
            }
        }
    )*};
}

macro_rules! primitive {
    ($value:ident) => {
        match $value {
            Widest::Signed(x) => x as Self,
            Widest::Unsigned(x) => x as Self,
            Widest::Real(re) | Widest::Complex(Complex { re, .. }) => re as Self,
        }
    };
}

convert!(i8, i16, i32, i64 => |x| Widest::Signed(x as i64), |value| primitive!(value));
convert!(u8, u16, u32, u64 => |x| Widest::Unsigned(x as u64), |value| primitive!(value));
convert!(f32, f64 => |x| Widest::Real(x as f64), |value| primitive!(value));
convert!(f16, bf16 => |x| Widest::Real(x.to_f32().into()), |value| Self::from_f32(round_to_odd(value)));
convert!(bool => |x| Widest::Unsigned(x.into()), |value| Complex::<f64>::narrow(value) != Complex::ZERO);
convert!(Complex<f32>, Complex<f64> => |x| Widest::Complex(Complex::new(x.re as _, x.im as _)), |value| match value {
    Widest::Complex(z) => Self::new(z.re as _, z.im as _),
    real => Self::new(Convert::narrow(real), 0.0),
});

/// Truncates and marks an inexact result in the last bit, so that rounding it again equals rounding once.
#[inline]
fn round_to_odd(value: Widest) -> f32 {
    let nearest = f32::narrow(value);
    let overshoot = match value {
        Widest::Signed(x) => (nearest.abs() as u128).partial_cmp(&x.unsigned_abs().into()),
        Widest::Unsigned(x) => (nearest as u128).partial_cmp(&x.into()),
        Widest::Real(re) | Widest::Complex(Complex { re, .. }) => f64::from(nearest.abs()).partial_cmp(&re.abs()),
    };
    match overshoot {
        Some(order) if order.is_ne() => f32::from_bits((nearest.to_bits() - u32::from(order.is_gt())) | 1),
        _ => nearest,
    }
}

/// The largest float of type `T` that is not above `x`, which is finite.
#[inline(always)]
pub(crate) fn round_down<T: Element>(x: f64) -> T {
    let (epsilon, least_normal) = match T::DTYPE {
        DType::F16 => (f16::EPSILON.to_f64_const(), f16::MIN_POSITIVE.to_f64_const()),
        DType::BF16 => (bf16::EPSILON.to_f64_const(), bf16::MIN_POSITIVE.to_f64_const()),
        DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => return x.cast(),
    };
    // Infinity's bits mask the exponent.
    let gap = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits()).max(least_normal) * epsilon;
    ((x / gap).floor() * gap).cast()
}

/// The decimal with the fewest digits that rounds to `x` in `dtype`, which holds `x`.
pub(crate) fn shortest_decimal(x: f64, dtype: DType) -> f64 {
    let rounds_to_x = |text: &String| text.parse().is_ok_and(|back| Scalar::of(back, dtype).to::<f64>() == x);
    let text = match dtype {
        DType::F64 => return x,
        DType::F32 => Some(format!("{:e}", x as f32)),
        // Five digits are enough for a half.
        _ => (0..5).map(|decimals| format!("{x:.decimals$e}")).find(rounds_to_x),
    };
    text.and_then(|text| text.parse().ok()).unwrap_or(x)
}

/// One value of any element type.
///
/// ```
/// use cuarray::{DType, Scalar};
///
/// let level = Scalar::from(300.7f32).cast(DType::U8);
/// assert_eq!(level.to::<u8>(), 255);
/// ```
#[derive(Clone, Copy)]
pub struct Scalar {
    dtype: DType,
    bytes: [u8; 16],
    /// While a call is planned: which of its scalars this is, or was cast from. A run casts straight to the last
    /// type, so a cast before that must lose nothing.
    slot: Option<u16>,
}

impl<T: Element> From<T> for Scalar {
    #[inline]
    fn from(value: T) -> Self {
        let mut bytes = [0; 16];
        bytes[..size_of::<T>()].copy_from_slice(element::as_bytes(&[value]));
        Self { dtype: T::DTYPE, bytes, slot: None }
    }
}

impl Scalar {
    /// A value from its bytes, in the machine's order.
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Result<Scalar> {
        ensure!(bytes.len() == dtype.size(), Argument, "{} bytes are not one {dtype}", bytes.len());
        // SAFETY: the bytes are one element.
        Ok(with_element!(dtype, T => unsafe { element::read::<T>(bytes.as_ptr()) }.into()))
    }

    /// The value's type.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The value, cast to `T`.
    pub fn to<T: Element>(self) -> T {
        T::narrow(self.widen())
    }

    /// The value, cast to another type.
    pub fn cast(self, dtype: DType) -> Scalar {
        let convert = || with_element!(dtype, T => Scalar::from(T::narrow(self.widen())));
        if dtype == self.dtype { self } else { Scalar { slot: self.slot, ..convert() } }
    }

    fn widen(self) -> Widest {
        // SAFETY: the bytes hold the widest element.
        with_element!(self.dtype, T => unsafe { element::read::<T>(self.bytes.as_ptr()) }.widen())
    }

    pub(crate) fn of(value: f64, dtype: DType) -> Scalar {
        Scalar::from(value).cast(dtype)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.dtype.size()]
    }

    /// The value repeated to fill 16 bytes.
    pub(crate) fn repeated(self) -> [u64; 2] {
        let [low, high]: [u64; 2] = bytemuck::cast(self.bytes);
        match self.dtype.size() {
            16 => [low, high],
            size => [low * (u64::MAX / (u64::MAX >> (64 - 8 * size))); 2],
        }
    }

    pub(crate) fn in_slot(self, slot: u16) -> Scalar {
        Scalar { slot: Some(slot), ..self }
    }

    pub(crate) fn slot(self) -> Option<usize> {
        self.slot.map(usize::from)
    }

    pub(crate) fn is_one(self) -> bool {
        self.bytes == Scalar::of(1.0, self.dtype).bytes
    }

    pub(crate) fn is_zero(self) -> bool {
        !self.to::<bool>()
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_element!(self.dtype, T => write!(f, "{} as {}", self.to::<T>(), self.dtype))
    }
}
