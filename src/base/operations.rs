//! The table of elementwise operations. The build script shares this file.
//!
//! A new operation is a row here, a functor of that name in `cuda/functors.cuh` and an arm in `src/primitives/map/functions.rs`.
//! A `Rare` one has those in `cuda/rare_functors.cuh` and `rare.rs`. It goes at the end: the C ABI numbers the rows.

use super::dtype::DType;

/// The operands and the result of an operation on the element type `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    /// `(T) -> T`
    Unary,
    /// `(T, T) -> T`
    Binary,
    /// `(T, T, T) -> T`
    Ternary,
    /// `(T) -> T::Real`
    Magnitude,
    /// `(T) -> bool`
    Predicate,
    /// `(T, T) -> bool`
    Comparison,
    /// `(bool, T, T) -> T`
    Choice,
    /// `(T, i32) -> T`
    Power,
    /// `(T, T) -> Complex<T>`
    Parts,
}

/// The element types that an operation has a meaning for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Any,
    Ordered,
    Numbers,
    RealNumbers,
    Bits,
    Integers,
    Inexact,
    Floats,
    Complexes,
    /// The types of a complex number's parts.
    Parts,
}

impl Domain {
    pub(crate) fn contains(self, dtype: DType) -> bool {
        match self {
            Domain::Any => true,
            Domain::Ordered => !dtype.is_complex(),
            Domain::Numbers => dtype != DType::Bool,
            Domain::RealNumbers => dtype.is_integer() || dtype.is_float(),
            Domain::Bits => !dtype.is_inexact(),
            Domain::Integers => dtype.is_integer(),
            Domain::Inexact => dtype.is_inexact(),
            Domain::Floats => dtype.is_float(),
            Domain::Complexes => dtype.is_complex(),
            Domain::Parts => dtype.is_float() && dtype.is_field(),
        }
    }
}

/// How close an operation's floating-point results are to the true ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    /// Correctly rounded, so every device gives the same bits.
    Exact,
    /// Within 4 units in the last place; 1 in `f16` and `bf16`.
    Function,
    /// Within 8ε of the magnitudes involved; 16ε for `gamma`.
    Composite,
}

/// What an operation costs, which decides the prebuilt kernel that it shares with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Cost {
    /// A few instructions, and the same bits for signed and unsigned integers.
    Signless,
    /// A few instructions.
    Light,
    /// Tens of instructions, on few registers.
    Medium,
    /// Loops or slow paths.
    Heavy,
    /// Any cost, but seldom run alone. Its prebuilt kernel calls it out of line, which is quick to build.
    Rare,
}

pub(crate) struct Row {
    pub name: &'static str,
    pub signature: Signature,
    pub domain: Domain,
    pub accuracy: Accuracy,
    pub cost: Cost,
}

macro_rules! table {
    ($($op:ident $name:ident $signature:ident $domain:ident $accuracy:ident $cost:ident;)*) => {
        /// An elementwise operation, for [`DynExpr::apply`](crate::DynExpr::apply).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum Op {
            $(#[doc = concat!("`", stringify!($name), "`")] $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub(crate) fn row(self) -> &'static Row {
                const ROWS: &[Row] = &[$(Row {
                    name: stringify!($name),
                    signature: Signature::$signature,
                    domain: Domain::$domain,
                    accuracy: Accuracy::$accuracy,
                    cost: Cost::$cost,
                }),*];
                &ROWS[self as usize]
            }
        }
    };
}

