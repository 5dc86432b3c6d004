//! A system's operators and vectors, in units that keep a method's numbers in range.
//!
//! Say that the operator multiplies lengths by about g. A cycle's residuals are then scaled to about √g, and its
//! corrections to 1/√g. Neither is far from one, and the product of the two is near it. Each scale is a power of two,
//! so it changes no digit.

use crate::base::error::ensure;
use crate::expression::Term;
use crate::primitives::transfer::to_vec;
use crate::primitives::{check_device, check_type};
use crate::routines::reduce::reduce;
use crate::runtime::RawArray;
use crate::{DType, Reduction, Result, Stream};

/// Gives a vector's image in a new array, and leaves the vector as it is.
pub type Apply<'a> = &'a mut (dyn FnMut(RawArray) -> Result<RawArray> + 'a);

#[derive(Clone, Copy)]
struct Gains {
    of_operator: f64,
    /// Of the preconditioner and then the operator.
    of_both: f64,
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

/// The power of two at or below a size; one if that is zero or not finite.
fn power_of_two(size: f64) -> f64 {
    if size > 0.0 && size.is_finite() { libm::scalbn(1.0, libm::ilogb(size)) } else { 1.0 }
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

    pub fn number(&self, value: f64) -> Term {
        Term::constant(value, self.dtype)
    }

    pub fn store(&self, term: Term) -> Result<Term> {
        Ok(Term::array(&term.to_array(self.what, self.stream)?))
    }

    /// In one pass.
    pub fn store_both(&self, terms: [Term; 2]) -> Result<[Term; 2]> {
        let arrays = Term::evaluate_all(self.what, self.stream, &terms)?;
        Ok([0, 1].map(|number| Term::array(&arrays[number])))
    }

    /// `Σ conj(left) right`.
    pub fn dot(&self, left: &Term, right: &Term) -> Result<Term> {
        Ok(Term::array(&reduce(self.stream, &(left.conjugate() * right), Reduction::Sum, None)?))
    }

    pub fn norm(&self, vector: &Term) -> Result<Term> {
        Ok(Term::array(&reduce(self.stream, vector, Reduction::Norm, None)?))
    }

    pub fn wait_for_norm(&self, vector: &Term) -> Result<f64> {
        Ok(to_vec(self.stream, &self.norm(vector)?.cast(DType::F64).to_array(self.what, self.stream)?)?[0])
    }

    pub fn apply(&mut self, vector: &Term) -> Result<Term> {
        let image = (self.operator)(vector.to_array(self.what, self.stream)?)?;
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
        Ok(guess * self.number(self.gains.map_or(1.0, |gains| gains.of_both.recip())))
    }

    fn checked(&self, role: &str, image: &RawArray) -> Result<Term> {
        let (what, len, shape) = (self.what, self.len, image.shape());
        ensure!(shape == [len], Shape, "{what}: the {role} turns a vector of {len} elements into shape {shape:?}");
        check_type(what, image.dtype, self.dtype)?;
        check_device(what, image, self.stream).map(|()| Term::array(image))
    }

    /// A residual in the units of a correction, so that its product with another residual stays in range.
    pub fn as_correction(&self, residual: &Term) -> Term {
        residual * self.number(self.gains.map_or(1.0, |gains| gains.of_operator.recip()))
    }

    /// What a cycle's residual is divided by, and its correction multiplied by.
    pub fn choose_units(&mut self, residual: &Term, norm: f64) -> Result<f64> {
        let gains = match self.gains {
            Some(gains) => gains,
            None => self.measure(residual, norm)?,
        };
        self.gains = Some(gains);
        Ok(power_of_two(norm / gains.of_operator.sqrt()))
    }

    fn measure(&mut self, residual: &Term, norm: f64) -> Result<Gains> {
        let guess = self.precondition(&(residual / self.number(power_of_two(norm))))?;
        let of_preconditioner = power_of_two(self.wait_for_norm(&guess)?);
        let image = self.apply(&(guess / self.number(of_preconditioner)))?;
        let of_operator = power_of_two(self.wait_for_norm(&image)?);
        Ok(Gains { of_operator, of_both: of_operator * of_preconditioner })
    }
}
