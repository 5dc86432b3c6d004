//! Every operation, on every element type and layout, against the CPU on dense arrays.
//! On the CPU this shows that layouts change nothing; on a GPU, that it gives the CPU's answers.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, without_fusion};
use cuarray::{DynExpr, Op, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::accuracy::{Failures, check};
use crate::operation::{REDUCTIONS, elementwise, run};
use crate::samples::Values::{self, *};
use crate::samples::{FORMS, Form, WRITABLE, arrange, cpu, mirror, seeded, shard, values};

crate::tests! {
    Both: elementwise_operations, casts, copies_of_many_shapes, tiles, reductions, long_reductions, normalizations, running_sums, sorting,
        large_arrays,
        indexing, products, products_lose_no_term, products_into_views, correlations;
}

struct Table<'a> {
    stream: &'a Stream,
    is_due: Box<dyn FnMut() -> bool>,
    rng: SmallRng,
    failures: Failures,
}

impl Table<'_> {
    fn run(stream: &Stream, cases: impl FnOnce(&mut Table) -> Result<()>) -> Result<()> {
        let mut table = Table { stream, is_due: Box::new(shard()), rng: seeded(1), failures: Failures::default() };
        cases(&mut table)?;
        table.failures.finish()
    }

    fn values(&mut self, dtype: DType, shape: &[usize], kind: Values) -> Result<DynTensor> {
        values(&mut self.rng, dtype, shape, kind)
    }

    /// The first input takes `form`; the others, and an elementwise operation's destination, random ones.
    fn case(&mut self, name: &str, inputs: &[DynTensor], form: Form) -> Result<()> {
        let mut forms: Vec<_> = inputs.iter().map(|_| FORMS[self.rng.random_range(0..FORMS.len())]).collect();
        forms[0] = form;
        let destination = FORMS[self.rng.random_range(0..WRITABLE)];
        if !(self.is_due)() {
            return Ok(());
        }
        let (mut placed, mut dense) = (Vec::new(), Vec::new());
        for (input, &form) in inputs.iter().zip(&forms) {
            let arranged = arrange(&cpu(), input, form)?;
            dense.push(arranged[0].deep_clone()?);
            placed.extend(mirror(self.stream, &arranged)?.into_iter().take(1));
        }

        let outcome = run(name, &dense).and_then(|expected| {
            // Each layout of an operation that has steps would compile kernels of its own.
            let actual = if form == Form::Dense { run(name, &placed) } else { without_fusion(|| run(name, &placed)) }?;
            let actual = actual.to_device(&cpu())?;
            check(name, &dense, &actual, &expected).or_else(|mismatch| match name {
                // Equal terms all round one way, so the CPU's own sum can be the one that is far from the truth.
                "matmul" => check(name, &dense, &actual, &precise_product(&dense)?),
                _ => Err(mismatch),
            })?;
            let Some(expression) = elementwise(name, &placed) else { return Ok(()) };
            let zeros = DynTensor::filled(&cpu(), actual.shape(), Scalar::from(0).cast(actual.dtype()))?;
            let [mut view, whole] = mirror(self.stream, &arrange(&cpu(), &zeros, destination)?)?;
            let [_, expected_whole] = arrange(&cpu(), &actual, destination)?;
            view.assign(expression)?;
            compare(&whole, &expected_whole, Tolerance::EXACT)
        });
        let shapes: Vec<_> = inputs.iter().map(|input| input.shape()).collect();
        self.failures
            .note(outcome, || format!("{name} {} {shapes:?} {forms:?} into {destination:?}", inputs[0].dtype()));
        Ok(())
    }

    fn every_form(&mut self, name: &str, inputs: &[DynTensor]) -> Result<()> {
        FORMS.into_iter().try_for_each(|form| self.case(name, inputs, form))
    }

    /// Joins two views of the input, whose axes are in a random order.
    fn permuted(&mut self, input: &DynTensor) {
        let mut order: Vec<_> = (0..input.rank()).collect();
        order.shuffle(&mut self.rng);
        let (form, flipped) = (FORMS[self.rng.random_range(0..FORMS.len())], self.rng.random_range(0..input.rank()));
        if !(self.is_due)() {
            return;
        }
        let on = |stream: &Stream| {
            let [array, _] = arrange(stream, input, form)?;
            concat(0, [array.permute(&order)?, array.permute(&order)?.flip(flipped)?])
        };
        let outcome = cuarray::testing::check_against_cpu(self.stream.device(), Tolerance::EXACT, on);
        self.failures.note(outcome, || format!("permute {} {:?} {form:?} to {order:?}", input.dtype(), input.shape()));
    }

    fn some_forms(&mut self, name: &str, inputs: &[DynTensor]) -> Result<()> {
        let other = FORMS[self.rng.random_range(1..FORMS.len())];
        [Form::Dense, other].into_iter().try_for_each(|form| self.case(name, inputs, form))
    }
}

