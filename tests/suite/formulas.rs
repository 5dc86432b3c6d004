//! Random graphs of every kind of node, against the same steps on arrays.
//!
//! The values are small whole numbers, so every order of a sum gives the same result, and the comparison is exact.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, with_stand_ins};
use cuarray::{DynExpr, Op, Reduction, Result, Scalar};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::accuracy::Failures;
use crate::assert_error;
use crate::samples::{FORMS, WRITABLE, arrange, cpu, seeded, shard};

crate::tests! {
    Both: random_graphs_match_their_steps, large_random_graphs_match_their_steps, updates_read_old_values,
        a_bad_index_spoils_the_formula, mistakes_wait_for_the_run, stencils_of_stencils_stay_linear,
        repeated_calls_tell_views_apart, pairs_are_computed_in_blocks, small_windows_match_their_reductions;
    Gpu: stencils_match_the_cpu;
}

/// The two zeros match, as a sum's sign of zero follows its order.
const EQUAL: Tolerance = Tolerance::within(0.0, f64::MIN_POSITIVE);

/// An expression on the stream under test, and its values, computed step by step on the CPU.
#[derive(Clone)]
struct Formula {
    lazy: DynExpr<'static>,
    values: std::rc::Rc<DynTensor>,
}

impl Formula {
    fn new(lazy: DynExpr<'static>, values: &DynTensor) -> Result<Formula> {
        Ok(Formula { lazy, values: values.to_contiguous()?.into() })
    }

    fn shape(&self) -> &[usize] {
        self.values.shape()
    }

    /// Applies the same steps to both sides, one at a time on the CPU.
    fn of(operands: &[&Formula], steps: impl for<'a> Fn(Vec<DynExpr<'a>>) -> DynExpr<'a>) -> Result<Formula> {
        let values = steps(operands.iter().map(|operand| DynExpr::from(&*operand.values)).collect()).eval()?;
        Formula::new(steps(operands.iter().map(|operand| operand.lazy.clone()).collect()), &values)
    }

    fn cast(&self, dtype: DType) -> Result<Formula> {
        Formula::of(&[self], |mut x| x.remove(0).cast(dtype))
    }

    /// Brings the values back among the small numbers, in `dtype`.
    fn tamed(&self, dtype: DType) -> Result<Formula> {
        let remainder = Formula::of(&[&self.cast(DType::I32)?], |x| {
            DynExpr::apply(Op::BitAnd, [x[0].clone(), Scalar::from(3).into()])
        })?;
        remainder.cast(dtype)
    }
}

struct Drawing<'a> {
    stream: &'a Stream,
    rng: SmallRng,
    dtype: DType,
    /// Those made so far, to be used again.
    made: Vec<Formula>,
}

fn with_length(shape: &[usize], axis: usize, len: usize) -> Vec<usize> {
    [&shape[..axis], &[len], &shape[axis + 1..]].concat()
}

