//! Declares kernels, and all that they share with their planners, once for both Rust and CUDA.
//! The build script shares this file, and writes a header for each declaration.

use super::kernel::AnyKernels;

/// What one `declare!` has.
pub struct Declared {
    /// The text of its header.
    pub header: fn() -> String,
    pub kernels: &'static [&'static dyn AnyKernels],
}

/// `MaxRun` as `MAX_RUN`.
pub fn screaming(name: &str) -> String {
    let letters =
        name.char_indices().flat_map(|(i, c)| (i > 0 && c.is_uppercase()).then_some('_').into_iter().chain([c]));
    letters.collect::<String>().to_uppercase()
}

/// A constant becomes a `constexpr int`, and an enum's members are spelt in capitals. A struct's fields have the types
/// of `fields.rs`; the kernel's header says `struct Name { FIELDS(Name); };`, and may add methods.
macro_rules! declare {
    (
        $(constants { $($(#[$constant_doc:meta])* $constant:ident = $value:expr;)* })?
        $(enums { $($(#[$enum_doc:meta])* $enum:ident { $($(#[$member_doc:meta])* $member:ident),+ $(,)? })* })?
        $(structs { $($(#[$doc:meta])* $struct:ident $(<$generic:ident>)? { $($(#[$field_doc:meta])* $field:ident: $type:ty),+ $(,)? })* })?
        $(kernels { $($(#[$kernel_doc:meta])* $kernels:ident<$variant:ty, $params:ty> = $definition:expr;)* })?
    ) => {
        $($($(#[$constant_doc])* pub const $constant: usize = $value;)*)?
        $($(
            $(#[$enum_doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub enum $enum { #[default] $($(#[$member_doc])* $member),+ }

            impl $crate::launch::fields::Field for $enum {
                type Value = Self;

                fn declare(name: &str) -> String {
                    format!("{} {name}", stringify!($enum))
                }

                fn encode(value: &Self, to: &mut $crate::launch::fields::Encoder) {
                    <u32 as $crate::launch::fields::Field>::encode(&(*value as usize), to)
                }
            }
        )*)?
        $($(
            $(#[$doc])*
            #[derive(Default)]
            pub struct $struct { $($(#[$field_doc])* pub $field: <$type as $crate::launch::fields::Field>::Value),+ }

            impl $crate::launch::fields::Field for $struct {
                type Value = Self;

                fn declare(name: &str) -> String {
                    format!("{} {name}", concat!(stringify!($struct) $(, "<", stringify!($generic), ">")?))
                }

                /// Every struct has a field of eight bytes, or the check of its size fails.
                fn encode(value: &Self, to: &mut $crate::launch::fields::Encoder) {
                    to.align(8);
                    $(<$type as $crate::launch::fields::Field>::encode(&value.$field, to);)+
                    to.align(8);
                }
            }
        )*)?
        $($($(#[$kernel_doc])* pub static $kernels: $crate::launch::kernel::Kernels<$variant, $params> = $definition;)*)?

        pub static DECLARED: $crate::launch::declare::Declared = $crate::launch::declare::Declared {
            header: || [
                $($(format!("constexpr int {} = {};\n", stringify!($constant), $constant),)*)?
                $($(format!(
                    "enum {} : unsigned {{ {} }};\n",
                    stringify!($enum),
                    [$(stringify!($member)),+].map($crate::launch::declare::screaming).join(", "),
                ),)*)?
                $($(format!(
                    "#define FIELDS_OF_{} {}\n",
                    stringify!($struct),
                    [$(<$type as $crate::launch::fields::Field>::declare(stringify!($field))),+].join("; "),
                ),)*)?
            ].concat(),
            kernels: &[$($(&$kernels),*)?],
        };
    };
}
pub(crate) use declare;

declare! {
    constants {
        /// A block's, unless its kernel says otherwise.
        THREADS = 256;
        WARP = 32;
        MAX_RANK = 16;
        /// The axes of the kernels that small calls use. A launch takes a nanosecond longer for each 1.5 bytes of parameters.
        USUAL_RANK = 6;
        /// The most in one launch's walk: kernels count them in 32 bits, with room to overshoot.
        MAX_POSITIONS = 1 << 30;
    }
    enums {
        /// How an operand lies along the axis that packs follow.
        Mode {
            /// Every whole pack is contiguous and aligned.
            Dense,
            /// Contiguous along the axis.
            Unit,
            /// Contiguous backwards.
            Reversed,
            /// Broadcast along the axis.
            Constant,
            Strided,
            /// Not in memory: a kernel's parameter.
            Scalar,
            /// Contiguous along the other axis of a tile, and so read through shared memory.
            Staged,
            /// An output that is contiguous for as far as a pack can reach.
            Joined,
        }
    }
}

impl Mode {
    /// For an operand of `width` bytes whose neighbours in a pack are `stride` bytes apart.
    pub fn along(stride: isize, width: usize) -> Mode {
        match stride {
            0 => Mode::Constant,
            _ if stride == width as isize => Mode::Unit,
            _ if stride == -(width as isize) => Mode::Reversed,
            _ => Mode::Strided,
        }
    }

    /// Three bits for each operand.
    pub fn pack(modes: impl IntoIterator<Item = Mode>) -> u64 {
        modes.into_iter().enumerate().map(|(operand, mode)| (mode as u64) << (3 * operand)).sum()
    }

    /// Whether this is an operand's among packed modes.
    pub fn is_of(self, operand: usize, modes: u64) -> bool {
        modes >> (3 * operand) & 7 == self as u64
    }
}
