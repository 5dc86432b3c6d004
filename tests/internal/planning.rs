//! Plans every primitive for several cards, with no GPU. The planner checks each launch against the card's limits and
//! its buffers' bounds, so a plan that is made has passed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::base::layout::{AxisSet, with_length};
use crate::expression::{Term, assign};
use crate::launch::{Card, Grid, Planner, load};
use crate::primitives::index::Indexing;
use crate::primitives::kernels::sequence::{SEQUENCE, SequenceParams};
use crate::primitives::lines::Lines;
use crate::primitives::lookup::{Lookups, Source};
use crate::primitives::map::{Job, Value};
use crate::primitives::pairs::Pairs;
use crate::primitives::random::{Distribution, Sampling};
use crate::primitives::sequence::Sequence;
use crate::primitives::sort::distinct::Distinct;
use crate::primitives::sort::select::MAX_LENGTH;
use crate::primitives::sort::{Direction, Sorted};
use crate::primitives::{Runner, kernels};
use crate::routines::{normalize, order, product, quantile, rearrange, reduce};
use crate::runtime::{Buffer, DeviceCheck, RawArray};
use crate::{DType, Device, ErrorKind, Layout, Op, Reduction, Result, Scalar, step};

#[cfg(feature = "nn")]
#[path = "attention.rs"]
mod attention;
#[path = "filters.rs"]
mod filters;
#[path = "groups.rs"]
mod groups;
#[path = "libraries.rs"]
mod libraries;
#[path = "products.rs"]
mod products;
#[path = "selection.rs"]
mod selection;
#[path = "signals.rs"]
mod signals;
#[cfg(feature = "sparse")]
#[path = "sparse.rs"]
mod sparse;

const CASES: u64 = 400;

fn cards() -> [(&'static str, Card); 8] {
    let card =
        |multiprocessors, threads_per_multiprocessor, shared_kib: usize, l2_mib: usize, memory_gib: usize| Card {
            multiprocessors,
            threads_per_multiprocessor,
            shared_bytes: shared_kib << 10,
            l2_bytes: l2_mib << 20,
            memory_bytes: memory_gib << 30,
            has_bf16_tensor_cores: true,
            ..Card::T4
        };
    let h100 = Card { has_hopper_kernels: true, has_clusters: true, ..card(132, 2048, 227, 50, 80) };
    [
        ("T4", Card::T4),
        ("A100", card(108, 2048, 163, 40, 40)),
        ("RTX 4090", card(128, 1536, 99, 72, 24)),
        ("H100", h100),
        ("H100, standing in", Card { stands_in: true, ..h100 }),
        ("H100 without NVRTC", Card { fuses: false, ..h100 }),
        ("RTX 5090", card(170, 1536, 99, 96, 32)),
        ("Orin", card(8, 1536, 163, 2, 8)),
    ]
}

/// Draws operands. They have no memory, so they may be as large as the card.
struct Case<'a> {
    planner: &'a Planner,
    check: &'a std::sync::Arc<DeviceCheck>,
    rng: RefCell<StdRng>,
}