impl Drawing<'_> {
    fn below(&mut self, end: usize) -> usize {
        self.rng.random_range(0..end)
    }

    fn array(&mut self, shape: &[usize], dtype: DType, range: std::ops::Range<i64>) -> Result<Formula> {
        let numbers: Vec<_> = (0..shape.iter().product()).map(|_| self.rng.random_range(range.clone())).collect();
        let mut values = DynExpr::from(CuTensor::from_shape(&cpu(), shape, &numbers)?).cast(dtype);
        if dtype.is_complex() {
            values = DynExpr::apply(Op::Mul, [values, Scalar::from(Complex::new(1.0, 1.0)).cast(dtype).into()]);
        }
        let form = FORMS[self.below(2) * self.below(FORMS.len())];
        let [placed, _] = arrange(self.stream, &values.eval()?, form)?;
        let values = placed.to_device(&cpu())?;
        Formula::new(placed.into(), &values)
    }

    /// A formula of exactly this shape.
    fn formula(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        let known = self.made.iter().filter(|made| made.shape() == shape).cloned().collect::<Vec<_>>();
        let made = match self.below(17) {
            0..3 if let Some(known) = known.choose(&mut self.rng) => known.clone(),
            _ if depth == 0 || shape.is_empty() => self.array(shape, self.dtype, 0..4)?,
            0..6 => self.elementwise(shape, depth - 1)?,
            6..9 => self.view(shape, depth - 1)?,
            9..11 => self.reduction(shape, depth - 1)?,
            11..13 => self.join(shape, depth - 1)?,
            13..15 => self.product(shape, depth - 1)?,
            _ => self.lookup(shape, depth - 1)?,
        };
        assert_eq!(made.lazy.shape()?, shape);
        self.made.push(made.clone());
        Ok(made)
    }

    fn elementwise(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        let skipped = self.below(3).saturating_sub(1).min(shape.len());
        let smaller: Vec<_> = shape[skipped..].iter().map(|&len| if self.below(4) == 0 { 1 } else { len }).collect();
        let (a, b) = (self.formula(shape, depth)?, self.formula(&smaller, depth)?);
        let op = [Op::Add, Op::Mul, Op::Maximum][self.below(if self.dtype.is_complex() { 2 } else { 3 })];
        let both = Formula::of(&[&a, &b], |x| DynExpr::apply(op, x))?;
        match self.below(3) {
            0 if self.dtype.is_complex() => {
                Formula::new(both.lazy.re(), &both.values.re()?.to_contiguous()?)?.tamed(self.dtype)
            }
            1 if self.dtype.is_complex() => {
                Formula::new(both.lazy.im(), &both.values.im()?.to_contiguous()?)?.tamed(self.dtype)
            }
            _ => both.tamed(self.dtype),
        }
    }

    fn view(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        let (axis, len) = (self.below(shape.len()), shape.iter().product::<usize>());
        macro_rules! viewed {
            ($source:expr, $($view:tt)*) => {{
                let source = self.formula(&$source, depth)?;
                Formula::new(source.lazy.$($view)*, &source.values.$($view)*?.to_contiguous()?)
            }};
        }
        match self.below(8) {
            0 | 1 => {
                let (start, by) = (self.below(3), [1, 1, 1, 2, -1][self.below(5)]);
                let end = start + shape[axis] * isize::unsigned_abs(by);
                let whole = with_length(shape, axis, end + self.below(3));
                viewed!(whole, slice_axis(axis, step(start..end, by)))
            }
            2 => {
                let mut order: Vec<_> = (0..shape.len()).collect();
                order.shuffle(&mut self.rng);
                let source: Vec<_> =
                    (0..shape.len()).map(|own| shape[order.iter().position(|&a| a == own).unwrap()]).collect();
                viewed!(source, permute(&order))
            }
            3 if shape.len() < 4 => viewed!([&shape[..axis], &[2], &shape[axis..]].concat(), index(axis, 1)),
            4 if len < 1000 && shape.len() < 4 => viewed!([shape, &[shape[shape.len() - 1] + 1]].concat(), diagonal(1)),
            5 if shape[axis] == 1 => viewed!([&shape[..axis], &shape[axis + 1..]].concat(), insert_axis(axis)),
            5 => viewed!(with_length(shape, axis, 1), broadcast(shape)),
            6 => viewed!([shape[..axis].iter().product(), shape[axis..].iter().product()], reshape(shape)),
            _ => viewed!(shape.iter().rev().copied().collect::<Vec<_>>(), reshape(shape)),
        }
    }

    fn reduction(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        use Reduction::*;
        let reduction =
            Some([Sum, Sum, Max, Min, ArgMax, ArgMin, Any][self.below(7)]).filter(|own| own.accepts(self.dtype));
        // Half precision holds sums up to 256 exactly, and rounds larger ones the same way everywhere.
        let (reduction, axis) = (reduction.unwrap_or(Sum), self.below(shape.len() + 1));
        let is_new = axis == shape.len() || shape[axis] == 0 || shape[axis] > 10_000;
        let (axis, len) = if is_new { (shape.len(), 1 + self.below(5)) } else { (axis, shape[axis]) };
        let source = self.formula(&if is_new { [shape, &[len]].concat() } else { shape.to_vec() }, depth)?;
        let values = DynExpr::from(&*source.values).reduce(reduction, Some(&[axis]))?.into_insert_axis(axis)?;
        let kept = Formula::new(source.lazy.clone().reduced(reduction, Some(&[axis])), &values)?.tamed(self.dtype)?;
        if is_new {
            return Formula::new(kept.lazy.remove_axis(axis), &kept.values.remove_axis(axis)?.to_contiguous()?);
        }
        Formula::of(&[&source, &kept], |x| DynExpr::apply(Op::Add, x))?.tamed(self.dtype)
    }

    fn join(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        let axis = self.below(shape.len());
        let (len, mut values) = (shape[axis], DynTensor::filled(&cpu(), shape, Scalar::from(2).cast(self.dtype))?);
        let cut = self.below(len + 1);
        let mut place =
            |start: usize, part: DynExpr| values.slice_axis_mut(axis, start..start + part.shape()?[axis])?.assign(part);
        let lazy = match self.below(3) {
            0 => {
                let [front, back] = [cut, len - cut].map(|len| self.formula(&with_length(shape, axis, len), depth));
                let (front, back) = (front?, back?);
                place(0, (&*front.values).into()).and(place(cut, (&*back.values).into()))?;
                DynExpr::concat(axis, [front.lazy, back.lazy])
            }
            1 => {
                let source = self.formula(shape, depth)?;
                let [front, back] = source.values.split_at(axis, len - cut)?;
                place(cut, (&front).into()).and(place(0, (&back).into()))?;
                source.lazy.roll(axis, cut as isize - (self.below(3) * len) as isize)
            }
            _ => {
                let (after, mut widths) = (self.below(3).min(len - cut), vec![[0; 2]; shape.len()]);
                widths[axis] = [cut, after];
                let inner = self.formula(&with_length(shape, axis, len - cut - after), depth)?;
                place(cut, (&*inner.values).into())?;
                inner.lazy.pad(&widths, Scalar::from(2).cast(self.dtype))
            }
        };
        Formula::new(lazy, &values)
    }

    fn product(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        let &[rows, columns] = shape else { return self.elementwise(shape, depth) };
        let (way, terms) = (self.below(4), 1 + self.below(5));
        if way == 0 {
            let (a, b) = (self.formula(&[rows], depth)?, self.formula(&[columns], depth)?);
            let values =
                DynExpr::from(a.values.insert_axis(1)?.to_contiguous()?).matmul((&b.values.insert_axis(0)?).into())?;
            return Formula::new(a.lazy.outer_expr(b.lazy), &values)?.tamed(self.dtype);
        }
        let (a, b) = (self.formula(&[rows, terms], depth)?, self.formula(&[terms, columns], depth)?);
        let values = DynExpr::from(&*a.values).matmul((&*b.values).into())?;
        let lazy = match way {
            // The same as a pairwise formula.
            1 => DynExpr::apply(Op::Mul, [a.lazy.insert_axis(1), b.lazy.t()])
                .reduced(Reduction::Sum, Some(&[2]))
                .remove_axis(2),
            _ => a.lazy.matmul_expr(b.lazy),
        };
        let (product, bias) = (Formula::new(lazy.cast(self.dtype), &values)?, self.formula(&[columns], 0)?);
        Formula::of(&[&product, &bias], |x| DynExpr::apply(Op::Add, x))?.tamed(self.dtype)
    }

    fn lookup(&mut self, shape: &[usize], depth: usize) -> Result<Formula> {
        let (axis, len) = (self.below(shape.len()), 1 + self.below(7));
        let (by_vector, range) = (self.below(2) == 0, -(len as i64)..len as i64);
        if self.below(3) == 0 {
            let counted = DynTensor::sequence(&cpu(), DType::I32, 0.into(), 1.into(), shape[axis])?;
            let counted = counted.into_reshape(with_length(&vec![1; shape.len()], axis, shape[axis]))?;
            let lazy = DynExpr::indices(shape, axis, DType::I32);
            return Formula::new(lazy, &counted.broadcast(shape)?.to_contiguous()?)?.tamed(self.dtype);
        }
        let source = self.formula(&with_length(shape, axis, len), depth * usize::from(len % 2 == 0))?;
        let mut indices = self.array(if by_vector { &shape[axis..=axis] } else { shape }, DType::I64, range)?;
        if self.below(2) == 0 {
            indices = Formula::of(&[&indices], |x| DynExpr::apply(Op::BitNot, x))?;
        }
        let (values, places) = (DynExpr::from(&*source.values), DynExpr::from(&*indices.values));
        match by_vector {
            true => {
                Formula::new(source.lazy.clone().take_expr(axis, indices.lazy.clone()), &values.take(axis, places)?)
            }
            false => Formula::new(
                source.lazy.clone().take_along_axis_expr(axis, indices.lazy.clone()),
                &values.take_along_axis(axis, places)?,
            ),
        }
    }

    /// Computes one formula or two, into new arrays or views.
    fn check(&mut self, shape: &[usize], depth: usize) -> Result<()> {
        let formulas = (0..1 + self.below(4) / 3).map(|_| self.formula(shape, depth)).collect::<Result<Vec<_>>>()?;
        let lazy: Vec<_> = formulas.iter().map(|formula| formula.lazy.clone()).collect();
        let mut outputs = Vec::new();
        if self.below(2) == 0 {
            outputs = lazy.iter().map(|lazy| lazy.clone().eval_on(self.stream)).collect::<Result<_>>()?;
        } else {
            for _ in &formulas {
                let blank = DynTensor::filled(&cpu(), shape, Scalar::from(9).cast(self.dtype))?;
                outputs.extend(arrange(self.stream, &blank, FORMS[self.below(WRITABLE)])?.into_iter().next());
            }
            DynTensor::assign_all(&mut outputs, &lazy)?;
        }
        // Planning for a GPU checks each launch's bounds, with or without one.
        DynExpr::explain_all(lazy.into_iter().chain([(&outputs[0]).into()]))?;
        outputs.iter().zip(&formulas).try_for_each(|(output, formula)| compare(output, &formula.values, EQUAL))
    }
}

