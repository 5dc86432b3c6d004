//! Printing arrays as NumPy does, fetching only the elements that are shown.

use std::fmt;

use super::{Array, Rank, Storage};
use crate::base::scalar::shortest_decimal;
use crate::primitives::{Runner, check_device, transfer};
use crate::runtime::RawArray;
use crate::{Complex, DType, Element, Layout, Result, Stream, with_element};

/// Arrays with more elements show only their edges.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const DECIMALS: usize = 8;
/// Smaller numbers are in scientific notation.
const LEAST_POSITIONAL: f64 = 1e-4;

/// As NumPy's `str`: a scalar has all the digits that identify it, and an array's elements at most eight decimals.
/// A precision, as in `{:.3}` or `{:.17}`, sets another limit. An array that cannot be read shows the error.
impl<T, R: Rank, S: Storage> fmt::Display for Array<T, R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(self.stream(), &self.raw(), f.precision(), "", 0))
    }
}

/// As NumPy's `repr`, with the shape, the type and the device.
impl<T, R: Rank, S: Storage> fmt::Debug for Array<T, R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elements = render(self.stream(), &self.raw(), f.precision(), ",", "array(".len());
        write!(f, "array({elements}, shape={:?}, dtype={}, device={})", self.shape(), self.dtype, self.device())
    }
}

fn render(stream: &Stream, array: &RawArray, precision: Option<usize>, comma: &str, indent: usize) -> String {
    if array.layout.is_empty() {
        return "[]".to_owned();
    }
    let is_elided: Vec<_> = array.shape().iter().map(|&len| array.layout.len() > THRESHOLD && len > 2 * EDGE).collect();
    let shape: Vec<_> =
        array.shape().iter().zip(&is_elided).map(|(&len, &cut)| if cut { 2 * EDGE } else { len }).collect();
    match fetch(stream, array, &shape).and_then(|shown| words(stream, &shown, precision)) {
        Ok(words) => Nesting { shape: &shape, is_elided: &is_elided, comma, indent }.text(&words, 0),
        Err(error) => format!("<{error}>"),
    }
}

/// Gathers the corners on the device.
fn fetch(stream: &Stream, array: &RawArray, shape: &[usize]) -> Result<RawArray> {
    crate::runtime::capture::forbid("reading a value")?;
    check_device("print", array, stream)?;
    let shown = RawArray::new(stream, shape, array.dtype)?;
    let mut corners = vec![[shown.layout, array.layout]];
    for axis in (0..shape.len()).filter(|&axis| shape[axis] != array.shape()[axis]) {
        let edge = |layout: Layout, is_last| {
            let start = if is_last { layout.shape()[axis] - EDGE } else { 0 };
            layout.slice_axis(axis, start..start + EDGE)
        };
        let ends =
            |&[to, from]: &[Layout; 2]| [false, true].map(|is_last| Ok([edge(to, is_last)?, edge(from, is_last)?]));
        corners = corners.iter().flat_map(ends).collect::<Result<_>>()?;
    }
    corners.into_iter().try_for_each(|[to, from]| stream.copy(&shown.viewed(to), &array.viewed(from)))?;
    Ok(shown)
}

/// The elements as words of one width.
fn words(stream: &Stream, array: &RawArray, precision: Option<usize>) -> Result<Vec<String>> {
    let dtype = array.dtype;
    with_element!(dtype, T => {
        let values = transfer::to_vec::<T>(stream, array)?;
        Ok(match dtype.is_inexact() {
            true if array.shape().is_empty() => vec![scalar_word(values[0].cast(), dtype, precision)],
            true => inexact_words(&values.iter().map(|x| x.cast()).collect::<Vec<_>>(), dtype, precision.unwrap_or(DECIMALS)),
            false => right_aligned(values.iter().map(T::to_string).collect()),
        })
    })
}