impl Case<'_> {
    fn below(&self, end: usize) -> usize {
        self.rng.borrow_mut().random_range(0..end)
    }

    fn one_of<T: Copy>(&self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng.borrow_mut()).unwrap()
    }

    fn dtype(&self, is_wanted: fn(DType) -> bool) -> DType {
        self.one_of(&DType::ALL.into_iter().filter(|&dtype| is_wanted(dtype)).collect::<Vec<_>>())
    }

    /// Of up to 2^33 elements. Half of the lengths are at or beside a power of two, where thresholds lie.
    fn shape(&self, rank: usize) -> Vec<usize> {
        let mut bits = self.below(34);
        let mut length = |_| {
            let own = self.below(bits + 1);
            bits -= own;
            if self.below(2) == 0 { ((1 << own) + self.below(3) - 1).max(1) } else { 1 + self.below(1 << own) }
        };
        let mut shape: Vec<_> = (0..rank).map(&mut length).collect();
        shape.shuffle(&mut self.rng.borrow_mut());
        shape
    }

    fn any_shape(&self) -> Vec<usize> {
        self.shape(1 + self.below(self.one_of(&[4, 4, 4, 9])))
    }

    /// Dense, or else permuted, offset, strided and reversed.
    fn output(&self, shape: &[usize], dtype: DType) -> Result<RawArray> {
        if self.below(3) == 0 {
            return self.planner.array(shape, dtype);
        }
        let mut order: Vec<_> = (0..shape.len()).collect();
        order.shuffle(&mut self.rng.borrow_mut());
        let spacing: Vec<_> = shape.iter().map(|_| self.one_of(&[(0, 1), (0, 1), (0, 1), (1, 1), (0, 2)])).collect();
        let stored: Vec<_> = order.iter().map(|&axis| spacing[axis].0 + shape[axis] * spacing[axis].1).collect();
        let back: Vec<_> = (0..shape.len()).map(|axis| order.iter().position(|&own| own == axis).unwrap()).collect();
        let mut array = self.planner.array(&stored, dtype)?.permuted(&back)?;
        for (axis, &(first, stride)) in spacing.iter().enumerate() {
            array = array.narrowed(axis, step(first.., stride as _))?;
            array.layout = if self.below(8) == 0 { array.layout.flip(axis)? } else { array.layout };
        }
        Ok(array)
    }

    /// May also repeat along some axes.
    fn input(&self, shape: &[usize], dtype: DType) -> Result<RawArray> {
        let distinct: Vec<_> = shape.iter().map(|&len| if self.below(8) == 0 { 1 } else { len }).collect();
        self.output(&distinct, dtype)?.broadcast(shape)
    }

    fn array(&self, shape: &[usize], dtype: DType) -> Result<Term> {
        Ok(Term::array(&self.input(shape, dtype)?))
    }

    /// An array, or some steps over several.
    fn term(&self, shape: &[usize], dtype: DType) -> Result<Term> {
        (0..self.one_of(&[0, 0, 1, 3, 24])).try_fold(self.array(shape, dtype)?, |term, _| {
            let other = match self.below(4) {
                0 => Term::constant(2.0, dtype),
                1 => self.array(shape, self.dtype(|_| true))?.cast(dtype),
                _ => self.array(shape, dtype)?,
            };
            Ok(Term::apply(if dtype == DType::Bool { Op::BitOr } else { Op::Add }, [term, other]))
        })
    }
}

fn is_number(dtype: DType) -> bool {
    dtype != DType::Bool
}

/// The words of a compiled kernel's name that come before its types.
fn template_of(name: &str) -> Vec<&str> {
    name.split('_').take_while(|&word| DType::ALL.iter().all(|dtype| dtype.to_string() != word)).collect()
}

/// Plans `work` for each card and seed. The plans must between them use each template that `folder` declares.
fn plan_for_all(folder: &str, work: impl Fn(&Case) -> Result<()>) {
    let check = &DeviceCheck::new(Device::cpu(), |_| unreachable!("nothing runs")).unwrap();
    let mut sources = BTreeMap::new();
    let mut names = Vec::new();
    for (name, card) in cards() {
        let mut planned = 0;
        for seed in 0..CASES {
            let planner = Planner::new(card, Device::cpu(), [(&*check.report, check.report.address)]);
            match work(&Case { planner: &planner, check, rng: RefCell::new(StdRng::seed_from_u64(seed)) }) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => continue,
                outcome => outcome.unwrap_or_else(|error| panic!("{name}, seed {seed}: {error}")),
            }
            planned += 1;
            for kernel in planner.finish(None).kernels() {
                match &kernel.source {
                    Some(source) => drop(sources.entry(template_of(&kernel.name)).or_insert(source)),
                    None => names.push(&kernel.name),
                }
            }
        }
        assert!(planned > CASES / 2, "{name} has room for only {planned} cases");
    }
    let declared = kernels::ALL.iter().find(|declared| declared.0 == folder).unwrap().1;
    for template in declared.kernels {
        let variants = template.prebuilt();
        assert!(
            variants.is_empty() || variants.iter().any(|variant| names.contains(&&variant.name)),
            "no plan has {} or its kin",
            variants[0].name
        );
    }
    for source in sources.into_values().filter(|_| cfg!(has_kernels)) {
        load::compile(source, 75).unwrap();
    }
}

#[test]
fn elementwise_work() {
    plan_for_all("map", |case| {
        let (shape, dtype, count) = (case.any_shape(), case.dtype(|_| true), case.one_of(&[1, 1, 3]));
        let outputs = (0..count).map(|_| case.output(&shape, dtype)).collect::<Result<Vec<_>>>()?;
        let terms = (0..count).map(|_| case.term(&shape, dtype)).collect::<Result<Vec<_>>>()?;
        assign("assign", case.planner, &outputs, &terms)
    });
}

