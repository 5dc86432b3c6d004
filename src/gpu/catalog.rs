//! The list of prebuilt kernels. The build script shares this file, and compiles each of them.

use super::source::{ANY_RANK, Body, Entry, Pattern, Reducer, call, each_lane, lane};
use crate::dtype::DType;
use crate::ops::table::{Builtin, Cost, Op};

/// The elementwise functions that share a kernel, which switches between them: most of a kernel is its
/// loads and stores, and those depend on the widths alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    /// Of the result, then the operands; zero past the last.
    widths: [u8; 4],
    /// A kernel has the registers of its costliest function, so those are kept apart.
    cost: Cost,
}

impl Family {
    pub fn of(function: Builtin) -> Family {
        let mut widths = [function.result_type().size() as u8, 0, 0, 0];
        for (width, dtype) in widths[1..].iter_mut().zip(function.operand_types()) {
            *width = dtype.size() as u8;
        }
        let cost = match function {
            Builtin::Op(op, dtype) => match op.row().cost {
                Cost::Medium if !dtype.is_float() => Cost::Heavy,
                Cost::Light if dtype.is_complex() && matches!(op, Op::Abs | Op::Sign) => Cost::Heavy,
                cost => cost.max(Cost::Light),
            },
            Builtin::Cast { .. } => Cost::Light,
        };
        Family { widths, cost }
    }

    /// Whether there is a tiled kernel too; the others' transposed operands are copied first.
    pub fn has_tiles(self) -> bool {
        let [result, first, second, third] = self.widths;
        self.cost == Cost::Light && first == result && (second == result || second == 0) && third == 0
    }

    fn statements(self) -> String {
        let cases = functions().filter(|&function| Family::of(function) == self).map(|function| {
            let arguments: Vec<_> = function.operand_types().enumerate().map(|(i, dtype)| lane(i + 1, dtype)).collect();
            let lanes = each_lane(&format!("put(packs[0], e, {});", call(function, &arguments)));
            format!("case {}:\n{lanes}break;\n", function.code())
        });
        format!("switch (settings.code) {{\n{}}}\n", cases.collect::<String>())
    }
}

fn functions() -> impl Iterator<Item = Builtin> {
    let of_type = |dtype| {
        let ops = Op::ALL.iter().filter(move |op| op.accepts(dtype)).map(move |&op| Builtin::Op(op, dtype));
        ops.chain(DType::ALL.map(|to| Builtin::Cast { from: dtype, to }))
    };
    DType::ALL.into_iter().flat_map(of_type).filter(|&function| function.canonical() == function)
}

/// The samplers of `cuda/random.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampler {
    Uniform,
    Normal,
    Integers,
    Bernoulli,
}