fn check_random_graphs(stream: &Stream, seeds: std::ops::Range<u64>, depth: usize, shapes: &[&[usize]]) -> Result<()> {
    let mut is_due = shard();
    let types: Vec<_> = DType::ALL.into_iter().filter(|&dtype| dtype != DType::Bool).collect();
    Failures::of_all(stream, &Vec::from_iter(seeds.filter(|_| is_due())), |stream, &seed| {
        let mut rng = seeded(seed);
        let (dtype, shape) = (*types.choose(&mut rng).unwrap(), shapes.choose(&mut rng).unwrap());
        let check = || Drawing { stream, rng: rng.clone(), dtype, made: Vec::new() }.check(shape, depth);
        let outcome = check().and_then(|()| if stream.device().is_gpu() { with_stand_ins(check) } else { Ok(()) });
        (outcome, format!("seed {seed} {dtype} {shape:?}"))
    })
}

/// A GPU compiles several kernels for each graph, so it gets fewer.
fn random_graphs_match_their_steps(stream: &Stream) -> Result<()> {
    let shapes: &[&[usize]] = &[&[7], &[5, 8], &[6, 1], &[33, 20], &[3, 4, 16], &[2, 0, 3], &[70, 130]];
    check_random_graphs(stream, 0..if stream.device().is_gpu() { 60 } else { 1500 }, 4, shapes)
}

