//! Reading a file's entries.

use std::io::Read;
use std::str::FromStr;

use num_complex::Complex64;

use super::MatrixMarket;
use super::header::{Field, Header, Symmetry};
use super::lines::{Fields, Lines};
use crate::base::error::{ensure, error};
use crate::sparse::CsrMatrix;
use crate::{CuMatrix, CuVector, Element, Result, Stream};

/// A type that a field is read as.
trait Entry: Element {
    /// The words of one.
    const ROLES: &[&str] = &["value"];

    fn parse(fields: &Fields, first: usize) -> Result<Self>;
    /// `None` if the type lacks that.
    fn negated(self) -> Option<Self>;

    fn conjugate(self) -> Self {
        self
    }
}

/// Fortran writes a D before an exponent, or no letter at all if that has three digits.
fn real(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| {
        let unlettered = || word.split_at_checked(word.len().checked_sub("-100".len())?);
        let is_split = |(digits, exponent): &(&str, &str)| digits.contains('.') && exponent.starts_with(['+', '-']);
        let (digits, exponent) = word.split_once(['D', 'd']).or_else(|| unlettered().filter(is_split))?;
        format!("{digits}e{exponent}").parse().ok()
    })
}

/// Some programs write every value as a real number. That is exact only below 2⁵³.
fn integer<T: FromStr + TryFrom<i64>>(word: &str) -> Option<T> {
    const FIRST_ROUNDED: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    word.parse().ok().or_else(|| {
        let whole = real(word).filter(|value| value.fract() == 0.0 && value.abs() < FIRST_ROUNDED)?;
        (whole as i64).try_into().ok()
    })
}

impl Entry for f64 {
    fn parse(fields: &Fields, first: usize) -> Result<f64> {
        fields.parse_with(first, "a number such as -1.5e3", real)
    }

    fn negated(self) -> Option<f64> {
        Some(-self)
    }
}

impl Entry for i64 {
    fn parse(fields: &Fields, first: usize) -> Result<i64> {
        fields.parse_with(first, "an integer of 64 bits", integer)
    }

    fn negated(self) -> Option<i64> {
        self.checked_neg()
    }
}

impl Entry for u64 {
    fn parse(fields: &Fields, first: usize) -> Result<u64> {
        fields.parse_with(first, "an unsigned integer of 64 bits", integer)
    }

    fn negated(self) -> Option<u64> {
        self.checked_neg()
    }
}

impl Entry for Complex64 {
    const ROLES: &[&str] = &["real part", "imaginary part"];

    fn parse(fields: &Fields, first: usize) -> Result<Complex64> {
        Ok(Complex64::new(f64::parse(fields, first)?, f64::parse(fields, first + 1)?))
    }

    fn negated(self) -> Option<Complex64> {
        Some(-self)
    }

    fn conjugate(self) -> Complex64 {
        self.conj()
    }
}

/// The size that a header claims is not trusted, so a list grows with what is really there.
fn push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    ensure!(list.try_reserve(1).is_ok(), OutOfMemory, "out of host memory after {} entries", list.len());
    list.push(item);
    Ok(())
}

struct Body<'a> {
    stream: &'a Stream,
    header: Header,
    lines: Lines<'a>,
}

