//! Plans of scans, compactions and searches.

use std::sync::Arc;

use super::*;
use crate::expression::with_job;
use crate::primitives::compact::Compact;
use crate::primitives::map::Custom;
use crate::primitives::search::Answer;
use crate::routines::scan::{Monoid, running, running_with_indices};
use crate::routines::search::search;

fn ordered(case: &Case) -> DType {
    case.dtype(|dtype| !dtype.is_complex())
}

/// `plan_for_all` compiles one kernel of each template, and these differ in more than their bodies.
pub fn compile_all(work: impl FnOnce(&Planner, &dyn Fn(DType) -> Term) -> Result<()>) {
    let planner = Planner::new(Card::T4, Device::cpu(), []);
    work(&planner, &|dtype| Term::array(&planner.array(&[1 << 20], dtype).unwrap())).unwrap();
    let sources: Vec<_> = planner.finish(None).kernels().filter_map(|kernel| kernel.source.as_ref()).collect();
    assert!(!sources.is_empty());
    sources.into_iter().filter(|_| cfg!(has_kernels)).for_each(|source| drop(load::compile(source, 75).unwrap()));
}

fn second(dtype: DType) -> Monoid {
    let (name, source) = ("second".into(), "template <class T> T second(T, T b) { return b; }".into());
    let on_cpu = Box::new(|_, _: &[_], _| unreachable!("nothing runs"));
    let function = Arc::new(Custom { name, source, digest: [dtype as u64; 4], result: dtype, on_cpu });
    Monoid { function, identity: Scalar::of(0.0, dtype) }
}

#[test]
fn scans() {
    use Reduction::*;
    plan_for_all("scan", |case| {
        let (shape, reduction) = (case.any_shape(), case.one_of(&[Sum, Prod, Min, ArgMax]));
        let dtype = if reduction.accepts(DType::C32) { case.dtype(|_| true) } else { ordered(case) };
        let (term, axis) = (case.term(&shape, dtype)?, case.below(shape.len()));
        match reduction {
            _ if case.below(8) == 0 => second(dtype).scan(case.planner, &term, axis, case.below(2) == 0).map(drop),
            ArgMax => running_with_indices("scan", case.planner, &term, reduction, axis).map(drop),
            _ => running("scan", case.planner, &term, reduction, axis).map(drop),
        }
    });
}

#[test]
fn each_operator_of_a_scan_compiles() {
    compile_all(|planner, vector| {
        running("scan", planner, &vector(DType::C32), Reduction::Prod, 0)?;
        running("scan", planner, &vector(DType::Bool), Reduction::Min, 0)?;
        running_with_indices("scan", planner, &vector(DType::F16), Reduction::ArgMin, 0)?;
        second(DType::BF16).scan(planner, &vector(DType::BF16), 0, false)?;
        second(DType::C64).scan(planner, &vector(DType::C64), 0, true).map(drop)
    });
}

#[test]
fn compactions() {
    plan_for_all("compact", |case| {
        let (shape, planner) = (case.any_shape(), case.planner);
        let capacity = case.below(shape.iter().product::<usize>() + 2);
        let mut terms = vec![case.term(&shape, case.one_of(&[DType::Bool, ordered(case)]))?.cast(DType::Bool)];
        let mut values = Vec::new();
        for dtype in (0..case.below(3)).map(|_| case.dtype(|_| true)) {
            terms.push(case.term(&shape, dtype)?);
            values.push(planner.array(&[capacity], dtype)?);
        }
        let (positions, count) = (planner.array(&[capacity], DType::I64)?, &planner.array(&[], DType::I64)?);
        let (positions, check) = ((case.below(2) == 0).then_some(&positions), Some(case.check));
        with_job("filter", planner, &shape, &Vec::from_iter(&terms), &|job| {
            planner.apply(&Compact { job, values: &values, positions, count, least: 0, capacity, check })
        })
    });
}

#[test]
fn searches() {
    use Answer::*;
    plan_for_all("search", |case| {
        let (answer, count) = (case.one_of(&[LeftPlace, Presence, Height]), case.shape(1)[0].min(u32::MAX as usize));
        let dtype = if answer == Height { case.dtype(DType::is_float) } else { ordered(case) };
        let terms = [case.term(&case.any_shape(), dtype)?, case.array(&[count], dtype)?, case.array(&[count], dtype)?];
        search("search", case.planner, &Vec::from_iter(&terms[..2 + usize::from(answer == Height)]), answer).map(drop)
    });
    compile_all(|planner, vector| {
        let magnitudes = Term::apply(Op::Abs, [vector(DType::C64)]);
        search("interp", planner, &[&magnitudes, &vector(DType::F64), &vector(DType::F64)], Height).map(drop)
    });
}