/// Joins are cut into boxes only where they are large.
fn large_random_graphs_match_their_steps(stream: &Stream) -> Result<()> {
    check_random_graphs(stream, 5000..5016, 3, &[&[1100, 1000], &[30, 200, 184]])
}

fn updates_read_old_values(stream: &Stream) -> Result<()> {
    for len in [5, 3 << 20] {
        let mut u = CuVector::arange(stream, 0, len, 1)?;
        u.update(|u| u.roll(0, 1) - u)?;
        assert_eq!((u.get([0])?, u.slice(1..)?.equal(-1).all()?.item()?), (len - 1, true));
        let backwards = CuVector::arange(stream, -1, -i64::from(len) - 1, -1)?;
        u.update(|u| u.take_expr(0, &backwards) * 2)?;
        assert_eq!((u.get([len as usize - 1])?, u.get([0])?), (2 * (len - 1), -2));
    }
    let mut m = CuMatrix::from_nested(stream, &[[1, 2], [3, 4]])?;
    m.update(|m| (m * 10).t() + m)?;
    assert_eq!(m.to_vec()?, [11, 32, 23, 44]);
    Ok(())
}

fn a_bad_index_spoils_the_formula(stream: &Stream) -> Result<()> {
    let table = CuMatrix::<f32>::ones(stream, [3, 8])?;
    for (index, is_good) in [(2, true), (3, false), (-3, true), (-4, false), (i64::MIN, false), (0, true)] {
        let ids = CuVector::from_slice(stream, &[0, index, 1, 1])?;
        let doubled = (table.take_expr(0, &ids).reshape([2, 2, 8]) * 2.0).eval()?;
        if is_good {
            assert_eq!(doubled.to_vec()?, [2.0; 32]);
        } else {
            assert_error!(doubled.to_vec(), Index, &format!("axis 0 of shape [3, 8] has no index {index}"));
        }
    }
    let ids = CuVector::from_slice(stream, &[0i64])?;
    assert_eq!((table.row(0)?.take_expr(0, &ids + 7) + table.col(0)?.take_expr(0, &ids - 3)).eval()?.to_vec()?, [2.0]);
    assert_error!((table.row(0)?.take_expr(0, &ids + 8) + 1.0).eval()?.to_vec(), Index, "no index 8");
    assert_error!((table.slice(..0)?.take_expr(0, &ids) + 1.0).eval()?.to_vec(), Index);

    // One part's error stays in that part.
    let joined = concat_expr(0, [table.take_expr(0, &ids + 7), table.expr()]).eval()?;
    assert_eq!(joined.row(1)?.to_vec()?, [1.0; 8]);
    assert_error!(joined.row(0)?.to_vec(), Index);
    Ok(())
}

