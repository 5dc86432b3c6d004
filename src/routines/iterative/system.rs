//! A system's operators and vectors, in units that keep a method's numbers in range.
//!
//! Say that the operator multiplies lengths by about g. A cycle's residuals are then scaled to about √g, and its
//! corrections to 1/√g. Neither is far from one, and the product of the two is near it. Each scale is a power of two,
//! so it changes no digit.

use arrayvec::ArrayVec;

use crate::base::error::ensure;
use crate::expression::{Term, assign};
use crate::primitives::{Runner, check_device, check_type};
use crate::routines::reduce::reduce;
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result, Stream};

/// Gives a vector's image in a new array, and leaves the vector as it is.
pub type Apply<'a> = &'a mut (dyn FnMut(RawArray) -> Result<RawArray> + 'a);

/// Scalars on the device.
struct Gains {
    /// The operator's, in `f64`.
    of_operator: Term,
    /// One over that, in the system's type.
    against_operator: Term,
    /// The same for the preconditioner and then the operator.
    against_both: Term,
}

pub struct System<'a, 'operator, 'preconditioner> {
    pub what: &'static str,
    pub stream: &'a Stream,
    pub len: usize,
    pub dtype: DType,
    operator: Apply<'operator>,
    preconditioner: Option<Apply<'preconditioner>>,
    /// Measured before the first cycle.
    gains: Option<Gains>,
}

/// The power of two at or below an `f64`; one if that is zero or not finite.
fn power_of_two(size: Term) -> Term {
    let exponent = Term::apply(Op::Floor, [Term::apply(Op::Log2, [size])]);
    // The logarithm of the largest numbers is rounded up.
    let in_range =
        Term::apply(Op::Minimum, [exponent.clone(), Term::constant(f64::from(f64::MAX_EXP - 1), DType::F64)]);
    Term::apply(Op::Exp2, [exponent.is_finite().keep(in_range)])
}

impl<'a, 'operator, 'preconditioner> System<'a, 'operator, 'preconditioner> {
    pub fn new(
        what: &'static str,
        stream: &'a Stream,
        (len, dtype): (usize, DType),
        operator: Apply<'operator>,
        preconditioner: Option<Apply<'preconditioner>>,
    ) -> Self {
        System { what, stream, len, dtype, operator, preconditioner, gains: None }
    }

    pub fn zeros(&self) -> Result<Term> {
        Term::constant(0.0, self.dtype).broadcast(&[self.len])
    }

    /// A new one, with any value.
    pub fn scalar(&self, dtype: DType) -> Result<Term> {
        Ok(Term::array(&self.stream.array(&[], dtype)?))
    }

    pub fn array(&self, term: &Term) -> Result<RawArray> {
        term.to_array(self.what, self.stream)
    }

    pub fn store(&self, term: Term) -> Result<Term> {
        Ok(Term::array(&self.array(&term)?))
    }

    /// In new arrays, in one pass.
    pub fn store_all<const N: usize>(&self, terms: [Term; N]) -> Result<[Term; N]> {
        let arrays = Term::evaluate_all(self.what, self.stream, &terms)?;
        Ok(std::array::from_fn(|number| Term::array(&arrays[number])))
    }

    /// Gives stored terms new values, in one pass.
    pub fn set<const N: usize>(&self, changes: [(&Term, Term); N]) -> Result<()> {
        let arrays = changes.iter().map(|(stored, _)| self.array(stored)).collect::<Result<ArrayVec<_, N>>>()?;
        assign(self.what, self.stream, &arrays, &changes.map(|(_, values)| values))
    }

    /// `Σ conj(left) right`.
    pub fn dot(&self, left: &Term, right: &Term) -> Result<Term> {
        Ok(Term::array(&reduce(self.stream, &(left.conjugate() * right), Reduction::Sum, None)?))
    }

    pub fn norm(&self, vector: &Term) -> Result<Term> {
        Ok(Term::array(&reduce(self.stream, vector, Reduction::Norm, None)?))
    }

    pub fn apply(&mut self, vector: &Term) -> Result<Term> {
        let image = self.array(vector).and_then(&mut self.operator)?;
        self.checked("operator", &image)
    }

    /// The correction that the preconditioner guesses for a residual. The scaling is left to the next pass.
    pub fn precondition(&mut self, residual: &Term) -> Result<Term> {
        let guess = match &mut self.preconditioner {
            Some(preconditioner) => {
                let guess = preconditioner(residual.to_array(self.what, self.stream)?)?;
                self.checked("preconditioner", &guess)?
            }
            None => residual.clone(),
        };
        Ok(if let Some(gains) = &self.gains { guess * &gains.against_both } else { guess })
    }

    fn checked(&self, role: &str, image: &RawArray) -> Result<Term> {
        let (what, len, shape) = (self.what, self.len, image.shape());
        ensure!(shape == [len], Shape, "{what}: the {role} turns a vector of {len} elements into shape {shape:?}");
        check_type(what, image.dtype, self.dtype)?;
        check_device(what, image, self.stream).map(|()| Term::array(image))
    }

    fn gains(&self) -> &Gains {
        self.gains.as_ref().expect("the gains are measured before the first cycle")
    }

    /// A residual in the units of a correction, so that its product with another residual stays in range.
    pub fn as_correction(&self, residual: &Term) -> Term {
        residual * &self.gains().against_operator
    }

    /// What a residual of this norm is divided by. Both are in `f64`.
    pub fn unit_for(&self, norm: &Term) -> Term {
        power_of_two(norm / Term::apply(Op::Sqrt, [self.gains().of_operator.clone()]))
    }

    /// A vector with a norm of about one, and what it was divided by, in `f64`.
    fn normalised(&self, vector: &Term, norm: Term) -> Result<[Term; 2]> {
        let size = self.store(power_of_two(norm.cast(DType::F64)))?;
        Ok([vector / size.clone().cast(self.dtype), size])
    }

    /// Finds the gains, from a residual and its norm.
    pub fn measure(&mut self, residual: &Term, norm: &Term) -> Result<()> {
        let [mut guess, _] = self.normalised(residual, norm.clone())?;
        let mut of_preconditioner = Term::constant(1.0, DType::F64);
        if self.preconditioner.is_some() {
            guess = self.precondition(&guess)?;
            [guess, of_preconditioner] = self.normalised(&guess, self.norm(&guess)?)?;
        }
        let image = self.apply(&guess)?;
        let of_operator = power_of_two(self.norm(&image)?.cast(DType::F64));
        let against = |gain: Term| Term::apply(Op::Recip, [gain]).cast(self.dtype);
        let [against_operator, against_both, of_operator] =
            self.store_all([against(of_operator.clone()), against(&of_operator * of_preconditioner), of_operator])?;
        self.gains = Some(Gains { of_operator, against_operator, against_both });
        Ok(())
    }
}