#[test]
fn reductions() {
    use Reduction::*;
    plan_for_all("reduce", |case| {
        let reduction = case.one_of(&[Sum, Prod, Mean, Var { ddof: 1 }, Min, ArgMax, Any, Norm]);
        let (shape, dtype) = (case.any_shape(), case.dtype(|_| true));
        let axes: Vec<_> = (0..shape.len()).filter(|_| case.below(2) == 0).collect();
        let term = case.term(&shape, if reduction.accepts(dtype) { dtype } else { dtype.real() })?;
        reduce::reduce(case.planner, &term, reduction, Some(&axes)).map(drop)
    });
}

#[test]
fn several_reductions() {
    use Reduction::*;
    plan_for_all("reduce", |case| {
        let shape = case.any_shape();
        let (axes, shared) = (AxisSet(case.below(1 << shape.len()) as u32), case.array(&shape, DType::F32)?);
        let fold = |_| {
            let own = case.term(&shape, case.dtype(|dtype| !dtype.is_complex()))?;
            let operand = if case.below(2) == 0 { shared.clone() } else { own };
            operand.reduced(case.one_of(&[Sum, Prod, Var { ddof: 1 }, Min, ArgMax, Any, Norm]), axes)
        };
        let folds = (0..2 + case.below(5)).map(fold).collect::<Result<Vec<_>>>()?;
        Term::evaluate_all("eval", case.planner, &folds).map(drop)
    });
}

/// Lines that are too long for one block have a cluster, or else are read twice. Neither stores the operand.
#[test]
fn long_and_crossing_lines_are_read_at_most_twice() {
    for (name, card) in cards().into_iter().filter(|(_, card)| card.fuses && !card.stands_in) {
        let passes = |shape: [usize; 2], formula: &dyn Fn(&Planner, Term) -> Result<RawArray>| {
            let planner = Planner::new(card, Device::cpu(), []);
            let x = Term::array(&planner.array(&shape, DType::F32).unwrap());
            formula(&planner, Term::apply(Op::Square, [x])).unwrap();
            let plan = planner.finish(None);
            plan.kernels().filter(|kernel| !kernel.name.contains("partials")).collect::<Vec<_>>()
        };
        let softmax = |planner: &Planner, x: Term| normalize::softmax("softmax", planner, &x, 1, false);
        let long = passes([100, 50_257], &softmax);
        assert_eq!(long.len(), if card.has_clusters { 1 } else { 2 }, "{name}");
        if card.has_clusters && cfg!(has_kernels) {
            load::compile(long[0].source.as_ref().unwrap(), 90).unwrap();
        }
        assert_eq!(passes([10, 1 << 20], &softmax).len(), 2, "{name}");
        let standardize = |planner: &Planner, x: Term| {
            let [mean, spread] =
                [Reduction::Mean, Reduction::Std { ddof: 0 }].map(|how| x.clone().reduced(how, AxisSet(1)));
            Term::apply(Op::Div, [Term::apply(Op::Sub, [x, mean?]), spread?]).evaluate("eval", planner)
        };
        assert_eq!(passes([1 << 16, 70], &standardize).len(), 2, "{name}");
    }
}

#[test]
fn reductions_inside_expressions() {
    use Reduction::*;
    let fused = std::cell::Cell::new(0);
    plan_for_all("lines", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(|dtype| !dtype.is_complex()));
        let (term, axis) = (case.term(&shape, dtype)?, case.one_of(&[shape.len() - 1, case.below(shape.len())]));
        let reduction = case.one_of(&[Sum, Var { ddof: 1 }, Min, ArgMax, Any, Norm]);
        let reduced = term.clone().reduced(reduction, AxisSet(1 << axis))?.cast(DType::F32);
        let formula = Term::apply(Op::Div, [term.cast(DType::F32), reduced]);
        let (output, mut job) = ([case.output(&shape, DType::F32)?], Job::new(&shape));
        job.lower("assign", case.planner, [&formula])?;
        fused.set(fused.get() + u64::from(Lines::new(&case.planner.card, &job, &output).is_some()));
        assign("assign", case.planner, &output, std::slice::from_ref(&formula))
    });
    assert!(fused.get() > CASES);
}