fn precise_product(operands: &[DynTensor]) -> Result<DynTensor> {
    let dtype = operands[0].dtype();
    let precise = if dtype.is_integer() {
        dtype
    } else if dtype.is_complex() {
        DType::C64
    } else {
        DType::F64
    };
    let [a, b] = [0, 1].map(|operand| DynExpr::from(&operands[operand]).cast(precise));
    DynExpr::from(a.matmul(b)?).cast(dtype).eval()
}

fn dtypes(keep: impl Fn(DType) -> bool) -> impl Iterator<Item = DType> {
    DType::ALL.into_iter().filter(move |&dtype| keep(dtype))
}

fn elementwise_operations(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for (&op, dtype) in
            Op::ALL.iter().flat_map(|op| dtypes(|dtype| op.accepts(dtype)).map(move |dtype| (op, dtype)))
        {
            let inputs = |table: &mut Table, shape: &[usize]| {
                let operand = |(place, of): (usize, DType)| match (op, place) {
                    (Op::Powi, 1) => {
                        DynExpr::apply(Op::Rem, [table.values(of, shape, Wild)?.into(), Scalar::from(9).into()]).eval()
                    }
                    _ => table.values(of, shape, Wild),
                };
                op.operand_types(dtype).enumerate().map(operand).collect::<Result<Vec<_>>>()
            };
            let odd = inputs(table, &[7, 53])?;
            table.every_form(op.name(), &odd)?;
            for (shape, form) in [(&[67, 65][..], Form::Transposed), (&[3, 0], Form::Dense), (&[], Form::Misaligned)] {
                let inputs = inputs(table, shape)?;
                table.case(op.name(), &inputs, form)?;
            }
            // Each operand in turn as a scalar parameter, which must act as the same value in an array.
            for place in (0..odd.len()).filter(|_| odd.len() > 1 && (table.is_due)()) {
                let mut arrays = odd.iter().map(|input| input.to_device(stream)).collect::<Result<Vec<_>>>()?;
                let value = cuarray::testing::scalars(&odd[place])?[5];
                arrays[place] = DynTensor::filled(stream, &[], value)?;
                let with_scalar =
                    arrays.iter().enumerate().map(|(i, array)| if i == place { value.into() } else { array.into() });
                let outcome =
                    compare(&DynExpr::apply(op, with_scalar).eval()?, &run(op.name(), &arrays)?, Tolerance::EXACT);
                table.failures.note(outcome, || format!("{} {dtype} with {value:?} at {place}", op.name()));
            }
        }
        Ok(())
    })
}

fn casts(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for (from, to) in DType::ALL.into_iter().flat_map(|from| DType::ALL.map(|to| (from, to))) {
            let (name, odd, square) =
                (format!("cast:{to}"), table.values(from, &[7, 53], Wild)?, table.values(from, &[66, 67], Wild)?);
            table.every_form(&name, &[odd])?;
            table.case(&name, &[square], Form::Transposed)?;
        }
        Ok(())
    })
}

const COPIED_SHAPES: [&[usize]; 17] = [
    &[150, 37, 3],
    &[2, 700, 5],
    &[5, 9, 70, 4],
    &[700, 20],
    &[23, 600],
    &[3, 190, 63],
    &[1],
    &[9001],
    &[2000, 3],
    &[3, 2000],
    &[256, 128],
    &[259, 131],
    &[40, 5, 33],
    &[17, 300, 2],
    &[3, 50, 70],
    &[2, 3, 2, 5, 3, 7],
    &[2; 13],
];