fn mistakes_wait_for_the_run(stream: &Stream) -> Result<()> {
    let mut x = CuMatrix::<f32>::ones(stream, [2, 3])?;
    assert_error!((&x + 1.0).slice((.., 2..4)).eval(), Index, "slice");
    assert_error!((&x + 1.0).reshape(5).eval(), Shape, "reshape");
    assert_error!((&x + 1.0).permute([0, 0]).eval(), Index, "permute");
    assert_error!(x.expr().broadcast([3, 3]).eval(), Shape, "broadcast");
    assert_error!(x.roll(2, 1).eval(), Index, "roll");
    assert_error!(x.pad([[1, 1]], 0.0).eval(), Shape, "pad");
    assert_error!(x.pad([[0, 0], [usize::MAX, 1]], 0.0).eval(), Shape, "too many elements");
    assert_error!(concat_expr(0, [x.expr(), x.expr().t()]).eval(), Shape, "concat");
    assert_error!(DynExpr::concat(0, []).eval_on(stream), Argument, "concat");
    assert_error!(DynExpr::from(&x).im().eval(), DType, "im");
    assert_error!(indices::<i32, _>([2, 3], 2).eval_on(stream), Index, "indices");
    assert_error!(indices::<i32, _>(3, 0).eval(), Argument, "stream");
    let wider = CuMatrix::<f32>::ones(stream, [2, 4])?;
    assert_error!(x.assign(wider.roll(0, 1)), Shape, "broadcast");
    assert_eq!(x.pad([[2, 0], [0, 0]], 5.0).slice(..1).eval()?.to_vec()?, [5.0; 3]);
    assert_eq!(x.roll(1, isize::MIN).eval()?.to_vec()?, [1.0; 6]);
    Ok(())
}

