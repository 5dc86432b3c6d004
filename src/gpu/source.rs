//! The CUDA source that joins functors to kernels, prebuilt or compiled at run time. The build script shares this file.

use crate::dtype::DType;
use crate::ops::table::Builtin;

/// How an operand lies along the axis that packs follow. Mirrors `Mode` in `cuda/pack.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Dense,
    Unit,
    Reversed,
    Constant,
    Strided,
    Scalar,
    Staged,
    Joined,
}

impl Mode {
    #[inline]
    pub fn pack(modes: impl IntoIterator<Item = Mode>) -> u64 {
        modes.into_iter().enumerate().map(|(operand, mode)| (mode as u64) << (3 * operand)).sum()
    }
}

/// The rank of a kernel that takes any; `MAX_RANK` in `cuda/walk.cuh`.
pub const ANY_RANK: usize = 16;

/// The reducers of `cuda/reducers.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    Sum,
    Product,
    Extreme,
    ArgExtreme,
    Variance,
    Norm,
    SoftmaxLine,
}

/// A kernel that applies a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    Flat,
    /// Flat, with one element in a pack, so that a warp writes neighbours where a pack could not. Never prebuilt.
    Scattered,
    Tiled,
    Oblong,
    Short(Reducer, DType),
    Rows(Reducer, DType),
    Columns(Reducer, DType),
}

impl Pattern {
    /// The elements in a pack, for operands of at most `width` bytes. Reducers hold a partial result for each.
    pub fn lanes(self, width: usize) -> usize {
        (16 >> width.trailing_zeros()).min(match self {
            Pattern::Rows(Reducer::ArgExtreme, _) | Pattern::Columns(..) => 8,
            Pattern::Scattered => 1,
            _ => 16,
        })
    }

    /// The packs that a thread computes side by side.
    pub fn depth(self, inputs: usize, is_brief: bool) -> usize {
        match self {
            Pattern::Flat if inputs <= 1 => 2,
            Pattern::Scattered => 2,
            Pattern::Rows(..) | Pattern::Columns(..) if is_brief && inputs <= 2 => 4,
            _ => 1,
        }
    }

    /// The kernel `name`, applying the struct `body`.
    pub fn entry(self, name: &str, body: &str) -> Entry {
        let reducing = |function, reducer, dtype| format!("{function}<reducers::{reducer:?}<{dtype}>>");
        let (header, params, function) = match self {
            Pattern::Flat | Pattern::Scattered => ("map.cuh", "FlatParams", "map".to_owned()),
            Pattern::Tiled => ("map_tiled.cuh", "TiledParams", "map_tiled".to_owned()),
            Pattern::Oblong => ("map_oblong.cuh", "OblongParams", "map_oblong".to_owned()),
            Pattern::Short(reducer, dtype) => {
                ("reduce_short.cuh", "ShortParams", reducing("reduce_short", reducer, dtype))
            }
            Pattern::Rows(reducer, dtype) => ("reduce.cuh", "ReduceParams", reducing("reduce_rows", reducer, dtype)),
            Pattern::Columns(reducer, dtype) => {
                ("reduce.cuh", "ReduceParams", reducing("reduce_columns", reducer, dtype))
            }
        };
        Entry::new(name, header, &format!("{params}<{body}>"), &function)
    }
}

/// A kernel's definition, and the header that it needs.
pub struct Entry {
    pub header: &'static str,
    pub definition: String,
}

impl Entry {
    /// Caps the registers, for a kernel that needs every thread that it can get.
    pub fn at_full_occupancy(self) -> Entry {
        Entry { definition: self.definition.replace("bounds__(THREADS)", "bounds__(THREADS, FULL_OCCUPANCY)"), ..self }
    }

    pub fn new(name: &str, header: &'static str, params: &str, function: &str) -> Entry {
        let bounds = match header {
            "normalize.cuh" => "NORMALIZE_THREADS",
            "product_thin.cuh" if function.contains(", 1, 4>") => "THREADS, 4",
            "product_thin.cuh" => "THREADS, 2",
            "product_even.cuh" if function.contains("deep") => "THREADS, 2",
            "balance.cuh" => "BALANCE_THREADS",
            "qr.cuh" => "32 * QR_WARPS",
            "product_split.cuh" => "384, 1",
            "scan.cuh" if function.ends_with("f16>") || function.ends_with("f32>") => "THREADS, FULL_OCCUPANCY",
            "scan.cuh" => "THREADS, 4",
            "window.cuh" if function.starts_with("pool") && !function.ends_with("f64>") => "THREADS, FULL_OCCUPANCY",
            _ => "THREADS",
        };
        let definition = format!(
            "extern \"C\" __global__ void __launch_bounds__({bounds}) {name}(const __grid_constant__ {params} p) \
             {{ {function}(p); }}\n"
        );
        Entry { header, definition }
    }
}

/// What `cuda/body.cuh` asks of a body.
pub struct Body<'a> {
    pub pattern: Pattern,
    pub outputs: usize,
    /// Of the outputs, then the inputs.
    pub widths: &'a [usize],
    pub scalars: usize,
    pub rank: usize,
    /// `None` where the kernel is told at run time.
    pub modes: Option<u64>,
    /// Whether the statements come to a few instructions.
    pub is_brief: bool,
    /// Statements that compute the output packs.
    pub statements: &'a str,
}

impl Body<'_> {
    pub fn definition(&self, name: &str) -> String {
        let Body { pattern, outputs, widths, rank, statements, .. } = *self;
        let lanes = pattern.lanes(widths.iter().copied().max().unwrap_or(1));
        let (depth, scalars) = (pattern.depth(widths.len() - outputs, self.is_brief), self.scalars.max(1));
        let widths = widths.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let modes = self.modes.map_or("ANY_MODES".to_owned(), |modes| format!("{modes}ull"));
        let cleared: String = (0..outputs).map(|output| format!("packs[{output}] = Pack{{}}; ")).collect();
        format!(
            "struct {name} : Operands<{outputs}, {widths}> {{\n\
             static constexpr int SCALARS = {scalars}, RANK = {rank}, LANES = {lanes}, DEPTH = {depth};\n\
             static constexpr u64 MODES = {modes};\n\
             template <int V> CUARRAY_INLINE static void apply(const Settings<SCALARS>& settings, Pack* packs) {{\n\
             {cleared}\n{statements}}}\n}};\n"
        )
    }
}

/// A loop of `statements` over the lanes `e` of a pack.
pub fn each_lane(statements: &str) -> String {
    format!("#pragma unroll\nfor (int e = 0; e < V; ++e) {{ {statements} }}\n")
}

/// Lane `e` of an operand's pack.
pub fn lane(operand: usize, dtype: DType) -> String {
    format!("get<{dtype}>(packs[{operand}], e)")
}

/// `function` applied to `arguments` and rounded to its result's type.
pub fn call(function: Builtin, arguments: &[String]) -> String {
    let value = match function {
        Builtin::Op(op, dtype) => {
            let functors = if dtype == DType::F16 { "ops::for_f16" } else { "ops" };
            format!("{functors}::{}(wide({}))", op.name(), arguments.join("), wide("))
        }
        Builtin::Cast { .. } => arguments[0].clone(),
    };
    format!("cast<{}>({value})", function.result_type())
}
