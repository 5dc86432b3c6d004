//! Arrays that are just large enough for a GPU's tiles, against the CPU's results for dense ones in double precision.
//! Each of the tiled cases compiles a kernel.

use cuarray::DType::*;
use cuarray::Op;

use super::*;
use crate::samples::Form::{self, *};
use crate::samples::{Values, arrange, cpu, seeded, shard, values};

/// An operation's name, the input's type and shape, and the shape of any weights.
type Case<'a> = (&'a str, DType, &'a [usize], &'a [usize]);

/// Of the longest sums without given weights.
const DESIGNED_TAPS: usize = 400;

/// `change` makes the input from an array of the case's type and form.
fn check_changed(stream: &Stream, cases: &[(Case, Form)], change: fn(DynExpr) -> DynExpr) -> Result<()> {
    let (mut rng, mut failures, mut is_due) = (seeded(1), Failures::default(), shard());
    for &((name, dtype, shape, sizes), form) in cases.iter().filter(|_| is_due()) {
        let kind = if selects(name) && !dtype.is_float() { Values::Wild } else { Values::Tame };
        let [x, _] = arrange(stream, &values(&mut rng, dtype, shape, kind)?, form)?;
        let dense = change((&x.to_device(&cpu())?).into()).eval()?;
        let weights = values(&mut rng, dense.dtype(), sizes, Values::Tame)?;
        let precise = if rounds(name) && dense.dtype().is_integer() { F64 } else { dense.dtype() };
        let expected = run(name, DynExpr::from(&dense).cast(precise), Some(&weights))?;
        let actual = run(name, change((&x).into()), Some(&weights.to_device(stream)?));
        let taps = if sizes.is_empty() { DESIGNED_TAPS } else { weights.len() };
        let outcome = actual.and_then(|actual| check(name, &actual, &expected, taps));
        failures.note(outcome, || format!("{name} of {dtype} {shape:?}, {form:?}"));
    }
    failures.finish()
}

fn check_dense(stream: &Stream, cases: &[Case]) -> Result<()> {
    check_changed(stream, &Vec::from_iter(cases.iter().map(|&case| (case, Dense))), |x| x)
}

pub fn tiled_signals(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("convolve:same:0", F32, &[140_001], &[15]),
            ("convolve:same:0", F32, &[139_000], &[15]),
            ("convolve:full:reflect", F32, &[20_000], &[127]),
            ("cross_correlate:valid:0", C32, &[7, 5003], &[64]),
            ("convolve:same:wrap", F64, &[400, 20], &[301]),
            ("convolve_axis:0:same:symmetric", F32, &[500, 72], &[70]),
            ("convolve_axis:0:full:3", I16, &[30_000, 2], &[41]),
            ("convolve_axis:1:same:edge", F16, &[3, 9000, 10], &[8]),
        ],
    )
}

pub fn tiled_convolutions(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("convolve:same:3", F32, &[300, 800], &[3, 3]),
            ("convolve:full:wrap", F32, &[2, 70, 131], &[12, 11]),
            ("cross_correlate:same:reflect", U8, &[150, 161, 3], &[5, 6, 1]),
            ("cross_correlate:same:symmetric", C64, &[60, 12, 20], &[4, 37]),
            ("convolve:valid:0", I64, &[220, 230], &[7, 7]),
            ("correlate:2:3", BF16, &[500, 900], &[5, 6]),
            ("correlate:1:4", I32, &[40, 8001], &[1, 45]),
        ],
    )
}

pub fn tiled_separable_filters(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("gaussian:1,1:0", F32, &[110, 760], &[]),
            ("gaussian:4,4:symmetric", F32, &[130, 700], &[]),
            ("gaussian:2,0.5:3", F64, &[170, 171], &[]),
            ("gaussian:1.5,1.5,0:reflect", U8, &[50, 120, 3], &[]),
            ("gaussian:1,1,1:edge", F16, &[40, 70, 88], &[]),
            ("gaussian:9,1:wrap", F32, &[400, 600], &[]),
            ("uniform:4,6:wrap", U16, &[120, 28, 28], &[]),
            ("sobel:1:0,1:symmetric", I16, &[480, 500], &[]),
        ],
    )
}

pub fn tiled_extremes(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("minimum:3,3:edge", U8, &[250, 1008], &[]),
            ("maximum:7,8:3", U8, &[100, 601], &[]),
            ("minimum:2,5:reflect", U16, &[400, 531], &[]),
            ("maximum:5,5:wrap", Bool, &[300, 304], &[]),
            ("minimum:9,9:symmetric", I8, &[160, 170], &[]),
            ("maximum:50:edge", F32, &[45_000], &[]),
            ("maximum:3,3:edge", I64, &[480, 490], &[]),
        ],
    )
}

