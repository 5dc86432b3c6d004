//! Draws an operation and its operands.

use cuarray::prelude::*;
use cuarray::{DynExpr, Layout, Op, Reduction, Result, Scalar};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::operands::{Operand, layout, shape, touched};

type Run = Box<dyn Fn(&[DynTensor]) -> Result<DynTensor>>;

#[derive(PartialEq)]
enum Bound {
    /// It reads its operands and writes its result.
    Memory,
    /// It reads no operand but the second, and writes the first.
    Destination,
    Compute,
}

pub struct Case {
    pub name: String,
    pub run: Run,
    operands: Vec<Operand>,
    bound: Bound,
}

struct Draw {
    rng: SmallRng,
    dtype: DType,
    shape: Vec<usize>,
    operands: Vec<Operand>,
}

impl Draw {
    /// Picks a type, with the common ones more often, and the shape: from 1 KB to 1 GB.
    fn begin(&mut self, accepts: impl Fn(DType) -> bool, ranks: std::ops::RangeInclusive<usize>, max_bits: f64) {
        let common = [DType::F32, DType::F32, DType::F32, DType::F64, DType::F16, DType::BF16];
        let types: Vec<_> = DType::ALL.into_iter().chain(common).filter(|&dtype| accepts(dtype)).collect();
        self.dtype = self.pick(&types);
        let (bytes, rank) = (self.rng.random_range(10.0..max_bits).exp2(), self.rng.random_range(ranks));
        self.shape = shape(&mut self.rng, rank, bytes / self.dtype.size() as f64);
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).expect("a choice")
    }

    fn axis(&mut self) -> usize {
        self.rng.random_range(0..self.shape.len())
    }

    fn add(&mut self, dtype: DType, layout: Layout) {
        self.operands.push(Operand { dtype, layout, range: if dtype.is_inexact() { 0.5..1.5 } else { 0.0..5.0 } });
    }

    fn dense(&mut self, shape: &[usize]) {
        self.add(self.dtype, Layout::row_major(shape).expect("a shape"));
    }

    /// An operand of any layout; after the first, some of its axes may be broadcast.
    fn view(&mut self, dtype: DType, may_broadcast: bool) {
        let broadcasts = may_broadcast && !self.operands.is_empty() && self.rng.random_bool(0.4);
        let own = self.shape.iter().map(|&len| if broadcasts && self.rng.random_bool(0.5) { 1 } else { len });
        let own: Vec<_> = own.collect();
        let layout = layout(&mut self.rng, &own);
        self.add(dtype, layout);
    }

    fn views(&mut self, count: usize, accepts: impl Fn(DType) -> bool) {
        self.begin(accepts, 1..=4, 30.0);
        (0..count).for_each(|_| self.view(self.dtype, false));
    }

    fn memory_bound(&mut self) -> (String, Run) {
        let x = |inputs: &[DynTensor], i: usize| -> DynExpr<'static> {
            // SAFETY: nothing writes the inputs.
            unsafe { inputs[i].alias() }.into()
        };
        match self.rng.random_range(0..20) {
            0..3 => {
                self.views(1, |_| true);
                ("copy".to_owned(), Box::new(|inputs| inputs[0].to_contiguous()))
            }
            3 => {
                self.views(1, |_| true);
                let from = self.dtype.size();
                let to = self.pick(&DType::ALL.into_iter().filter(|to| to.size() <= 4 * from).collect::<Vec<_>>());
                (format!("cast:{to}"), Box::new(move |inputs| x(inputs, 0).cast(to).eval()))
            }
            4..9 => {
                let op = self.pick(Op::ALL);
                self.begin(|dtype| op.accepts(dtype), 1..=4, 30.0);
                op.operand_types(self.dtype).for_each(|dtype| self.view(dtype, true));
                let run = move |inputs: &[DynTensor]| DynExpr::apply(op, inputs.iter().map(DynExpr::from)).eval();
                (format!("map:{}", op.name()), Box::new(run))
            }
            9 => {
                self.begin(|dtype| dtype != DType::Bool, 1..=4, 30.0);
                (0..3).for_each(|_| self.view(self.dtype, true));
                let product = move |inputs: &[DynTensor]| DynExpr::apply(Op::Mul, [x(inputs, 0), x(inputs, 1)]);
                (
                    "fused".to_owned(),
                    Box::new(move |inputs| DynExpr::apply(Op::Add, [product(inputs), x(inputs, 2)]).eval()),
                )
            }
            10..15 => {
                use Reduction::*;
                let (var, std) = (Var { ddof: 0 }, Std { ddof: 1 });
                let reduction =
                    self.pick(&[Sum, Sum, Sum, Prod, Mean, var, std, Min, Max, ArgMin, ArgMax, Any, All, Norm]);
                self.views(1, |dtype| reduction.accepts(dtype));
                if reduction == Prod && self.dtype.is_inexact() {
                    self.operands[0].range = 1.0..1.0f32.next_up();
                }
                let mut axes: Vec<_> = (0..self.pick(&[1, 1, 1, 2, 9])).map(|_| self.axis()).collect();
                axes.sort_unstable();
                axes.dedup();
                let name =
                    format!("reduce:{}:{axes:?}", format!("{reduction:?}").split(' ').next().unwrap_or_default());
                (name, Box::new(move |inputs| DynExpr::from(&inputs[0]).reduce(reduction, Some(&axes))))
            }
            15 => {
                self.views(1, |dtype| dtype.sum().size() <= 4 * dtype.size());
                let axis = self.axis();
                (format!("cumsum:{axis}"), Box::new(move |inputs| DynExpr::from(&inputs[0]).cumsum(axis)))
            }
            16 | 17 => {
                let kind = self.rng.random_range(0..4);
                self.views(1 + usize::from(kind == 2), DType::is_float);
                let (axis, last) = (self.axis(), self.shape[self.shape.len() - 1]);
                match kind {
                    0 => (format!("softmax:{axis}"), Box::new(move |inputs| DynExpr::from(&inputs[0]).softmax(axis))),
                    1 => (
                        format!("log_softmax:{axis}"),
                        Box::new(move |inputs| DynExpr::from(&inputs[0]).log_softmax(axis)),
                    ),
                    2 => (
                        format!("softmax_grad:{axis}"),
                        Box::new(move |inputs| x(inputs, 0).softmax_grad(x(inputs, 1), axis)),
                    ),
                    _ => {
                        (0..2).for_each(|_| self.dense(&[last]));
                        (
                            "layer_norm".to_owned(),
                            Box::new(move |inputs| x(inputs, 0).layer_norm(x(inputs, 1), x(inputs, 2), 0.01)),
                        )
                    }
                }
            }
            18 => {
                self.views(2, |_| true);
                let (axis, is_new) = (self.axis(), self.rng.random_bool(0.5));
                match is_new {
                    true => (format!("stack:{axis}"), Box::new(move |inputs| stack(axis, inputs))),
                    false => (format!("concat:{axis}"), Box::new(move |inputs| concat(axis, inputs))),
                }
            }
            _ => {
                self.begin(|dtype| dtype != DType::Bool, 2..=2, 30.0);
                self.view(self.dtype, false);
                let depth = self.shape[1];
                self.dense(&[depth]);
                ("matvec".to_owned(), Box::new(move |inputs| DynExpr::from(&inputs[0]).matmul((&inputs[1]).into())))
            }
        }
    }

    fn writing_a_view(&mut self) -> (String, Run) {
        let kind = self.rng.random_range(0..4);
        self.views(1 + usize::from(kind > 1), |dtype| kind != 1 || dtype == DType::F32);
        let run = move |inputs: &[DynTensor]| {
            // SAFETY: nothing relies on the destination's old values.
            let mut to = unsafe { inputs[0].alias() };
            match kind {
                0 => to.assign(Scalar::from(1).cast(to.dtype())),
                1 => Rng::new(1).fill_normal(&mut to.view_mut().into_typed::<f32, cuarray::Dyn>()?, 0.0, 1.0),
                _ => to.assign(&inputs[1]),
            }?;
            Ok(to)
        };
        (["fill", "normal", "assign", "assign"][kind].to_owned(), Box::new(run))
    }

    /// On dense operands, of the types that PyTorch has these for.
    fn compute_bound(&mut self) -> (String, Run) {
        let kind = self.rng.random_range(0..5);
        let is_usual =
            |dtype: DType| dtype.is_float() || (kind < 3 && [DType::I32, DType::I64, DType::U8].contains(&dtype));
        self.begin(is_usual, if kind < 3 { 1..=3 } else { 2..=2 }, if kind == 2 { 30.0 } else { 27.0 });
        let (axis, shape) = (self.axis(), self.shape.clone());
        self.dense(&shape);
        match kind {
            0 => (format!("sort:{axis}"), Box::new(move |inputs| DynExpr::from(&inputs[0]).sort(axis))),
            1 => (format!("argsort:{axis}"), Box::new(move |inputs| DynExpr::from(&inputs[0]).argsort(axis))),
            2 => {
                let layout = Layout::row_major(&[shape[axis].div_ceil(self.pick(&[1, 2, 10]))]).expect("a shape");
                self.operands.push(Operand { dtype: DType::I64, layout, range: 0.0..shape[axis] as f32 * 0.999 });
                (
                    format!("take:{axis}"),
                    Box::new(move |inputs| DynExpr::from(&inputs[0]).take(axis, (&inputs[1]).into())),
                )
            }
            3 => {
                let (edge, step) = (self.pick(&[2, 3, 3, 5, 7, 11]), self.pick(&[1, 1, 2]));
                self.dense(&[edge.min(shape[0]), edge.min(shape[1])]);
                let run =
                    move |inputs: &[DynTensor]| DynExpr::from(&inputs[0]).correlate((&inputs[1]).into(), [step; 2]);
                (format!("correlate:{step}"), Box::new(run))
            }
            _ => {
                let most = ((1 << 26) / shape[0].max(shape[1])).clamp(3, 4096) as f64;
                let columns = self.rng.random_range(1.0..most.log2()).exp2() as usize;
                self.dense(&[shape[1], columns]);
                ("matmul".to_owned(), Box::new(|inputs| DynExpr::from(&inputs[0]).matmul((&inputs[1]).into())))
            }
        }
    }
}