table! {
    Add             add               Binary      Numbers      Exact      Signless;
    Sub             sub               Binary      Numbers      Exact      Signless;
    Mul             mul               Binary      Numbers      Exact      Signless;
    Div             div               Binary      Numbers      Exact      Medium;
    Rem             rem               Binary      RealNumbers  Exact      Heavy;
    Neg             neg               Unary       Numbers      Exact      Signless;
    MulAdd          mul_add           Ternary     Numbers      Exact      Signless;
    Square          square            Unary       Numbers      Exact      Signless;
    Recip           recip             Unary       Inexact      Exact      Medium;
    Abs             abs               Magnitude   Numbers      Exact      Light;
    Sign            sign              Unary       Numbers      Exact      Light;
    Conj            conj              Unary       Numbers      Exact      Signless;
    Arg             arg               Magnitude   Complexes    Function   Medium;
    Sqrt            sqrt              Unary       Inexact      Exact      Medium;
    Exp             exp               Unary       Inexact      Function   Medium;
    ExpM1           exp_m1            Unary       Inexact      Function   Medium;
    Ln              ln                Unary       Inexact      Function   Medium;
    Ln1p            ln_1p             Unary       Inexact      Function   Medium;
    Powf            powf              Binary      Inexact      Function   Heavy;
    Powi            powi              Power       Numbers      Function   Heavy;
    Sin             sin               Unary       Inexact      Function   Heavy;
    Cos             cos               Unary       Inexact      Function   Heavy;
    Tan             tan               Unary       Inexact      Function   Heavy;
    Atan2           atan2             Binary      Floats       Function   Heavy;
    Erf             erf               Unary       Floats       Function   Medium;
    Floor           floor             Unary       Floats       Exact      Light;
    Ceil            ceil              Unary       Floats       Exact      Light;
    Round           round             Unary       Floats       Exact      Light;
    Minimum         minimum           Binary      Ordered      Exact      Light;
    Maximum         maximum           Binary      Ordered      Exact      Light;
    Clip            clip              Ternary     Ordered      Exact      Light;
    Equal           equal             Comparison  Any          Exact      Signless;
    NotEqual        not_equal         Comparison  Any          Exact      Signless;
    Less            less              Comparison  Ordered      Exact      Light;
    LessEqual       less_equal        Comparison  Ordered      Exact      Light;
    IsNan           is_nan            Predicate   Inexact      Exact      Light;
    IsFinite        is_finite         Predicate   Inexact      Exact      Light;
    Select          select            Choice      Any          Exact      Signless;
    BitAnd          bit_and           Binary      Bits         Exact      Signless;
    BitOr           bit_or            Binary      Bits         Exact      Signless;
    BitXor          bit_xor           Binary      Bits         Exact      Signless;
    BitNot          bit_not           Unary       Bits         Exact      Signless;
    Shl             shl               Binary      Integers     Exact      Signless;
    Shr             shr               Binary      Integers     Exact      Light;
    Sigmoid         sigmoid           Unary       Floats       Function   Medium;
    SigmoidGrad     sigmoid_grad      Unary       Floats       Composite  Medium;
    Tanh            tanh              Unary       Inexact      Function   Medium;
    TanhGrad        tanh_grad         Unary       Floats       Composite  Medium;
    Relu            relu              Unary       Floats       Exact      Light;
    ReluGrad        relu_grad         Unary       Floats       Exact      Light;
    LeakyRelu       leaky_relu        Binary      Floats       Exact      Light;
    LeakyReluGrad   leaky_relu_grad   Binary      Floats       Exact      Light;
    Elu             elu               Binary      Floats       Function   Medium;
    EluGrad         elu_grad          Binary      Floats       Function   Medium;
    Gelu            gelu              Unary       Floats       Composite  Medium;
    GeluGrad        gelu_grad         Unary       Floats       Composite  Medium;
    Softsign        softsign          Unary       Floats       Function   Medium;
    SoftsignGrad    softsign_grad     Unary       Floats       Composite  Medium;
    Im              im                Magnitude   Complexes    Exact      Light;
    Trunc           trunc             Unary       Floats       Exact      Light;
    Copysign        copysign          Binary      Floats       Exact      Light;
    IsSignNegative  is_sign_negative  Predicate   Floats       Exact      Light;
    IsInfinite      is_infinite       Predicate   Inexact      Exact      Light;
    CountOnes       count_ones        Unary       Integers     Exact      Signless;
    FromParts       from_parts        Parts       Parts        Exact      Light;
    Asin            asin              Unary       Inexact      Function   Rare;
    Acos            acos              Unary       Inexact      Function   Rare;
    Atan            atan              Unary       Inexact      Function   Rare;
    Sinh            sinh              Unary       Inexact      Function   Rare;
    Cosh            cosh              Unary       Inexact      Function   Rare;
    Asinh           asinh             Unary       Inexact      Function   Rare;
    Acosh           acosh             Unary       Inexact      Function   Rare;
    Atanh           atanh             Unary       Inexact      Function   Rare;
    Exp2            exp2              Unary       Inexact      Function   Rare;
    Log2            log2              Unary       Inexact      Function   Rare;
    Log10           log10             Unary       Inexact      Function   Rare;
    Cbrt            cbrt              Unary       Floats       Function   Rare;
    Rsqrt           rsqrt             Unary       Floats       Function   Rare;
    Hypot           hypot             Binary      Floats       Function   Rare;
    Logaddexp       logaddexp         Binary      Floats       Composite  Rare;
    Nextafter       nextafter         Binary      Floats       Exact      Rare;
    DivFloor        div_floor         Binary      RealNumbers  Exact      Rare;
    RemFloor        rem_floor         Binary      RealNumbers  Exact      Rare;
    Pow             pow               Binary      Integers     Exact      Rare;
    Erfc            erfc              Unary       Floats       Composite  Rare;
    Erfinv          erfinv            Unary       Floats       Composite  Rare;
    Gamma           gamma             Unary       Floats       Composite  Rare;
    LnGamma         ln_gamma          Unary       Floats       Composite  Rare;
    Sinc            sinc              Unary       Floats       Composite  Rare;
    I0              i0                Unary       Floats       Composite  Rare;
    Silu            silu              Unary       Floats       Composite  Rare;
    Softplus        softplus          Unary       Floats       Composite  Rare;
    GeluTanh        gelu_tanh         Unary       Floats       Composite  Rare;
}