pub fn tiled_medians(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("median:3,3:0", F32, &[110, 800], &[]),
            ("median:3,3:0", U8, &[200, 1040], &[]),
            ("median:5,5:reflect", F32, &[100, 131], &[]),
            ("median:3,3,1:symmetric", U8, &[90, 121, 3], &[]),
            ("median:4,2:wrap", U16, &[170, 200], &[]),
            ("median:7,7:edge", U32, &[70, 80], &[]),
            ("median:11:3", F16, &[25_000], &[]),
            ("median:5,1:edge", F64, &[230, 230], &[]),
        ],
    )
}

pub fn tiled_views(stream: &Stream) -> Result<()> {
    let floats = [Transposed, Stepped, Flipped, Misaligned, RepeatsFirst, RepeatsLast];
    let floats = floats.map(|form| (("gaussian:1,1:reflect", F32, &[100, 600][..], &[][..]), form));
    let bytes = [Flipped, Padded].map(|form| (("median:3,3:wrap", U8, &[70, 592][..], &[][..]), form));
    check_changed(stream, &[&floats[..], &bytes].concat(), |x| x)
}

pub fn tiled_expressions(stream: &Stream) -> Result<()> {
    let cases: [Case; 3] = [
        ("gaussian:1,2:3", U8, &[80, 528], &[]),
        ("median:3,3:edge", F64, &[100, 301], &[]),
        ("convolve:full:symmetric", F16, &[50_000], &[45]),
    ];
    check_changed(stream, &cases.map(|case| (case, Dense)), |x| {
        let flipped = x.clone().flip(0).cast(F32);
        DynExpr::apply(Op::Sub, [x.cast(F32), DynExpr::apply(Op::Mul, [flipped, Scalar::from(0.5f32).into()])])
    })
}

/// The prebuilt kernels take these, on any view.
pub fn windows_beyond_tiles(stream: &Stream) -> Result<()> {
    let cases: [Case; 6] = [
        ("convolve:same:reflect", F32, &[20, 30, 40], &[5, 4, 5]),
        ("convolve:full:wrap", I32, &[2, 3, 4, 5, 6], &[2, 3, 2, 3]),
        ("convolve:full:0", F64, &[40], &[3001]),
        ("median:10,9:symmetric", F32, &[50, 61], &[]),
        ("maximum:3,1,2:3", I16, &[4, 5, 6, 7], &[]),
        ("correlate:5:7", U8, &[100, 90], &[6, 6]),
    ];
    let forms = [Dense, Transposed, Flipped, RepeatsLast];
    without_fusion(|| {
        check_changed(stream, &Vec::from_iter(forms.iter().flat_map(|&form| cases.map(|case| (case, form)))), |x| x)
    })
}

pub fn large_resizes(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("resize:21,4400:bilinear", F32, &[10, 2200], &[]),
            ("resize:20,1280:bilinear", F32, &[3, 30, 1920], &[]),
            ("resize:9,224:antialiased", F32, &[2, 44, 1921], &[]),
            ("resize:50,333,3:antialiased", U8, &[70, 900, 3], &[]),
            ("resize:8,8:bilinear", F16, &[1500, 5, 12], &[]),
            ("resize:30001:bilinear", F64, &[9000], &[]),
            ("resize:19,30:antialiased", C32, &[20, 9000], &[]),
            ("resize:3,2:antialiased", F32, &[4, 20_000], &[]),
            ("resize:9,11,70:bilinear", U16, &[5, 20, 70], &[]),
            ("resize:7,30,40:antialiased", U8, &[12, 20, 90], &[]),
            ("resize:70,300:nearest", U8, &[2, 90, 110], &[]),
        ],
    )?;
    check_changed(stream, &[(("resize:40,50:bilinear", F32, &[30, 70], &[]), Misaligned)], |x| x)
}

pub fn large_rate_changes(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("resample:0:160:147", F32, &[30_000], &[]),
            ("resample:1:1:8", F32, &[17, 5001], &[]),
            ("resample:0:3:1", F64, &[4000, 2], &[]),
            ("resample:0:2:3", C32, &[90, 100], &[]),
            ("resample:0:1:500", F64, &[20_000], &[]),
        ],
    )
}

pub fn large_samples(stream: &Stream) -> Result<()> {
    check_dense(
        stream,
        &[
            ("affine:0.8,0.6,-0.6,0.8:-20,30:90,100:1:reflect", F32, &[3, 70, 80], &[]),
            ("affine:0.9,0.2,0,-0.2,0.9,0,0,0,1:3,-4,0:40,50,3:1:3", U8, &[45, 45, 3], &[]),
            ("map:1:wrap", F64, &[2, 3, 4, 5], &[4, 30, 30]),
        ],
    )
}
