//! Operations by name, such as `add`, `cast:f32` or `sum:0,2`, for the tables of tests.

use cuarray::prelude::*;
use cuarray::{DynExpr, Op, Reduction, Result};

pub const REDUCTIONS: [(&str, Reduction); 12] = {
    use Reduction::*;
    [
        ("sum", Sum),
        ("prod", Prod),
        ("mean", Mean),
        ("var", Var { ddof: 0 }),
        ("std", Std { ddof: 1 }),
        ("min", Min),
        ("max", Max),
        ("argmin", ArgMin),
        ("argmax", ArgMax),
        ("any", Any),
        ("all", All),
        ("norm", Norm),
    ]
};

pub fn dtype_named(name: &str) -> DType {
    DType::ALL.into_iter().find(|dtype| dtype.name() == name).expect("a dtype's name")
}

pub fn op_named(name: &str) -> Option<Op> {
    Op::ALL.iter().copied().find(|op| op.name() == name)
}

/// The expression for an elementwise operation.
pub fn elementwise<'a>(name: &str, inputs: &'a [DynTensor]) -> Option<DynExpr<'a>> {
    match name.strip_prefix("cast:") {
        Some(to) => Some(DynExpr::from(&inputs[0]).cast(dtype_named(to))),
        None => Some(DynExpr::apply(op_named(name)?, inputs.iter().map(DynExpr::from))),
    }
}

pub fn run(name: &str, inputs: &[DynTensor]) -> Result<DynTensor> {
    if let Some(expression) = elementwise(name, inputs) {
        return expression.eval();
    }
    let (name, numbers) = name.split_once(':').unwrap_or((name, ""));
    let numbers: Vec<usize> = numbers.split(',').flat_map(str::parse).collect();
    let input = |i: usize| DynExpr::from(&inputs[i]);
    if let Some(&(_, reduction)) = REDUCTIONS.iter().find(|(known, _)| *known == name) {
        return input(0).reduce(reduction, Some(&numbers[..]).filter(|axes| !axes.is_empty()));
    }
    match name {
        "cumsum" => input(0).cumsum(numbers[0]),
        "softmax" => input(0).softmax(numbers[0]),
        "log_softmax" => input(0).log_softmax(numbers[0]),
        "softmax_grad" => input(0).softmax_grad(input(1), numbers[0]),
        "layer_norm" => input(0).layer_norm(input(1), input(2), 0.25),
        "sort" => input(0).sort(numbers[0]),
        "argsort" => input(0).argsort(numbers[0]),
        "take" => input(0).take(numbers[0], input(1)),
        "take_along_axis" => input(0).take_along_axis(numbers[0], input(1)),
        "put" | "put_along_axis" => {
            let (mut array, indices) = (inputs[0].deep_clone()?, inputs[1].view().into_typed::<i64, cuarray::Dyn>()?);
            if name == "put" {
                array.put(numbers[0], indices, input(2))
            } else {
                array.put_along_axis(numbers[0], indices, input(2))
            }?;
            Ok(array)
        }
        "concat" => concat(numbers[0], inputs),
        "stack" => stack(numbers[0], inputs),
        "matmul" => input(0).matmul(input(1)),
        "dot" => input(0).dot(input(1)),
        "outer" => input(0).outer(input(1)),
        "correlate" => input(0).correlate(input(1), [numbers[0], numbers[1]]),
        _ => panic!("there is no operation {name}"),
    }
}
