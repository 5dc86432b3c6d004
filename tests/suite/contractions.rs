//! Einstein's notation, its relatives, and distances.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Reduction, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::accuracy::Failures;
use crate::assert_error;
use crate::samples::{FORMS, Values, arrange, cpu, seeded, values};

crate::tests! {
    Both: contractions_match_numpy, random_contractions_match_their_definition, chains_take_a_cheap_order,
        mistakes_are_named, distances_keep_their_digits;
    Gpu: the_nearest_centre_is_exact;
    Cpu: large_operands_are_not_copied;
}

/// The sign of a zero follows the order of the additions.
const SAME: Tolerance = Tolerance::within(0.0, 1e-300);

fn contractions_match_numpy(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for case in crate::numpy::cases(stream, include_str!("../fixtures/contractions.txt")) {
        let (call, inputs, expected) = case?;
        let (name, arguments) = call.split_once(':').expect("a name and its arguments");
        let numbers: Vec<isize> = arguments.split(',').flat_map(str::parse).collect();
        let [a, b] = [0, inputs.len() - 1].map(|number| DynExpr::from(&inputs[number]));
        let actual = match name {
            "einsum" => DynExpr::einsum(arguments, inputs.iter().map(DynExpr::from)),
            "tensordot" => a.tensordot(b, numbers.as_chunks().0),
            "vecdot" => a.vecdot(b, numbers[0]),
            "kron" => a.kron(b),
            "cross" => a.cross(b),
            "trace" => a.trace(numbers[0]),
            _ => a.cdist(b),
        };
        let tolerance = if name == "cdist" { Tolerance::ulps(2) } else { SAME };
        let outcome = actual.eval().and_then(|actual| compare(&actual, &expected, tolerance));
        failures.note(outcome, || format!("{call} {}", inputs[0].dtype()));
    }
    failures.finish()
}

/// Whole numbers within 2 of zero, whose sums are exact in any order.
fn whole_numbers(rng: &mut SmallRng, dtype: DType, shape: &[usize]) -> Result<DynTensor> {
    DynExpr::apply(Op::Round, [values(rng, DType::F32, shape, Values::Tame)?.into()]).cast(dtype).eval()
}

fn random_contractions_match_their_definition(stream: &Stream) -> Result<()> {
    const LETTERS: [char; 5] = ['a', 'b', 'c', 'd', 'e'];
    let mut failures = Failures::default();
    for seed in 0..if stream.device().is_gpu() { 60 } else { 400 } {
        let rng = &mut seeded(seed);
        let dtype = *[DType::F64, DType::F32, DType::I16, DType::C32].choose(rng).unwrap();
        let lengths = [70, 9, 5, 3, 2].map(|most| rng.random_range(1..=most));
        let some_labels = |rng: &mut SmallRng| {
            let mut labels = Vec::from_iter(0..LETTERS.len());
            labels.shuffle(rng);
            labels[..rng.random_range(1..=4)].to_vec()
        };
        let inputs: Vec<_> = (0..rng.random_range(2..=4)).map(|_| some_labels(rng)).collect();
        let output: Vec<_> = some_labels(rng).into_iter().filter(|label| inputs.concat().contains(label)).collect();
        let word = |labels: &Vec<usize>| String::from_iter(labels.iter().map(|&label| LETTERS[label]));
        let subscripts = format!("{} -> {}", inputs.iter().map(word).collect::<Vec<_>>().join(","), word(&output));

        // The definition gives every operand all the axes, with the output's first.
        let order: Vec<_> =
            output.iter().copied().chain((0..LETTERS.len()).filter(|own| !output.contains(own))).collect();
        let (mut operands, mut products) = (Vec::new(), DynExpr::from(Scalar::from(1).cast(dtype)));
        for labels in &inputs {
            let shape: Vec<_> = labels.iter().map(|&label| lengths[label]).collect();
            let [array, _] = arrange(stream, &whole_numbers(rng, dtype, &shape)?, *FORMS.choose(rng).unwrap())?;
            let places = order.iter().map(|label| labels.iter().position(|own| own == label));
            let spread: Vec<_> = places.clone().map(|place| place.map_or(1, |axis| shape[axis])).collect();
            let on_cpu = DynExpr::from(array.to_device(&cpu())?).permute(places.flatten().collect::<Vec<_>>());
            products = DynExpr::apply(Op::Mul, [products, on_cpu.reshape(spread).eval()?.into()]);
            operands.push(DynExpr::from(array));
        }
        let summed = Vec::from_iter(output.len()..LETTERS.len());
        let expected = DynExpr::from(products.reduce(Reduction::Sum, Some(&summed))?).cast(dtype).eval()?;
        let outcome =
            DynExpr::einsum(&subscripts, operands).eval().and_then(|actual| compare(&actual, &expected, SAME));
        failures.note(outcome, || format!("seed {seed}: {subscripts} of {dtype}"));
    }
    failures.finish()
}