fn stencils_of_stencils_stay_linear(stream: &Stream) -> Result<()> {
    let start = CuVector::from_slice(stream, &[1u32, 0, 0, 0, 0])?;
    let (mut lazy, mut stepwise) = (start.expr(), start.to_contiguous()?);
    for _ in 0..2000 {
        lazy = lazy.clone().roll(0, 1) + lazy.flip(0) + &lazy;
        stepwise = (stepwise.roll(0, 1) + stepwise.flip(0)? + &stepwise).eval()?;
    }
    compare(&lazy.eval()?, &stepwise, Tolerance::EXACT)?;

    // Pascal's triangle shares each row between two joins.
    let one = CuVector::<u32>::ones(stream, 1)?;
    assert_eq!(
        (0..28).fold(start.expr(), |row, _| (&row).pad([[1, 0]], 0) + row.pad([[0, 1]], 0)).eval()?.get([14])?,
        40_116_600
    );
    let doubled = (0..16).fold(one.expr(), |value, _| concat_expr(0, [&value, &value]));
    assert!((doubled + 1).explain()?.passes.len() < 300);
    Ok(())
}

fn repeated_calls_tell_views_apart(stream: &Stream) -> Result<()> {
    let x = CuMatrix::from_nested(stream, &[[1i32, 2], [3, 4]])?;
    for factor in [1i32, 2] {
        let sums = (&x * factor).along(1).sum();
        assert_eq!(
            [sums.index(0, 0).eval()?.get([0])?, sums.index(0, 1).eval()?.get([0])?],
            [3, 7].map(|sum| i64::from(sum * factor))
        );
        assert_eq!([x.roll(0, 1).eval()?.to_vec()?, x.roll(1, 1).eval()?.to_vec()?], [[3, 4, 1, 2], [2, 1, 4, 3]]);
        assert_eq!(
            x.row(0)?.pad([[factor as usize, 0]], factor).eval()?.slice(factor as usize - 1..)?.to_vec()?,
            [factor, 1, 2]
        );
        assert_eq!(indices::<i32, _>(2 + factor as usize, 0).eval_on(stream)?.sum()?.item()?, 3 * i64::from(factor));
    }
    Ok(())
}

fn pairs_are_computed_in_blocks(stream: &Stream) -> Result<()> {
    let (points, centres) = (1 << 12, 1 << 13);
    let at = |count: usize, spacing: i32| (indices::<i32, _>([count, 2], 0) * spacing).eval_on(stream);
    let (p, c) = (at(points, 6)?, at(centres, 3)?);
    let nearest = || (p.insert_axis(1)? - &c).abs().along(-1).sum().argmin_axis(1);
    for nearest in [nearest()?, cuarray::testing::without_fusion(nearest)?] {
        assert!(nearest.equals(indices::<i64, _>([points, 1], 0) * 2)?);
    }
    let distances = (p.insert_axis(1)? - &c).abs().along(-1).sum().remove_axis(2);
    let weighted = (distances + indices::<i64, _>(centres, 0)).along(1).min();
    assert!(weighted.explain()?.temporaries.iter().all(|&bytes| bytes < 8 * points * centres));
    assert!(weighted.equals(indices::<i64, _>([points, 1], 0) * 2)?);

    // Every axis of the pairs is reduced.
    let (p, c) = (p.slice(..600)?.cast::<f64>().eval()?, c.slice(..1000)?.cast::<f64>().eval()?);
    let (apart, products) = ((p.insert_axis(1)? - &c).abs().along(-1).sum(), p.matmul_expr(c.t()));
    let (stored, stored_products) = (apart.clone().eval()?, products.clone().eval()?);
    assert!((&apart).sum()?.equals(stored.sum()?)? && products.max()?.equals(stored_products.max()?)?);
    let spread = (&apart - (&apart).along(..).max()).square().sum()?;
    assert!(spread.equals((&stored - stored.max()?).square().sum()?)?);
    let signs = (indices::<f64, _>([600, 1, 1], 0) % 2.0 * 2.0 - 1.0) * 2f64.powi(1020);
    assert_eq!(((&apart * 0.0 + 1.0) * signs).sum()?.item()?, 0.0);
    Ok(())
}