fn right_aligned(words: Vec<String>) -> Vec<String> {
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

/// From here on, numbers are in scientific notation. For an array that is at most 10^8.
fn positional_limit(dtype: DType) -> f64 {
    match dtype.real() {
        DType::F64 => 1e16,
        DType::F32 => 1e6,
        _ => 1e3,
    }
}

fn scalar_word(z: Complex<f64>, dtype: DType, precision: Option<usize>) -> String {
    let part = |x: f64| {
        let is_scientific =
            x.is_finite() && x != 0.0 && !(LEAST_POSITIONAL..positional_limit(dtype)).contains(&x.abs());
        let Digits { whole, fraction, exponent } =
            digits(x, dtype.real(), is_scientific, precision.unwrap_or(usize::MAX));
        let point = if fraction.is_empty() { "" } else { "." };
        let suffix = match exponent {
            Some(exponent) => format!("e{exponent:+03}"),
            None if fraction.is_empty() && x.is_finite() && !dtype.is_complex() => ".0".to_owned(),
            None => String::new(),
        };
        format!("{whole}{point}{fraction}{suffix}")
    };
    let (re, im) = (part(z.re), part(z.im));
    match dtype.is_complex() {
        false => re,
        true if re == "0" => format!("{im}j"),
        true => format!("({re}{}{im}j)", if im.starts_with('-') { "" } else { "+" }),
    }
}

/// A number's text before the point, after it, and its exponent.
struct Digits {
    whole: String,
    fraction: String,
    exponent: Option<i32>,
}

impl Digits {
    fn of(text: &str) -> Digits {
        let (number, exponent) = text.split_once('e').unwrap_or((text, ""));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = fraction.trim_end_matches('0').to_owned();
        Digits { whole: whole.to_lowercase(), fraction, exponent: exponent.parse().ok() }
    }
}

/// With the fewest decimals that identify `x` in its type, but at most `precision`.
fn digits(x: f64, dtype: DType, is_scientific: bool, precision: usize) -> Digits {
    // Every digit before the point is written anyway, so those are the true ones.
    let decimal = if !is_scientific && x.fract() == 0.0 { x } else { shortest_decimal(x, dtype) };
    let shortest = Digits::of(&if is_scientific { format!("{decimal:e}") } else { format!("{decimal}") });
    match shortest.fraction.len() <= precision {
        true => shortest,
        false => Digits::of(&if is_scientific { format!("{x:.precision$e}") } else { format!("{x:.precision$}") }),
    }
}

fn inexact_words(values: &[Complex<f64>], dtype: DType, precision: usize) -> Vec<String> {
    let part = |pick: fn(&Complex<f64>) -> f64, plus| {
        real_words(&values.iter().map(pick).collect::<Vec<_>>(), dtype.real(), precision, plus)
    };
    if !dtype.is_complex() {
        return part(|z| z.re, "");
    }
    let joined = |(re, im): (String, String)| format!("{re}{}j{}", im.trim_end(), &im[im.trim_end().len()..]);
    part(|z| z.re, "").into_iter().zip(part(|z| z.im, "+")).map(joined).collect()
}

/// In one notation, aligned on the point.
fn real_words(values: &[f64], dtype: DType, precision: usize, plus: &str) -> Vec<String> {
    let sizes = values.iter().map(|x| x.abs()).filter(|x| x.is_finite() && *x != 0.0);
    let (least, most) = sizes.fold((f64::INFINITY, 0.0f64), |(least, most), x| (least.min(x), most.max(x)));
    let is_scientific = most >= positional_limit(dtype).min(1e8) || least < LEAST_POSITIONAL || most / least > 1e3;
    let mut parts: Vec<_> = values.iter().map(|&x| digits(x, dtype, is_scientific, precision)).collect();
    let decimals = parts.iter().map(|part| part.fraction.len()).max().unwrap_or(0);
    // Scientific notation gives each as many decimals, and zeros would be false ones.
    for (part, x) in parts.iter_mut().zip(values).filter(|(part, _)| is_scientific && part.fraction.len() < decimals) {
        *part = Digits::of(&format!("{x:.decimals$e}"));
    }
    let exponents = parts.iter().filter_map(|part| part.exponent);
    let width = 1 + exponents.map(|exponent| exponent.abs().to_string().len()).fold(2, usize::max);
    let word = |(Digits { whole, fraction, exponent }, x): (&Digits, &f64)| {
        let sign = if whole.starts_with('-') { "" } else { plus };
        match exponent {
            _ if !x.is_finite() => format!("{sign}{whole}"),
            Some(exponent) => format!("{sign}{whole}.{fraction:0<decimals$}e{exponent:+0width$}"),
            None => format!("{sign}{whole}.{fraction:<decimals$}"),
        }
    };
    right_aligned(parts.iter().zip(values).map(word).collect())
}

struct Nesting<'a> {
    shape: &'a [usize],
    is_elided: &'a [bool],
    comma: &'a str,
    indent: usize,
}

impl Nesting<'_> {
    fn text(&self, words: &[String], axis: usize) -> String {
        let Some(&len) = self.shape.get(axis) else { return words[0].clone() };
        let mut items: Vec<_> = words.chunks(words.len() / len).map(|inner| self.text(inner, axis + 1)).collect();
        if self.is_elided[axis] {
            items.insert(EDGE, "...".to_owned());
        }
        let (inner_axes, margin) = (self.shape.len() - axis - 1, self.indent + axis + 1);
        let (mut text, mut column) = (format!("[{}", items[0]), margin + items[0].len());
        for item in &items[1..] {
            text += self.comma;
            column += self.comma.len() + 1 + item.len();
            if inner_axes == 0 && column + self.shape.len() + self.comma.len() <= LINE_WIDTH {
                text.push(' ');
            } else {
                text = text.trim_end().to_owned() + &"\n".repeat(inner_axes.max(1)) + &" ".repeat(margin);
                column = margin + item.len();
            }
            text += item;
        }
        text + "]"
    }
}