impl Body<'_> {
    /// Gives `take` the fields of each line of data, of which there must be as many as the header says.
    fn for_each(&mut self, roles: &[&str], mut take: impl FnMut(&Self, &Fields) -> Result<()>) -> Result<()> {
        let entries = self.header.entries;
        for found in 0..entries {
            if !self.lines.advance_to_data()? {
                return Err(self.lines.error(format!("the file ends after {found} of its {entries} entries")));
            }
            take(self, &self.lines.fields(roles)?)?;
        }
        match self.lines.advance_to_data()? {
            true => Err(self.lines.error(format!("the file goes on after its {entries} entries"))),
            false => Ok(()),
        }
    }

    /// The element across the diagonal, if the file leaves that out.
    fn mirrored<T: Entry>(&self, [row, column]: [usize; 2], value: T) -> Result<Option<T>> {
        Ok(match self.header.symmetry {
            _ if row == column => None,
            Symmetry::General => None,
            Symmetry::Symmetric => Some(value),
            Symmetry::Hermitian => Some(value.conjugate()),
            Symmetry::SkewSymmetric => Some(
                value.negated().ok_or_else(|| self.lines.error(format!("{value} has no negative in {}", T::DTYPE)))?,
            ),
        })
    }

    /// Counted from zero.
    fn index(&self, fields: &Fields, axis: usize) -> Result<usize> {
        let (index, len) = (fields.parse::<i64>(axis, "an index")?, self.header.shape[axis]);
        match (1..=len as i64).contains(&index) {
            true => Ok(index as usize - 1),
            false => Err(self.lines.error(format!("{} {index} is not from 1 to {len}", ["row", "column"][axis]))),
        }
    }

    fn sparse<T: Entry>(mut self) -> Result<MatrixMarket> {
        let is_pattern = self.header.field == Field::Pattern;
        let roles = [&["row", "column"][..], if is_pattern { &[] } else { T::ROLES }].concat();
        let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let mut add = |row: usize, column: usize, value: T| {
            push(&mut rows, row as i32).and(push(&mut columns, column as i32)).and(push(&mut values, value))
        };
        self.for_each(&roles, |body, fields| {
            let (row, column) = (body.index(fields, 0)?, body.index(fields, 1)?);
            let value = if is_pattern { T::from_f64(1.0) } else { T::parse(fields, 2)? };
            add(row, column, value)?;
            body.mirrored([row, column], value)?.map_or(Ok(()), |mirrored| add(column, row, mirrored))
        })?;
        let [rows, columns] = [rows, columns].map(|indices| CuVector::from_vec(self.stream, indices));
        let values = CuVector::from_vec(self.stream, values)?;
        Ok(MatrixMarket::Sparse(CsrMatrix::from_triplets(self.header.shape, rows?, columns?, values)?.into_untyped()))
    }

    fn dense<T: Entry>(mut self) -> Result<MatrixMarket> {
        let Header { shape: [rows, columns], symmetry, .. } = self.header;
        // The file goes down each column, from its top or else from the diagonal.
        let first_row = move |column: usize| match symmetry {
            Symmetry::General => 0,
            Symmetry::SkewSymmetric => column + 1,
            _ => column,
        };
        let places = || (0..columns).flat_map(move |column| (first_row(column)..rows).map(move |row| [row, column]));
        let (mut listed, mut upcoming) = (Vec::new(), places());
        self.for_each(T::ROLES, |body, fields| {
            let (place, value) = (upcoming.next().expect("each entry has a place"), T::parse(fields, 0)?);
            // This fails while the line's number is known.
            body.mirrored(place, value)?;
            push(&mut listed, value)
        })?;

        let (mut all, len) = (Vec::new(), rows * columns);
        all.try_reserve_exact(len).map_err(|_| error!(OutOfMemory, "out of host memory for {len} elements"))?;
        all.resize(len, T::default());
        for (value, [row, column]) in listed.into_iter().zip(places()) {
            all[row * columns + column] = value;
            self.mirrored([row, column], value)?.inspect(|&mirrored| all[column * columns + row] = mirrored);
        }
        let dense: CuMatrix<T> = CuVector::from_vec(self.stream, all)?.into_reshape([rows, columns])?;
        Ok(MatrixMarket::Dense(dense.retag()))
    }

    fn read<T: Entry>(self) -> Result<MatrixMarket> {
        if self.header.is_sparse { self.sparse::<T>() } else { self.dense::<T>() }
    }
}

pub fn read(stream: &Stream, reader: &mut dyn Read) -> Result<MatrixMarket> {
    let mut lines = Lines::new(reader)?;
    let body = Body { stream, header: Header::read(&mut lines)?, lines };
    match body.header.field {
        Field::Real | Field::Pattern => body.read::<f64>(),
        Field::Integer => body.read::<i64>(),
        Field::Unsigned => body.read::<u64>(),
        Field::Complex => body.read::<Complex64>(),
    }
}