fn small_windows_match_their_reductions(stream: &Stream) -> Result<()> {
    // The first is just too small to be unrolled.
    for rows in [1020, 1026] {
        let mut x = CuMatrix::<f32>::zeros(stream, [rows, 1026])?;
        Rng::new(1).fill_normal(&mut x, 0.0, 1.0)?;
        x.slice_mut((..2, ..2))?.assign(CuMatrix::from_nested(stream, &[[3e38, 3e38], [-3e38, 1e37]])?)?;
        x.set([7, 7], f32::NAN)?;
        for side in [2, 3] {
            let windows = x.reshape([rows / side, side, 1026 / side, side])?;
            let lines = windows.permute([0, 2, 1, 3])?.to_contiguous()?;
            let close = Tolerance::within(1e-6, 1e-5);
            compare(&windows.max_axes([1, 3])?, &lines.max_axes([2, 3])?, Tolerance::EXACT)?;
            compare(&windows.sum_axes([1, 3])?, &lines.sum_axes([2, 3])?, close)?;
            compare(&windows.mean_axes([1, 3])?, &lines.mean_axes([2, 3])?, close)?;
            compare(&windows.cast::<i8>().sum_axes([1, 3])?, &lines.cast::<i8>().sum_axes([2, 3])?, Tolerance::EXACT)?;
            compare(
                &windows.cast::<f16>().min_axes([1, 3])?,
                &lines.cast::<f16>().min_axes([2, 3])?,
                Tolerance::EXACT,
            )?;
        }
    }
    Ok(())
}

fn stencils_match_the_cpu(stream: &Stream) -> Result<()> {
    // The last two are on either side of the size at which joins become boxes.
    for shape in [[1, 2, 3], [5, 6, 8], [3, 33, 17], [2, 512, 512], [2, 513, 512]] {
        let compute = |stream: &Stream| {
            let counted = CuVector::arange(stream, 0, shape.iter().product::<usize>() as i32, 1)?;
            let u = counted.into_reshape(shape)?.into_flip(1)?;
            let padded = (&u * 3).pad([[1, 0], [2, 1], [1, 1]], -1);
            let shifted =
                |back: usize, right: usize| padded.slice((..shape[0], back..back + shape[1], right..right + shape[2]));
            let rolled = (0..3).fold(&u * -6, |sum, axis| sum + u.roll(axis, 1) + u.roll(axis, -1));
            let whole_rows = u.roll(0, 1) - u.roll(1, 2).roll(0, 1);
            let formulas = [rolled, shifted(0, 2) - shifted(3, 0), whole_rows, padded.clone(), padded.roll(2, 3)];
            formulas.into_iter().map(Expr::eval).collect::<Result<Vec<_>>>()
        };
        compute(stream)?.iter().zip(&compute(&cpu())?).try_for_each(|(a, b)| compare(a, b, Tolerance::EXACT))?;
    }
    Ok(())
}