fn chains_take_a_cheap_order(stream: &Stream) -> Result<()> {
    // From the left, the first product would not fit in memory.
    let (tall, x) = (CuMatrix::<f64>::ones(stream, [1 << 20, 2])?, CuVector::<f64>::ones(stream, 1 << 20)?);
    assert!(einsum("ia,ja,j->i", (&tall, &tall, &x))?.equal(f64::from(1 << 21)).all()?.item()?);
    let letters: Vec<_> = ('a'..='z').chain('A'..='O').collect();
    let chain: Vec<_> = letters.windows(2).map(String::from_iter).collect();
    let step = CuMatrix::from_nested(stream, &[[1i64, 1], [1, 0]])?;
    let fibonacci = einsum(&format!("{}->aO", chain.join(",")), vec![&step; chain.len()])?;
    assert_eq!(fibonacci.to_vec()?[1], 102_334_155);
    Ok(())
}

fn large_operands_are_not_copied(stream: &Stream) -> Result<()> {
    let (x, basis) = (CuTensor::<f32>::zeros(stream, [100, 8, 8, 8])?, CuMatrix::<f32>::zeros(stream, [8, 8])?);
    for subscripts in ["eijk,ai->eajk", "eijk,aj->eiak", "eijk,ka->eija", "eijk,jk->ei"] {
        let how = einsum_expr(subscripts, (&x, &basis)).explain()?;
        assert!(how.passes.len() == 1 && how.temporaries.is_empty(), "{subscripts}: {how}");
    }
    Ok(())
}

fn mistakes_are_named(stream: &Stream) -> Result<()> {
    let m = CuMatrix::<f32>::zeros(stream, [2, 3])?;
    assert_error!(einsum("ij,jk", [&m]), Argument, "2 operands");
    assert_error!(einsum("i1", [&m]), Argument, "'1'");
    assert_error!(einsum("é..", [&m]), Argument, "'é'");
    assert_error!(einsum("ijk", [&m]), Shape, "[2, 3]");
    assert_error!(einsum("ii", [&m]), Shape, "length 3");
    assert_error!(einsum("ij,jk", [&m, &m]), Shape, "operand 1");
    assert_error!(einsum("ij->k", [&m]), Argument, "'k'");
    assert_error!(einsum("ij->ii", [&m]), Argument, "twice");
    assert_error!(einsum("i...->i", [&m]), Argument, "...");
    assert_error!(einsum(&["ij"; 65].join(","), vec![&m; 65]), Argument, "64");
    assert_error!(m.tensordot(&m, &[[0, 1]]), Shape, "differ");
    assert_error!(m.tensordot(&m, &[[0, 0], [-2, 1]]), Index, "twice");
    assert_error!(m.vecdot(m.t(), -1), Shape, "vecdot");
    assert_error!(m.cross(m.t()).eval(), Shape, "end in 3");
    assert_error!(m.cdist(m.t()).eval(), Shape, "coordinates");
    assert_error!(m.row(0)?.trace(0), Shape, "two axes");
    Ok(())
}