impl Case {
    pub fn draw(seed: u64) -> Case {
        let mut draw =
            Draw { rng: SmallRng::seed_from_u64(seed), dtype: DType::F32, shape: Vec::new(), operands: Vec::new() };
        let ((name, run), bound) = match draw.rng.random_range(0..10) {
            0 => (draw.compute_bound(), Bound::Compute),
            1 => (draw.writing_a_view(), Bound::Destination),
            _ => (draw.memory_bound(), Bound::Memory),
        };
        Case { name, run, operands: draw.operands, bound }
    }

    pub fn inputs(&self, stream: &Stream) -> Result<Vec<DynTensor>> {
        let mut rng = Rng::new(1);
        self.operands.iter().map(|operand| operand.make(stream, &mut rng)).collect()
    }

    /// Each operand as `dtype[shape]`, with its strides and offset unless it is dense.
    pub fn description(&self) -> String {
        let describe = |Operand { dtype, layout, .. }: &Operand| match layout.is_contiguous() && layout.offset() == 0 {
            true => format!("{dtype}{:?}", layout.shape()),
            false => format!("{dtype}{:?}@{:?}+{}", layout.shape(), layout.strides(), layout.offset()),
        };
        self.operands.iter().map(|operand| describe(operand).replace(' ', "")).collect::<Vec<_>>().join(" ")
    }

    /// The bytes that must move, unless arithmetic bounds the case.
    pub fn traffic(&self, inputs: &[DynTensor], result: &DynTensor) -> Option<f64> {
        let written = if self.bound == Bound::Memory { touched(result) } else { 0.0 };
        (self.bound != Bound::Compute).then(|| inputs.iter().map(touched).sum::<f64>() + written)
    }
}