#[test]
fn pairwise_formulas() {
    use Reduction::*;
    let fused = std::cell::Cell::new(0);
    plan_for_all("pairs", |case| {
        let (sizes, depth, dtype) = (case.shape(3), case.one_of(&[1, 3, 32, 64, 65]), case.dtype(DType::is_float));
        let (rows, columns) = ([sizes[0], sizes[1], 1, depth], [sizes[0], 1, sizes[2], depth]);
        let gaps = Term::apply(Op::Sub, [case.array(&rows, dtype)?, case.array(&columns, dtype)?]);
        let inner = Term::apply(Op::Square, [gaps.clone()]).reduced(case.one_of(&[Sum, Max, Norm]), AxisSet(0b1000))?;
        let (outer, line) = (case.one_of(&[Sum, Var { ddof: 1 }, ArgMin]), AxisSet(case.one_of(&[0b10, 0b100, 0b110])));
        let formula = match case.below(4) {
            0 => inner,
            1 => inner.reduced(outer, line)?,
            2 => Term::apply(Op::Mul, [gaps, inner]).reduced(outer, line)?,
            _ => Term::apply(Op::Sub, [inner.clone(), inner.reduced(Min, line)?]).reduced(outer, line)?,
        };
        let (output, mut job) = ([case.output(formula.shape()?, formula.dtype()?)?], Job::new(formula.shape()?));
        job.lower("assign", case.planner, [&formula])?;
        let Some(pairs) = Pairs::new(&case.planner.card, &job, &output) else { return Ok(()) };
        fused.set(fused.get() + 1);
        case.planner.apply(&pairs)
    });
    assert!(fused.get() > CASES / 2);
}

#[test]
fn distances() {
    plan_for_all("distance", |case| {
        let (dtype, depth) = (case.dtype(DType::is_float), case.one_of(&[3, 24, 65, 1000]));
        let sides = [1 + case.below(1 << 17), 1 + case.below(1 << 11)].map(|count| case.array(&[count, depth], dtype));
        let [points, centres] = sides;
        let distances = crate::routines::einsum::cdist([points?, centres?])?;
        let wanted =
            if case.below(2) == 0 { distances } else { distances.reduced(Reduction::ArgMin, AxisSet(0b10))? };
        wanted.evaluate("eval", case.planner).map(drop)
    });
}

#[test]
fn normalisations() {
    plan_for_all("normalize", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(DType::is_float));
        let (x, y, axis) = (&case.term(&shape, dtype)?, &case.array(&shape, dtype)?, case.below(shape.len()));
        match case.below(3) {
            0 => normalize::softmax("softmax", case.planner, x, axis, case.below(2) == 0),
            1 => normalize::softmax_grad(case.planner, [x, y], axis),
            _ => normalize::layer_norm(case.planner, [x, y, y], 1e-5),
        }
        .map(drop)
    });
}

#[test]
fn products() {
    plan_for_all("matmul", |case| {
        // Random shapes seldom suit the skinny kernel.
        let [x, weights] = [[3, 1024], [1024, 520]].map(|shape| case.planner.array(&shape, DType::BF16));
        Term::product("matmul", Term::array(&x?), Term::array(&weights?))?.evaluate("matmul", case.planner)?;
        if case.below(8) == 0 {
            let shape = case.one_of(&[[1 << (18 + case.below(8)), 8], [3000, 2500]]);
            let tall = case.planner.array(&shape, DType::F32)?;
            let gram = Term::product("matmul", Term::array(&tall.permuted(&[1, 0])?), Term::array(&tall))?;
            return gram.evaluate("matmul", case.planner).map(drop);
        }
        let large = || [1, 500 + case.below(5000), 500 + case.below(5000), 500 + case.below(5000)].into();
        let with_a_vector = || [1, 1 + case.below(1 << 12), 1, 1 + case.below(1 << 14)].into();
        let sizes: Vec<_> = match case.below(5) {
            0 => large(),
            4 => with_a_vector(),
            1 => [1 << case.below(24), 4, 4 << case.below(2), 4].into(),
            _ => case.shape(4),
        };
        let (&[batch, rows, columns, depth], any) = (&sizes[..], case.dtype(is_number)) else { unreachable!() };
        let dtype = case.one_of(&[any, any, DType::F32]);
        let (a, b) = (case.array(&[batch, rows, depth], dtype)?, case.array(&[batch, depth, columns], dtype)?);
        if case.below(2) == 0 {
            let [a, b] = [a, b].map(|term| term.evaluate("eval", case.planner));
            let mut a = Term::array(&a?);
            if case.below(3) == 0 {
                a = Term::apply(Op::Mul, [Term::array(&case.planner.array(&[], dtype)?), a]);
            }
            let mut sum = Term::product("matmul", a, Term::array(&b?))?;
            for _ in 0..case.below(3) {
                sum = Term::apply(Op::Add, [sum, case.array(&[batch, rows, columns][case.below(3)..], dtype)?]);
            }
            let layer = if dtype.is_float() && case.below(2) == 0 { Term::apply(Op::Relu, [sum]) } else { sum };
            return layer.evaluate("matmul", case.planner).map(drop);
        }
        let factors = [case.one_of(&[1.0, 2.0]), case.one_of(&[0.0, 3.0])].map(|factor| Scalar::of(factor, dtype));
        product::gemm(case.planner, &case.output(&[batch, rows, columns], dtype)?, factors, [a, b])
    });
}