/// The columns that a thread of the thin product takes; its rows are as many, or one.
pub fn thin_columns(dtype: DType) -> usize {
    (16 / dtype.size()).min(4)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prebuilt {
    Map(Pattern, Family),
    Reduce(Pattern),
    Partials(Reducer, DType),
    Softmax(DType),
    SoftmaxGrad(DType),
    /// Either of those, for lines that lie side by side.
    SoftmaxAcross(DType),
    LayerNorm(DType),
    Scan(DType),
    Random(Sampler, DType),
    Sequence(DType),
    Product(DType),
    /// With the rows that a thread takes.
    Thin(DType, usize),
    Even(DType, usize),
    Deep(DType),
    Split,
    SplitProduct,
    Correlate(DType),
    Join,
    Take,
    PutElect,
    PutWrite,
    /// With the type of a key.
    SortLines(DType),
    SortWords,
    SortResults,
    Deliver,
    Hermitian(DType),
    Factor(DType),
    Jacobi(DType),
    Qr(DType),
    Balance(DType),
    Restore(DType),
    Determinants(DType),
    Origins,
    Convolve(DType),
    Pool(DType),
    PoolGrad(DType),
}

impl Reducer {
    /// The element type whose kernel serves `dtype`, if one does.
    pub fn canonical(self, dtype: DType) -> Option<DType> {
        match self {
            Reducer::Sum | Reducer::Product => Some(if dtype == DType::I64 { DType::U64 } else { dtype }),
            Reducer::Extreme | Reducer::ArgExtreme => (!dtype.is_complex()).then_some(dtype.unsigned()),
            Reducer::Variance | Reducer::Norm => dtype.is_inexact().then_some(dtype),
            Reducer::SoftmaxLine => dtype.is_float().then_some(dtype),
        }
    }
}

impl Prebuilt {
    pub fn all() -> Vec<Prebuilt> {
        use Prebuilt::*;
        use Reducer::{ArgExtreme, Extreme, Norm, SoftmaxLine, Sum, Variance};

        let mut all = vec![Join, Take, PutElect, PutWrite, SortWords, SortResults, Deliver, Split, SplitProduct];
        all.extend([DType::U16, DType::U32, DType::U64].map(SortLines));
        all.extend([DType::F32, DType::C32].map(Product));
        for family in functions().map(Family::of) {
            if !all.contains(&Map(Pattern::Flat, family)) {
                let patterns = [Pattern::Flat, Pattern::Tiled, Pattern::Oblong];
                all.extend(patterns.map(|pattern| Map(pattern, family)).iter().take(if family.has_tiles() {
                    3
                } else {
                    1
                }));
            }
        }
        for dtype in DType::ALL {
            for reducer in [Sum, Reducer::Product, Extreme, ArgExtreme, Variance, Norm, SoftmaxLine] {
                if reducer.canonical(dtype) == Some(dtype) {
                    all.extend([Pattern::Short, Pattern::Rows, Pattern::Columns].map(|of| Reduce(of(reducer, dtype))));
                    all.push(Partials(reducer, dtype));
                    all.extend((reducer == Sum).then_some(Scan(dtype)));
                }
            }
            if dtype.is_float() {
                all.extend([Softmax(dtype), SoftmaxGrad(dtype), SoftmaxAcross(dtype), LayerNorm(dtype)]);
                all.extend([Random(Sampler::Uniform, dtype), Random(Sampler::Normal, dtype)]);
            }
            if dtype.is_inexact() && thin_columns(dtype) > 1 {
                all.extend([Even(dtype, 1), Even(dtype, thin_columns(dtype))]);
                all.extend((dtype.wide() == dtype).then_some(Deep(dtype)));
            }
            if dtype == DType::Bool {
                all.push(Random(Sampler::Bernoulli, dtype));
            } else if !dtype.is_signed() {
                all.extend([Sequence(dtype), Correlate(dtype), Thin(dtype, 1)]);
                all.extend((thin_columns(dtype) > 1).then(|| Thin(dtype, thin_columns(dtype))));
                all.extend([Random(Sampler::Integers, dtype), Product(dtype)].iter().filter(|_| dtype.is_integer()));
            }
        }
        if cfg!(feature = "fft") {
            all.extend([DType::C32, DType::C64].map(Hermitian));
        }
        if cfg!(feature = "linalg") {
            let fields = DType::ALL.into_iter().filter(|dtype| dtype.is_field());
            let kernels = [Factor, Jacobi, Qr, Balance, Restore, Determinants];
            all.extend(fields.flat_map(|dtype| kernels.map(|kernel| kernel(dtype))).chain([Origins]));
        }
        for dtype in DType::ALL.into_iter().filter(|dtype| cfg!(feature = "nn") && dtype.is_float()) {
            all.extend([Convolve(dtype), Pool(dtype), PoolGrad(dtype)]);
        }
        all
    }

    /// The kernel's symbol, such as `cuarray_kernel_reduce_rows_sum_f32`.
    pub fn name(self) -> String {
        let described = format!("cuarray kernel {self:?}").to_lowercase();
        let words = described.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !["", "0", "family", "widths", "cost"].contains(word)).collect::<Vec<_>>().join("_")
    }

    pub fn entry(self) -> Entry {
        use Prebuilt::*;
        let name = self.name();
        let plain = |header, params, function: &str| Entry::new(&name, header, params, function);
        let with_body = |pattern: Pattern, widths: &[usize], statements: &str| {
            let (scalars, body) = (widths.len() - 1, format!("Body_{name}"));
            let definition =
                Body { pattern, outputs: 1, widths, scalars, rank: ANY_RANK, modes: None, is_brief: false, statements };
            let entry = pattern.entry(&name, &body);
            Entry { definition: definition.definition(&body) + &entry.definition, ..entry }
        };
        match self {
            Map(pattern, family) => {
                let widths: Vec<_> = family.widths.into_iter().map(usize::from).filter(|&width| width > 0).collect();
                let entry = with_body(pattern, &widths, &family.statements());
                let is_lean = family.cost != Cost::Heavy && matches!(family.widths, [2 | 4, 2 | 4, 2 | 4, 0]);
                if pattern == Pattern::Flat && is_lean { entry.at_full_occupancy() } else { entry }
            }
            Reduce(pattern @ (Pattern::Short(_, dtype) | Pattern::Rows(_, dtype) | Pattern::Columns(_, dtype))) => {
                with_body(pattern, &[dtype.size(); 2], "packs[0] = packs[1];")
            }
            Reduce(pattern) => unreachable!("{pattern:?} does not reduce"),
            Partials(reducer, dtype) => {
                plain("reduce.cuh", "PartialsParams", &format!("reduce_partials<reducers::{reducer:?}<{dtype}>>"))
            }
            Softmax(dtype) => plain("normalize.cuh", "NormalizeParams", &format!("softmax<{dtype}>")),
            SoftmaxGrad(dtype) => plain("normalize.cuh", "NormalizeParams", &format!("softmax_grad<{dtype}>")),
            SoftmaxAcross(dtype) => plain("normalize.cuh", "NormalizeParams", &format!("softmax_across<{dtype}>")),
            LayerNorm(dtype) => plain("normalize.cuh", "NormalizeParams", &format!("layer_norm<{dtype}>")),
            Thin(dtype, rows) => plain(
                "product_thin.cuh",
                "ThinParams",
                &format!("product_thin<{dtype}, {rows}, {}>", thin_columns(dtype)),
            ),
            Even(dtype, rows) => plain(
                "product_even.cuh",
                "ThinParams",
                &format!("product_even<{dtype}, {rows}, {}>", thin_columns(dtype)),
            ),
            Deep(dtype) => plain("product_even.cuh", "DeepParams", &format!("product_deep<{dtype}>")),
            Scan(dtype) => plain("scan.cuh", "ScanParams", &format!("scan<{dtype}>")),
            Random(sampler, dtype) => plain("random.cuh", "RandomParams", &format!("random<{sampler:?}<{dtype}>>")),
            Sequence(dtype) => plain("sequence.cuh", "SequenceParams", &format!("sequence<{dtype}>")),
            Product(dtype) => plain("product.cuh", "ProductParams", &format!("product<{dtype}>")),
            Correlate(dtype) => plain("correlate.cuh", "CorrelateParams", &format!("correlate<{dtype}>")),
            Split => plain("split.cuh", "SplitParams", "split"),
            SplitProduct => plain("product_split.cuh", "SplitProductParams", "product_split"),
            Join => plain("join.cuh", "JoinParams", "join"),
            Take => plain("indexing.cuh", "IndexParams", "take"),
            PutElect => plain("indexing.cuh", "IndexParams", "put_elect"),
            PutWrite => plain("indexing.cuh", "IndexParams", "put_write"),
            SortLines(key) => plain("sort.cuh", "SortLinesParams", &format!("sort_lines<{key}>")),
            SortWords => plain("sort.cuh", "SortWordsParams", "sort_words"),
            SortResults => plain("sort.cuh", "SortWordsParams", "sort_results"),
            Hermitian(dtype) => plain("hermitian.cuh", "HermitianParams", &format!("hermitian<{dtype}>")),
            Factor(dtype) => plain("factor.cuh", "FactorParams", &format!("factor<{dtype}>")),
            Jacobi(dtype) => plain("jacobi.cuh", &format!("JacobiParams<{dtype}>"), &format!("jacobi<{dtype}>")),
            Qr(dtype) => plain("qr.cuh", &format!("QrParams<{dtype}>"), &format!("qr<{dtype}>")),
            Origins => plain("factor.cuh", "OriginParams", "find_origins"),
            Balance(dtype) => plain("balance.cuh", &format!("BalanceParams<{dtype}>"), &format!("balance<{dtype}>")),
            Restore(dtype) => plain("balance.cuh", &format!("RestoreParams<{dtype}>"), &format!("restore<{dtype}>")),
            Determinants(dtype) => {
                plain("factor.cuh", &format!("DeterminantParams<{dtype}>"), &format!("determinants<{dtype}>"))
            }
            Convolve(dtype) => plain("window.cuh", "ConvolveParams", &format!("convolve<{dtype}>")),
            Pool(dtype) => plain("window.cuh", "PoolParams", &format!("pool<{dtype}>")),
            PoolGrad(dtype) => plain("window.cuh", "PoolParams", &format!("pool_grad<{dtype}>")),
            Deliver => plain("deliver.cuh", "DeliverParams", "deliver"),
        }
    }
}
