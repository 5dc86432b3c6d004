//! Comparing values to within a tolerance.

use crate::expression::Term;
use crate::primitives::check_type;
use crate::{DType, Op, Result};

/// Whether `|a - b| <= absolute + relative * |b|`, for each pair. An infinity is close only to itself.
pub fn is_close(a: Term, b: Term, relative: f64, absolute: f64) -> Result<Term> {
    let dtype = a.dtype()?;
    check_type("allclose", b.dtype()?, dtype)?;
    let work = dtype.mean().widest();
    // Quarters of large numbers, so that neither a difference nor a magnitude overflows.
    let scaled = |term: Term, to: DType| {
        if dtype.real() != DType::F64 {
            return term.cast(to);
        }
        let is_small = Term::apply(Op::Less, [Term::apply(Op::Abs, [b.clone()]), Term::constant(1.0, DType::F64)]);
        Term::apply(Op::Select, [is_small, term.clone(), Term::apply(Op::Mul, [term, Term::constant(0.25, to)])])
    };
    let [x, y] = [&a, &b].map(|term| scaled(term.clone(), work));
    let gap = if dtype.is_integer() {
        // Rounding large integers first would lose their difference.
        let ends = [Op::Maximum, Op::Minimum].map(|op| Term::apply(op, [a.clone(), b.clone()]));
        Term::apply(Op::Sub, ends).cast(dtype.unsigned()).cast(work)
    } else {
        Term::apply(Op::Abs, [Term::apply(Op::Sub, [x.clone(), y.clone()])])
    };
    let [factor, margin] = [relative, absolute].map(|bound| Term::constant(bound, DType::F64));
    let allowed = Term::apply(Op::MulAdd, [Term::apply(Op::Abs, [y.clone()]), factor, scaled(margin, DType::F64)]);
    let is_near = [y]
        .into_iter()
        .chain(absolute.is_finite().then_some(x))
        .fold(Term::apply(Op::LessEqual, [gap, allowed]), |is_near, term| {
            Term::apply(Op::BitAnd, [is_near, Term::apply(Op::IsFinite, [term])])
        });
    Ok(Term::apply(Op::BitOr, [is_near, Term::apply(Op::Equal, [a, b])]))
}