#[test]
fn joins() {
    plan_for_all("join", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(|_| true));
        let parts = (0..case.one_of(&[1, 2, 5, 70])).map(|_| case.array(&shape, dtype)).collect::<Result<Vec<_>>>()?;
        let axis = case.below(shape.len());
        let joined = if case.below(2) == 0 { rearrange::stack(axis, parts) } else { Term::join("join", axis, parts) };
        joined?.evaluate("join", case.planner).map(drop)
    });
}

#[test]
fn patterns_and_statistics() {
    use crate::Border::*;
    use crate::routines::{patterns, statistics};
    plan_for_all("lookup", |case| {
        let (shape, dtype) = (case.shape(1 + case.below(3)), case.dtype(DType::is_inexact));
        let (x, axis) = (case.array(&shape, dtype)?, case.below(shape.len()));
        let (axes, widths) = (AxisSet(1 << axis), Vec::from_iter(shape.iter().map(|_| [case.below(4), case.below(4)])));
        let term = match case.below(8) {
            0 => patterns::pad(&x, &widths, case.one_of(&[Edge, Reflect, Symmetric, Wrap])),
            1 => patterns::tile(&x, &[2, 3]),
            2 => patterns::repeat(&x, axis, 3),
            3 => patterns::triangle("tril", &x.with_new_axis(0)?, patterns::Triangle::Lower, 1),
            4 => patterns::diff(&x, axis, 2),
            5 => statistics::weighted_mean(x, case.array(&[shape[axis]], dtype.real())?, axes),
            6 if shape[axis] > 1 => patterns::gradient(&x, axis, 1.0),
            _ => statistics::skipping_nan(x, Reduction::Std { ddof: 1 }, axes),
        };
        term?.evaluate("eval", case.planner).map(drop)
    });
}

#[test]
fn stencils() {
    plan_for_all("lookup", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(is_number));
        let roll = |term: Term, _| rearrange::roll(&term, case.below(shape.len()), case.one_of(&[1, -1, 4]));
        let rolled = (0..2).try_fold(case.array(&shape, dtype)?, roll)?;
        Term::apply(Op::Sub, [rolled, case.array(&shape, dtype)?]).evaluate("stencil", case.planner).map(drop)
    });
}

#[test]
fn lookups() {
    plan_for_all("lookup", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(|_| true));
        let axis = case.below(shape.len());
        let whole = case.input(&with_length(&shape, axis, 1 + case.below(9)), dtype)?;
        let (first, indices) = (whole.narrowed(axis, ..1)?.broadcast(&shape)?, case.input(&shape, DType::I64)?);
        let (buffer, layout) = (Buffer::token(Device::cpu()), Layout::row_major(&shape)?);
        let arrays = [first, RawArray { buffer, layout, dtype: DType::I64 }];
        let mut job = Job { arrays: arrays.iter().collect(), ..Job::new(&shape) };
        let position = job.push_cast(Value::Array(1), dtype);
        let is_equal = job.push(Op::Equal, &[Value::Array(0), position]);
        job.results.push(is_equal);
        let (sources, outputs) = (
            &[Source::Taken { whole, axis, indices: Some(indices) }, Source::Positions],
            &[case.output(&shape, DType::Bool)?],
        );
        case.planner.apply(&Lookups { job: &job, sources, checks: std::slice::from_ref(case.check), outputs })
    });
}

