//! Writes the CUDA program of a pairwise job.
//!
//! Node n is the array `xn` over the depth. One that varies with the row alone has such an array for each row.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::Pairs;
use super::graph::{Graph, Node, Source, Sweep, folding, length_of};
use super::tiling::Tiling;
use crate::launch::kernel::{Taking, Variant};
use crate::primitives::kernels::pairs::{PAIRS, PairsParams};
use crate::primitives::map::Fold;
use crate::primitives::map::fused::{self, Calls, Style};
use crate::primitives::reduce::{Statistic, options};

pub fn kernel(pairs: &Pairs, modes: u64) -> Taking<PairsParams> {
    let style = Style { lanes: 1, depth: 1, rank: pairs.axes.walk.axes.len(), modes };
    // One job can have many programs, which the cache of kernels tells apart by their template argument.
    let text = program(pairs);
    let argument = format!("Program /* {:x} */", Sha256::digest(&text));
    fused::compiled(&PAIRS, argument, pairs.job, style, || (text, String::new()))
}

fn program(Pairs { axes, graph, tiling, .. }: &Pairs) -> String {
    let mut writer = Writer { graph, calls: Calls::default(), text: String::new(), known: Vec::new() };
    let stores = |writer: &Writer, staged: &[usize], column: &str| -> String {
        let store = |(output, &result): (usize, &usize)| {
            let (length, value) = (axes.operands[output].length, writer.along_depth(result, staged));
            format!("block.template write<{output}, {length}>(r, {column}, {value});\n")
        };
        graph.results.iter().enumerate().map(store).collect()
    };
    if graph.stores_pairs() {
        let stores = stores(&writer, &graph.sweeps[0].staged, "j");
        writer.sweep(&graph.sweeps[0], &format!("if (block.has_row(r)) {{\n{stores}}}\n"));
    } else {
        graph.sweeps.iter().for_each(|sweep| writer.sweep(sweep, ""));
        writer.hold(&graph.results);
        let stores = stores(&writer, &[], "0");
        let _ = writeln!(writer.text, "EACH(r, ROWS) if (block.leads(r)) {{\n{stores}}}");
    }
    let Tiling { rows, batch, tile, packs, record_bytes } = tiling;
    let (reduces_rows, rounds, speculates) = (axes.reduces_rows, graph.rounds(), graph.speculates());
    format!(
        "{}namespace cuarray {{\nstruct Program {{\n\
         static constexpr int ROWS = {rows}, BATCH = {batch}, TILE = {tile}, PACKS = {packs};\n\
         static constexpr bool REDUCES_ROWS = {reduces_rows}, ROUNDS = {rounds}, SPECULATES = {speculates};\n\
         static constexpr int RECORDS = REDUCES_ROWS ? 1 : ROWS, RECORD_BYTES = {record_bytes};\n\
         template <class S, class K> CUARRAY_INLINE static void run(const S& settings, const K& block) {{\n\
         Speculation<false> speculation;\n{}}}\n}};\n}}\n",
        writer.calls.definitions(),
        writer.text
    )
}

struct Writer<'a> {
    graph: &'a Graph<'a>,
    calls: Calls<'a>,
    text: String,
    /// The nodes that have been computed outside the sweeps.
    known: Vec<usize>,
}

impl<'a> Writer<'a> {
    /// Element `d` of a node, for row `r` and the present column. Those `staged` are members of that.
    fn element(&self, index: usize, staged: &[usize]) -> String {
        let Node { varies_with_row, varies_with_column, length, .. } = self.graph.nodes[index];
        let column = if staged.contains(&index) { "column." } else { "" };
        let row = if varies_with_row && !varies_with_column { "[r]" } else { "" };
        format!("{column}x{index}{row}[{}]", if length > 1 { "d" } else { "0" })
    }

    fn along_depth(&self, index: usize, staged: &[usize]) -> String {
        format!("[&](int d) {{ return {}; }}", self.element(index, staged))
    }