/// A type of each width.
const WIDTHS: [DType; 5] = [DType::U8, DType::F16, DType::F32, DType::I64, DType::C64];

fn copies_of_many_shapes(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for (dtype, shape) in WIDTHS.into_iter().flat_map(|dtype| COPIED_SHAPES.map(|shape| (dtype, shape))) {
            let inputs = [table.values(dtype, shape, Tame)?, table.values(dtype, shape, Tame)?];
            table.every_form(&format!("cast:{dtype}"), &inputs[..1])?;
            table.every_form("sub", &inputs)?;
            (0..6).filter(|_| shape.len() > 1).for_each(|_| table.permuted(&inputs[0]));
        }
        Ok(())
    })
}

/// Operands that lie in another order than the result go through tiles from `MIN_POSITIONS` in `src/primitives/map/tiles.rs` on.
fn tiles(stream: &Stream) -> Result<()> {
    const THRESHOLD: usize = 300_000;
    let lengthened = |shape: &[usize]| {
        let (mut shape, count) = (shape.to_vec(), shape.iter().product::<usize>());
        let longest = shape.iter_mut().max().expect("an axis");
        *longest = THRESHOLD.div_ceil(count / *longest);
        shape
    };
    let shapes = COPIED_SHAPES.into_iter().filter(|shape| shape.len() > 1).map(lengthened);
    let shapes: Vec<_> = shapes.chain([vec![THRESHOLD / 500 - 1, 500], vec![THRESHOLD / 500, 500]]).collect();
    Table::run(stream, |table| {
        for dtype in WIDTHS {
            let values = table.values(dtype, &[2 * THRESHOLD], Tame)?;
            for shape in &shapes {
                let part = |start: usize| {
                    values.slice(start..start + shape.iter().product::<usize>())?.reshape(&shape[..])?.to_contiguous()
                };
                table.case("sub", &[part(0)?, part(1001)?], Form::Transposed)?;
                (0..2).try_for_each(|start| part(start).map(|input| table.permuted(&input)))?;
            }
        }
        // Functions without a tiled kernel, which copy the operand first.
        let inputs = [table.values(DType::F32, &[549, 547], Wild)?, table.values(DType::F32, &[549, 547], Wild)?];
        for (name, operands) in [("cast:f64", 1), ("cast:u8", 1), ("sqrt", 1), ("less", 2)] {
            table.case(name, &inputs[..operands], Form::Transposed)?;
        }
        Ok(())
    })
}

fn reduction_values(name: &str) -> Values {
    match name {
        "prod" => NearOne,
        "sum" | "mean" | "var" | "std" => Tame,
        _ => Wild,
    }
}

fn reductions(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for ((name, _), dtype) in
            REDUCTIONS.into_iter().flat_map(|r| dtypes(move |dtype| r.1.accepts(dtype)).map(move |dtype| (r, dtype)))
        {
            let (matrix, cube) = (
                [table.values(dtype, &[19, 75], reduction_values(name))?],
                [table.values(dtype, &[5, 6, 7], reduction_values(name))?],
            );
            for axes in ["", "0", "1"] {
                table.every_form(&format!("{name}:{axes}"), &matrix)?;
            }
            for axes in ["1", "0,2", "0,1", "2"] {
                table.some_forms(&format!("{name}:{axes}"), &cube)?;
            }
            for shape in [[0, 3], [4, 1], [1, 1]] {
                let input = table.values(dtype, &shape, reduction_values(name))?;
                table.case(&format!("{name}:1"), &[input], Form::Dense)?;
            }
        }
        Ok(())
    })
}