impl Op {
    /// The operation's name, which is also that of its method where it has one.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether the operation has a meaning for this element type.
    pub fn accepts(self, dtype: DType) -> bool {
        self.row().domain.contains(dtype)
    }

    /// How close its results are to the true ones on this element type.
    pub fn accuracy(self, dtype: DType) -> Accuracy {
        match self.row().accuracy {
            _ if !dtype.is_inexact() => Accuracy::Exact,
            _ if dtype.is_complex() => Accuracy::Composite,
            accuracy => accuracy,
        }
    }

    /// Whether it looks at a float's own bits, so that a half must not be widened for it.
    pub(crate) fn reads_bits(self) -> bool {
        matches!(self, Op::Copysign | Op::IsSignNegative | Op::Nextafter)
    }

    /// The types of the operands when the operation works on `dtype`.
    #[inline]
    pub fn operand_types(self, dtype: DType) -> impl ExactSizeIterator<Item = DType> + Clone {
        use Signature::*;
        let (types, count) = match self.row().signature {
            Unary | Magnitude | Predicate => ([dtype; 3], 1),
            Binary | Comparison | Parts => ([dtype; 3], 2),
            Ternary => ([dtype; 3], 3),
            Choice => ([DType::Bool, dtype, dtype], 3),
            Power => ([dtype, DType::I32, dtype], 2),
        };
        types.into_iter().take(count)
    }

    /// The type of the result when the operation works on `dtype`.
    #[inline]
    pub fn result_type(self, dtype: DType) -> DType {
        match self.row().signature {
            Signature::Magnitude => dtype.real(),
            Signature::Parts => dtype.pair(),
            Signature::Predicate | Signature::Comparison => DType::Bool,
            _ => dtype,
        }
    }
}

/// An elementwise function that both back ends have for each element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    /// With the type that it works on.
    Op(Op, DType),
    /// To the same type it copies bits; only `bool` is made 0 or 1.
    Cast { from: DType, to: DType },
}

impl Builtin {
    pub(crate) fn operand_types(self) -> impl ExactSizeIterator<Item = DType> + Clone {
        match self {
            Builtin::Op(op, dtype) => op.operand_types(dtype),
            Builtin::Cast { from, .. } => Op::Neg.operand_types(from),
        }
    }

    #[inline]
    pub(crate) fn result_type(self) -> DType {
        match self {
            Builtin::Op(op, dtype) => op.result_type(dtype),
            Builtin::Cast { to, .. } => to,
        }
    }

    /// A number that identifies the function.
    #[inline]
    pub(crate) fn code(self) -> u64 {
        match self {
            Builtin::Cast { from, to } => 16 * to as u64 + from as u64,
            Builtin::Op(op, dtype) => 16 * (16 + op as u64) + dtype as u64,
        }
    }

    /// The one function that stands for all that give the same bits as this.
    pub(crate) fn canonical(self) -> Builtin {
        match self {
            Builtin::Op(Op::Select, dtype) => Builtin::Op(Op::Select, dtype.bits()),
            Builtin::Op(op, dtype) if op.row().cost == Cost::Signless => Builtin::Op(op, dtype.unsigned()),
            Builtin::Cast { from, to } if from == to && from != DType::Bool => {
                Builtin::Cast { from: from.bits(), to: to.bits() }
            }
            Builtin::Cast { from, to } if !from.is_inexact() && to.is_integer() => {
                Builtin::Cast { from: if to.size() > from.size() { from } else { from.unsigned() }, to: to.unsigned() }
            }
            other => other,
        }
    }
}