#[test]
fn sorts_and_selections() {
    plan_for_all("sort", |case| {
        let shape = std::iter::repeat_with(|| case.any_shape())
            .find(|shape| shape.iter().product::<usize>() < 1 << 32)
            .unwrap();
        let shape = if case.below(4) == 0 { vec![shape.iter().product()] } else { shape };
        if shape.len() == 1 && shape[0] <= MAX_LENGTH && case.below(3) == 0 {
            let span = 1 + (case.below(Distinct::max_span(&case.planner.card)) >> case.below(20));
            let (offsets, least) = (case.term(&shape, DType::U32)?, Scalar::from(-3i64));
            let (values, count) =
                (&case.planner.array(&[span.min(shape[0])], DType::I32)?, &case.planner.array(&[], DType::I64)?);
            let mark = |job: &Job| case.planner.apply(&Distinct { job, least, span, values, count });
            return crate::expression::with_job("unique", case.planner, &shape, &[&offsets], &mark);
        }
        let (term, axis) = (&case.term(&shape, case.dtype(|dtype| !dtype.is_complex()))?, case.below(shape.len()));
        let (planner, rank) = (case.planner, case.below(shape[axis]) >> case.below(20));
        let (gives, direction) = (
            case.one_of(&[Sorted::Values, Sorted::Indices]),
            case.one_of(&[Direction::Ascending, Direction::Descending]),
        );
        match case.below(if shape[axis] <= MAX_LENGTH { 4 } else { 1 }) {
            0 => order::sort("sort", planner, term, axis, gives, direction).map(drop),
            // Taking the elements of short lines, or very many, needs a check that this planner does not have.
            1 if shape[axis] > 64 => order::first("top_k", planner, term, axis, 1 + rank % 512, direction).map(drop),
            2 => order::partition("partition", planner, term, axis, rank, gives).map(drop),
            _ => {
                let levels = &[0.5, 0.0, 0.3, 1.0, 0.9][..1 + case.below(5)];
                quantile::quantiles("quantile", planner, term, AxisSet(1 << axis), levels).map(drop)
            }
        }
    });
}

#[test]
fn takes() {
    plan_for_all("index", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(|_| true));
        let (axis, mut picked) = (case.below(shape.len()), shape.clone());
        picked[axis] = 1 + case.below(2 * shape[axis]);
        let indices = case.input(&picked, DType::I64)?;
        let values = case.planner.array(&picked, dtype)?;
        case.planner.apply(&Indexing {
            array: case.output(&shape, dtype)?,
            axis,
            indices,
            values,
            check: case.check.clone(),
        })
    });
}

#[test]
fn samples() {
    plan_for_all("random", |case| {
        let (distribution, dtype) = match case.below(7) {
            4 => (Distribution::Exponential { mean: 1.0 }, case.dtype(DType::is_float)),
            5 => (Distribution::Beta { a: 0.5, b: 2.0 }, case.dtype(DType::is_float)),
            6 => (Distribution::Binomial { trials: 100.0, probability: 0.7 }, case.dtype(DType::is_integer)),
            0 => (Distribution::Uniform { start: 0.0, span: 1.0, doubles: false }, case.dtype(DType::is_float)),
            1 => {
                (Distribution::Normal { mean: 0.0, deviation: 1.0, exponentiates: false }, case.dtype(DType::is_float))
            }
            2 => (Distribution::Integers { low: 0, span: 10 }, case.dtype(DType::is_integer)),
            _ => (Distribution::Bernoulli { threshold: 1 << 31 }, DType::Bool),
        };
        let mut sample = |out: &RawArray| {
            case.planner.apply(&Sampling { distribution, key: 1, first: 0u64.into(), base: None, out })
        };
        let view = case.output(&case.any_shape(), dtype)?;
        if distribution.fills_views() && !view.layout.is_empty() {
            sample(&view)
        } else {
            case.planner.write_dense(&view, &mut sample)
        }
    });
}

#[test]
fn sequences() {
    plan_for_all("sequence", |case| {
        let dense = &case.planner.array(&case.shape(1), case.dtype(is_number))?;
        let one = Scalar::of(1.0, dense.dtype.widest());
        case.planner.apply(&Sequence { start: one, step: one, dense })
    });
}

#[test]
fn a_launch_beyond_a_limit_or_a_buffer_is_refused() {
    let planner = Planner::new(Card::T4, Device::cpu(), []);
    let (array, fitting) = (planner.array(&[100], DType::F32).unwrap(), Grid::of(1));
    let launch = |grid, bytes| {
        let params = SequenceParams { out: array.pointer().spanning(bytes), ..Default::default() };
        planner.launch(SEQUENCE.of(DType::F32), grid, params).is_ok()
    };
    assert!(launch(fitting, 400) && !launch(fitting, 401));
    for grid in
        [Grid::of(0), Grid::of(1 << 31), Grid { threads: 1024, ..fitting }, Grid { shared_bytes: 49 << 10, ..fitting }]
    {
        assert!(!launch(grid, 400), "{grid:?}");
    }
}