/// Lines that take several blocks and launches. Without NaN, so that where the extreme lies matters.
fn long_reductions(stream: &Stream) -> Result<()> {
    let shapes: [(&[usize], &str); 10] = [
        (&[70001], ""),
        (&[3, 33000], "1"),
        (&[66001, 3], "0"),
        (&[2000, 5, 7], "0,2"),
        (&[2, 33001], "0"),
        (&[17000, 4], "0"),
        (&[700, 130], "0"),
        (&[9001, 10], "1"),
        (&[30, 20, 100], "0,2"),
        (&[4, 3000, 6], "1"),
    ];
    Table::run(stream, |table| {
        for (dtype, (shape, axes)) in
            [DType::I8, DType::BF16, DType::F32, DType::C64].into_iter().flat_map(|d| shapes.map(|s| (d, s)))
        {
            let [tame, near_one] = [[table.values(dtype, shape, Tame)?], [table.values(dtype, shape, NearOne)?]];
            for (name, _) in REDUCTIONS.into_iter().filter(|(_, reduction)| reduction.accepts(dtype)) {
                let name = format!("{name}:{axes}");
                if name.starts_with("prod") {
                    table.case(&name, &near_one, Form::Dense)
                } else {
                    table.some_forms(&name, &tame)
                }?;
            }
        }
        Ok(())
    })
}

/// Shapes, each with an axis, whose lines take a part of a thread, a warp, a block, or several blocks.
const LINES: [(&[usize], usize); 18] = [
    (&[5, 1], 1),
    (&[300, 10], 1),
    (&[7, 53], 1),
    (&[7, 53], 0),
    (&[3, 1000], 1),
    (&[3, 4001], 1),
    (&[9, 9001], 1),
    (&[2, 60003], 1),
    (&[5000, 16], 1),
    (&[3, 9, 2600], 1),
    (&[1300, 70], 0),
    (&[20000, 4], 0),
    (&[3, 22_008], 0),
    (&[2, 150, 232], 1),
    (&[700, 104], 0),
    (&[4, 0], 1),
    (&[0, 4], 1),
    (&[120_000], 0),
];

fn along_lines(stream: &Stream, names: &[&str], keep: impl Fn(DType) -> bool, kind: Values) -> Result<()> {
    Table::run(stream, |table| {
        for (dtype, (shape, axis)) in dtypes(keep).flat_map(|dtype| LINES.map(|line| (dtype, line))) {
            let last = &shape[shape.len() - 1..];
            let inputs =
                [table.values(dtype, shape, kind)?, table.values(dtype, last, kind)?, table.values(dtype, last, kind)?];
            for &name in names {
                let inputs = &inputs[..1 + usize::from(name == "softmax_grad") + 2 * usize::from(name == "layer_norm")];
                let name = format!("{name}:{axis}");
                if inputs[0].len() < 1000 { table.every_form(&name, inputs) } else { table.some_forms(&name, inputs) }?;
            }
        }
        Ok(())
    })
}

fn normalizations(stream: &Stream) -> Result<()> {
    along_lines(stream, &["softmax", "log_softmax", "softmax_grad", "layer_norm"], DType::is_float, Tame)
}

fn running_sums(stream: &Stream) -> Result<()> {
    along_lines(stream, &["cumsum"], |_| true, Tame)
}

/// Sizes at which other kernels take over: several levels of a scan, rounds of a sort, and scattered writes.
fn large_arrays(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for (name, dtype, shape) in [
            ("cumsum:0", DType::I32, &[4_500_001][..]),
            ("cumsum:0", DType::U8, &[200_001, 5]),
            ("cumsum:1", DType::F32, &[70_001, 7]),
            ("argmax:1", DType::F16, &[300, 301, 3]),
            ("sort:0", DType::F32, &[4100, 600]),
            ("argsort:1", DType::I64, &[3, 70_000]),
        ] {
            let input = table.values(dtype, shape, if name.starts_with("cumsum") { Tame } else { Wild })?;
            table.case(name, &[input], Form::Dense)?;
        }
        for dtype in [DType::U8, DType::C64] {
            let indices = CuVector::arange(&cpu(), 100i64, -101, -2)?.into();
            let input = table.values(dtype, &[11_003, 101], Wild)?;
            table.case("take:1", &[input, indices], Form::Dense)?;
        }
        for dtype in [DType::U8, DType::F32] {
            let input = table.values(dtype, &[2100, 2001], Wild)?;
            let [[_, actual], [_, expected]] =
                [arrange(stream, &input, Form::Stepped)?, arrange(&cpu(), &input, Form::Stepped)?];
            table.failures.note(compare(&actual, &expected, Tolerance::EXACT), || format!("scattered {dtype}"));
        }
        Ok(())
    })
}