fn distances_keep_their_digits(stream: &Stream) -> Result<()> {
    let (mut failures, rng) = (Failures::default(), &mut seeded(1));
    for (dtype, far) in [(DType::F32, 100), (DType::F64, 900)] {
        for [points, centres, depth] in [[70, 33, 64], [70, 33, 65], [15, 130, 99], [16, 16, 3000]] {
            let [a, b] = [points, centres].map(|count| whole_numbers(rng, DType::F64, &[count, depth]));
            let (a, b): (CuMatrix<f64>, CuMatrix<f64>) = (a?.into_typed()?, b?.into_typed()?);
            let exact = (a.insert_axis(1)? - &b).square().sum_axis(2)?.sqrt().eval()?;
            for (scale, offset) in [(1.0, 1e6), (2f64.powi(far), 0.0), (2f64.powi(-far), 0.0)] {
                let [x, c] =
                    [&a, &b].map(|own| (own * scale + offset).into_untyped().cast(dtype).eval()?.to_device(stream));
                let (actual, expected) =
                    (DynExpr::from(x?).cdist(c?.into()), (&exact * scale).into_untyped().cast(dtype));
                let outcome = compare(&actual.eval()?, &expected.eval()?, Tolerance::ulps(2));
                failures.note(outcome, || format!("{dtype} {points}x{centres}x{depth} at {scale}"));
            }
        }
    }
    let mut x = CuMatrix::<f32>::ones(stream, [20, 80])?;
    x.set([1, 70], f32::INFINITY)?;
    x.set([2, 3], f32::NAN)?;
    let first = x.cdist(&x).eval()?.row(0)?.to_vec()?;
    assert!(first[..2] == [0.0, f32::INFINITY] && first[2].is_nan());
    failures.finish()
}

/// Whole numbers give exact distances, and many ties.
fn the_nearest_centre_is_exact(stream: &Stream) -> Result<()> {
    let (mut failures, rng, mut is_due) = (Failures::default(), &mut seeded(1), crate::samples::shard());
    for (dtype, far, [points, centres, depth]) in [
        (DType::F32, 62, [8200, 1029, 128]),
        (DType::F32, 100, [70_001, 1000, 25]),
        (DType::F64, 600, [40_000, 96, 301]),
        (DType::F32, 100, [40_000, 95, 301]),
    ] {
        let [a, b] = [points, centres].map(|count| whole_numbers(rng, DType::F64, &[count, depth])?.to_device(stream));
        let (a, mut b): (CuMatrix<f64>, CuMatrix<f64>) = (a?.into_typed()?, b?.into_typed()?);
        b.slice_mut(80..90)?.assign(a.slice(..10)?)?;
        b.slice_mut(20..25)?.assign(a.slice(..5)?)?;
        for (scale, offset, odd_one) in [
            (1.0, 0.0, 1.0),
            (1.0, 1e6, 1e5),
            (2f64.powi(far), 0.0, 1.0),
            (2f64.powi(-far), 0.0, 1.0),
            (0.0, 3.0, 1.0),
            (1.0, 0.0, f64::INFINITY),
            (1.0, 0.0, f64::NAN),
        ] {
            if !is_due() {
                continue;
            }
            b.set([centres - 1, 3], odd_one)?;
            let [x, c] =
                [&a, &b].map(|own| (own * scale + offset).into_untyped().cast(dtype).eval().map(DynExpr::from));
            let (x, c) = (x?, c?);
            let gaps = DynExpr::apply(Op::Sub, [x.insert_axis(0), c.insert_axis(1)]);
            let squares = DynExpr::apply(Op::Square, [gaps]).reduced(Reduction::Sum, Some(&[2]));
            for (lazy, axis) in [(x.cdist(c), 1), (squares, 0)] {
                let is_chosen =
                    lazy.clone().reduced(Reduction::Min, Some(&[axis])).explain()?.to_string().contains("nearest");
                assert_eq!(is_chosen, centres >= 96);
                let stored = lazy.clone().eval()?;
                for reduction in [Reduction::ArgMin, Reduction::Min] {
                    let [actual, expected] =
                        [lazy.clone(), (&stored).into()].map(|own| own.reduce(reduction, Some(&[axis])));
                    let outcome = compare(&actual?, &expected?, Tolerance::ulps(2));
                    failures.note(outcome, || format!("{reduction:?}{axis} {depth}/{scale}/{odd_one} in {dtype}"));
                }
            }
        }
    }
    failures.finish()
}