    /// Declares a node, unless it is staged, and computes it.
    fn compute(&mut self, index: usize, staged: &[usize]) -> String {
        let Node { source, dtype, ref inputs, varies_with_row, varies_with_column, length, .. } =
            self.graph.nodes[index];
        let (rows, each_row) =
            if varies_with_row && !varies_with_column { ("[ROWS]", "EACH(r, ROWS) ") } else { ("", "") };
        let declaration =
            if staged.contains(&index) { String::new() } else { format!("{dtype} x{index}{rows}[{length}];\n") };
        let own = self.element(index, staged);
        let arguments: Vec<_> = inputs.iter().map(|&input| self.element(input, staged)).collect();
        let terms = inputs.iter().map(|&input| self.along_depth(input, staged)).collect::<Vec<_>>().join(", ");
        let value = match source {
            Source::Memory(operand) => {
                let (row, column) =
                    (if varies_with_row { "r" } else { "0" }, if varies_with_column { "j" } else { "0" });
                let array = &own[..own.len() - "[d]".len()];
                return format!("{declaration}{each_row}block.template read<{operand}>({array}, {row}, {column});\n");
            }
            Source::Scalar(number) => format!("get<{dtype}>(settings.scalar[{number}], 0)"),
            Source::Call(function) => self.calls.of(function, &arguments),
            Source::Speculative(op) => format!("speculative::{}(speculation, {})", op.name(), arguments.join(", ")),
            Source::Inner(number, fold) => {
                let (reducer, options) = (folding(fold).arguments(), options_of(number, fold));
                format!("cast<{dtype}>(reduce_depth<{reducer}, {}>({options}, {terms}))", length_of(fold))
            }
            Source::Outer(..) => format!("cast<{dtype}>(total{index}.result(r, d))"),
            Source::Fused(function, length) => format!("speculative::{function}<{length}>(speculation, {terms})"),
        };
        format!("{declaration}{each_row}EACH(d, {length}) {own} = opaque({value}, settings.zero);\n")
    }

    /// Computes nodes that do not vary with the column. Each waits until it is needed, so as to spare registers.
    fn hold(&mut self, wanted: &[usize]) {
        let is_total = |node: usize| matches!(self.graph.nodes[node].source, Source::Outer(..));
        let (mut nodes, read) = self.graph.needed(wanted, |node| !self.known.contains(&node) && !is_total(node));
        nodes.extend(read.into_iter().filter(|node| !self.known.contains(node)));
        nodes.sort();
        for node in nodes {
            let statements = self.compute(node, &[]);
            self.text += &statements;
            self.known.push(node);
        }
    }

    /// `stores` are the last statements for each pair.
    fn sweep(&mut self, Sweep { totals, per_pair, per_column, staged, held }: &Sweep, stores: &str) {
        self.hold(held);
        let nodes = &self.graph.nodes;
        let [stage, mut pair]: [String; 2] =
            [per_column, per_pair].map(|own| own.iter().map(|&node| self.compute(node, staged)).collect());
        let (mut names, mut offset) = (String::new(), 0);
        for &total in totals {
            let Node { source: Source::Outer(number, fold), length, ref inputs, .. } = nodes[total] else { continue };
            let (reducer, options) = (folding(fold).arguments(), options_of(number, fold));
            let term = format!("cast<{reducer}::In>({})", self.element(inputs[0], staged));
            let _ = writeln!(self.text, "Total<Program, {reducer}, {length}, {offset}> total{total}{{{options}}};");
            let _ = writeln!(pair, "EACH(d, {length}) total{total}.terms[r][d][k] = {term};");
            let _ = write!(names, ", total{total}");
            offset += nodes[total].record_bytes();
        }
        // With the widest first, there is no padding between the members.
        let mut members = staged.clone();
        members.sort_by_key(|&node| std::cmp::Reverse(nodes[node].dtype.size()));
        let members: String =
            members.iter().map(|&node| format!("{} x{node}[{}]; ", nodes[node].dtype, nodes[node].length)).collect();
        let _ = writeln!(
            self.text,
            "{{\nstruct Column {{ {members}}};\n\
             const auto stage = [&](Column& column, u32 j) {{\n{stage}}};\n\
             const auto pair = [&](auto& speculation, const Column& column, int r, int k, u32 j) {{\n\
             {pair}{stores}}};\n\
             if (!block.template sweep<Column>(stage, pair{names})) return;\n}}"
        );
    }
}

fn options_of(number: usize, fold: &Fold) -> String {
    let known = options(Statistic::Of(fold.reduction), fold.dtype, length_of(fold));
    format!("block.options({number}, {}ull, {})", known.flip, known.divisor != 1.0)
}