fn sorting(stream: &Stream) -> Result<()> {
    along_lines(stream, &["argsort", "sort"], |dtype| !dtype.is_complex(), Wild)
}

fn indexing(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for (dtype, axis) in DType::ALL.into_iter().flat_map(|dtype| [0, 1, 2].map(|axis| (dtype, axis))) {
            let (shape, mut picked) = ([5, 9, 16], [5, 9, 16]);
            picked[axis] = 21;
            let mut indices = |of: &[usize]| {
                let len = shape[axis] as i64;
                let indices: Vec<_> = (0..of.iter().product()).map(|_| table.rng.random_range(-len..len)).collect();
                CuTensor::from_shape(&cpu(), of, &indices).map(DynTensor::from)
            };
            let (vector, each) = (indices(&[21])?, indices(&picked)?);
            for (suffix, indices) in [("", vector), ("_along_axis", each)] {
                let inputs = [table.values(dtype, &shape, Wild)?, indices, table.values(dtype, &picked, Wild)?];
                table.every_form(&format!("take{suffix}:{axis}"), &inputs[..2])?;
                table.every_form(&format!("put{suffix}:{axis}"), &inputs)?;
            }
            let parts = [
                table.values(dtype, &shape, Wild)?,
                table.values(dtype, &shape, Wild)?,
                table.values(dtype, &picked, Wild)?,
            ];
            table.some_forms(&format!("concat:{axis}"), &parts)?;
            table.some_forms(&format!("stack:{}", axis + 1), &parts[..2])?;
            let many = (0..11).map(|len| table.values(dtype, &[len, 2, 3], Wild)).collect::<Result<Vec<_>>>()?;
            table.some_forms("concat:0", &many)?;
        }
        Ok(())
    })
}

fn products(stream: &Stream) -> Result<()> {
    let shapes: [[&[usize]; 2]; 22] = [
        [&[5, 7], &[7, 3]],
        [&[67, 33], &[33, 130]],
        [&[9], &[9, 4]],
        [&[4, 9], &[9]],
        [&[300], &[300]],
        [&[1, 1], &[1, 1]],
        [&[6, 1], &[1, 5]],
        [&[3, 4, 5], &[3, 5, 2]],
        [&[3, 4, 5], &[5, 6]],
        [&[2, 1, 4, 5], &[3, 5, 2]],
        [&[5], &[2, 5, 3]],
        [&[4, 0], &[0, 3]],
        [&[0, 2], &[2, 3]],
        [&[70, 4, 4], &[70, 4, 4]],
        [&[6, 5000], &[5000, 7]],
        [&[1100, 16, 16], &[1100, 16, 16]],
        [&[13, 30001], &[30001, 14]],
        [&[2100, 2101], &[2101]],
        [&[30001], &[30001, 150]],
        [&[150, 131], &[131, 170]],
        [&[3, 90, 100], &[3, 100, 95]],
        [&[2, 1, 90, 70], &[3, 70, 65]],
    ];
    Table::run(stream, |table| {
        for dtype in dtypes(|dtype| dtype != DType::Bool) {
            for [left, right] in shapes {
                let inputs = [table.values(dtype, left, Tame)?, table.values(dtype, right, Tame)?];
                if inputs[0].len() + inputs[1].len() < 100_000 {
                    table.every_form("matmul", &inputs)?;
                } else if [DType::I8, DType::BF16, DType::F32, DType::C32].contains(&dtype) {
                    table.some_forms("matmul", &inputs)?;
                }
            }
            let vectors = [table.values(dtype, &[77], Tame)?, table.values(dtype, &[77], Tame)?];
            table.every_form("dot", &vectors)?;
            table.every_form("outer", &vectors)?;
        }
        Ok(())
    })
}

/// Deep products, and thin ones of aligned, dense operands, which have kernels of their own.
fn products_lose_no_term(stream: &Stream) -> Result<()> {
    // With whether the first is transposed.
    let shapes: [(&[usize], bool, &[usize]); 12] = [
        (&[6, 5000], false, &[5000, 7]),
        (&[13, 30_001], false, &[30_001, 14]),
        (&[30_001], false, &[30_001, 50]),
        (&[30_001, 40], true, &[30_001, 33]),
        (&[70, 4, 4], false, &[70, 4, 4]),
        (&[2500, 16, 16], false, &[2500, 16, 16]),
        (&[33_001, 8], false, &[8, 4]),
        (&[9, 4], false, &[6000, 4, 12]),
        (&[66_001, 16], true, &[66_001, 16]),
        (&[66_001, 12], true, &[66_001, 36]),
        (&[66_001, 8], true, &[66_001, 6]),
        (&[66_001, 4], true, &[66_001, 14]),
    ];
    Table::run(stream, |table| {
        for (dtype, (left, is_turned, right)) in dtypes(DType::is_inexact).flat_map(|d| shapes.map(|s| (d, s))) {
            let is_deep = right[right.len() - 2] > 1000;
            if (is_deep && !dtype.is_field()) || !(table.is_due)() {
                continue;
            }
            // Whole numbers add exactly, so that a step that is lost or repeated shows.
            let mut whole =
                |shape| DynExpr::apply(Op::Ceil, [table.values(DType::F32, shape, Tame)?.into()]).cast(dtype).eval();
            let (a, b) = (whole(left)?, whole(right)?);
            let on = |stream: &Stream| {
                let a = a.to_device(stream)?;
                DynExpr::from(&if is_turned { a.t() } else { a.view() }).matmul(b.to_device(stream)?.into())
            };
            let outcome = cuarray::testing::check_against_cpu(stream.device(), Tolerance::EXACT, on);
            table.failures.note(outcome, || format!("{dtype} {left:?} {right:?}"));
        }
        Ok(())
    })
}

/// Small integers, which every type multiplies exactly.
fn products_into_views(stream: &Stream) -> Result<()> {
    let cases =
        dtypes(|dtype| dtype != DType::Bool).flat_map(|dtype| FORMS[..WRITABLE].iter().map(move |form| (dtype, form)));
    let mut is_due = shard();
    for (dtype, &form) in cases.filter(|_| is_due()) {
        let (small, deep, large) = ([4, 6, 3], [3, 9000, 2], [140, 130, 135]);
        for (batch, beta, [rows, depth, columns]) in
            [(&[][..], 0, small), (&[], 3, small), (&[2], 3, small), (&[], 0, deep), (&[2], 3, deep), (&[], 3, large)]
        {
            let on = |stream: &Stream| {
                let small = |rows: usize, columns: usize| {
                    let shape = [batch, &[rows, columns]].concat();
                    let counts =
                        CuVector::arange(stream, 0, shape.iter().product::<usize>() as i32, 1)?.into_reshape(shape)?;
                    (counts % if depth > 1000 { 2 } else { 5 }).into_untyped().cast(dtype).eval()
                };
                let [mut c, whole] = arrange(stream, &small(rows, columns)?, form)?;
                if beta == 0 {
                    c.assign(Scalar::from(f64::NAN).cast(dtype))?;
                }
                c.gemm_dyn(
                    Scalar::from(2).cast(dtype),
                    small(rows, depth)?.into(),
                    small(depth, columns)?.into(),
                    Scalar::from(beta).cast(dtype),
                )?;
                let first = cuarray::testing::scalars(&c)?[0].to::<i32>();
                assert!(depth > 6 || first == 2 * (3 + 2 + 12 + 8), "{dtype} {form:?}");
                Ok(whole)
            };
            cuarray::testing::check_against_cpu(stream.device(), Tolerance::EXACT, on)?;
        }
    }
    Ok(())
}

fn correlations(stream: &Stream) -> Result<()> {
    Table::run(stream, |table| {
        for dtype in dtypes(|dtype| dtype != DType::Bool) {
            for (image, filter, steps) in [
                ([40, 45], [3, 3], "1,1"),
                ([19, 23], [4, 7], "2,3"),
                ([5, 6], [5, 6], "9,1"),
                ([1, 50], [1, 1], "1,2"),
            ] {
                let inputs = [table.values(dtype, &image, Tame)?, table.values(dtype, &filter, Tame)?];
                table.every_form(&format!("correlate:{steps}"), &inputs)?;
            }
        }
        Ok(())
    })
}
