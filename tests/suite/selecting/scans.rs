//! Running products and extremes, and users' operators.

use super::*;

/// On both sides of a thread's run, a warp's and a block's chunk, as rows and as columns.
const LINES: [(&[usize], usize); 11] = [
    (&[1], 0),
    (&[300, 16], 1),
    (&[40, 17], 1),
    (&[3, 513], 1),
    (&[4096], 0),
    (&[2, 4097], 1),
    (&[129, 33], 0),
    (&[2, 1100, 3], 1),
    (&[1100, 17], 0),
    (&[3, 0], 1),
    (&[3, 0], 0),
];

fn along_lines(stream: &Stream, names: &[&str], keep: fn(DType) -> bool, kind: Values) -> Result<()> {
    Table::run(stream, |table| {
        for (dtype, (shape, axis)) in dtypes(keep).flat_map(|dtype| LINES.map(|lines| (dtype, lines))) {
            let input = [table.values(dtype, shape, kind)?];
            let name = names[table.rng.random_range(0..names.len())];
            table.some_forms(&format!("{name}:{axis}"), &input, 1)?;
        }
        Ok(())
    })
}

pub fn running_products(stream: &Stream) -> Result<()> {
    along_lines(stream, &["cumprod"], |_| true, NearOne)
}

pub fn running_extremes(stream: &Stream) -> Result<()> {
    [Wild, Tame].into_iter().try_for_each(|kind| along_lines(stream, &["cummin", "cummax"], is_ordered, kind))
}

pub fn running_indices(stream: &Stream) -> Result<()> {
    let names = ["cummin_indices", "cummax_indices"];
    [Wild, Tame].into_iter().try_for_each(|kind| along_lines(stream, &names, is_ordered, kind))
}

/// Each has a kernel compiled for it, with the code for whole chunks.
fn large(stream: &Stream, cases: &[(&str, DType, &[usize])]) -> Result<()> {
    Table::run(stream, |table| {
        cases.iter().try_for_each(|&(name, dtype, shape)| {
            let input = table.values(dtype, shape, if name.starts_with("cumprod") { NearOne } else { Tame })?;
            table.case(name, &[input], &[])
        })
    })
}

pub fn large_scans(stream: &Stream) -> Result<()> {
    let (line, columns): (&[usize], &[usize]) = (&[1_050_001], &[16_001, 67]);
    large(stream, &[("cumprod:0", DType::F32, columns), ("cumprod:0", DType::I8, line), ("cummin:0", DType::F16, line)])
}

pub fn large_scans_with_indices(stream: &Stream) -> Result<()> {
    large(stream, &[("cummax_indices:1", DType::F32, &[101, 10_501]), ("cummin_indices:0", DType::I16, &[16_001, 67])])
}

pub fn scans_of_expressions(stream: &Stream) -> Result<()> {
    for (shape, axis) in [([3, 9000], 1), ([700, 40], 0), ([700, 5], 1)] {
        check_against_cpu(stream.device(), Tolerance::EXACT, |stream| {
            let x = CuVector::arange(stream, 0, shape[0] * shape[1], 1)?;
            let (x, column) = (x.reshape(shape)?, CuVector::arange(stream, 0i64, shape[0] as i64, 1)?);
            let other = if shape[1] == 5 { x.cast::<i64>() } else { column.expr().insert_axis(1) };
            (x.cast::<i64>() * 7919 % 1009 - other).cumsum(axis)
        })?;
    }
    Ok(())
}

pub fn products_keep_their_range(stream: &Stream) -> Result<()> {
    for apart in [1, 7, 16, 5000] {
        let spread = |factors: &[f32]| {
            let mut x = CuVector::<f32>::ones(stream, factors.len() * apart)?;
            x.slice_mut(step(.., apart as isize))?.write_from(factors)?;
            x.cumprod(0)?.slice(step(.., apart as isize))?.to_vec()
        };
        let (huge, tiny) = (2f32.powi(100), 2f32.powi(-100));
        assert_eq!(spread(&[tiny, huge, huge, huge, tiny])?, [tiny, 1.0, huge, f32::INFINITY, huge]);
        assert_eq!(spread(&[huge, tiny, tiny, tiny, -huge])?, [huge, 1.0, tiny, 0.0, -tiny]);
        // These leave the range of `f64` too, and come back.
        for [out, back] in [[huge, tiny], [tiny, huge]] {
            assert_eq!(spread(&[[-out; 13], [back; 13]].concat())?[24..], [-out, -1.0]);
        }
        assert_eq!(spread(&[0.0, huge, huge, huge])?, [0.0; 4]);
        let undefined = spread(&[f32::INFINITY, tiny, tiny, 0.0, 1.0])?;
        assert!(undefined[..3] == [f32::INFINITY; 3] && undefined[3..].iter().all(|x| x.is_nan()));
    }
    Ok(())
}

/// Multiplied in pairs of `f32`, these factors would round down far more often than up.
pub fn long_products_do_not_drift(stream: &Stream) -> Result<()> {
    check_against_cpu(stream.device(), Tolerance::ulps(64), |stream| {
        let mut factors = CuVector::<f32>::zeros(stream, 1_000_000)?;
        Rng::new(1).fill_uniform(&mut factors, 0.99995..1.00005)?;
        factors.cumprod(0)
    })?;
    // The exponents on the way need more than 32 bits.
    let half = 2_200_000;
    let factors = indices::<i32, _>(2 * half, 0).less(half as i32).select(2f64.powi(-1000), 2f64.powi(1000));
    let products = factors.eval_on(stream)?.cumprod(0)?;
    assert_eq!(products.slice(2 * half - 3..)?.to_vec()?, [0.0, 2f64.powi(-1000), 1.0]);
    Ok(())
}

/// The map `x * high + low` of `a`, followed by that of `b`. These do not commute.
fn then(a: u64, b: u64) -> u64 {
    let (factor, low) = ((a >> 32) as u32, a as u32);
    let (next, added) = ((b >> 32) as u32, b as u32);
    u64::from(factor.wrapping_mul(next)) << 32 | u64::from(low.wrapping_mul(next).wrapping_add(added))
}

pub fn users_operators_keep_their_order(stream: &Stream) -> Result<()> {
    let source = "unsigned long long then(unsigned long long a, unsigned long long b) {
        return (a >> 32) * (b >> 32) << 32 | unsigned(a * (b >> 32) + b);
    }";
    // SAFETY: the function only computes.
    let maps = Associative::new(&unsafe { Elementwise::new("then", source, then) }?, 1 << 32);
    let mut rng = seeded(2);
    for [rows, columns] in [[4_300_000, 1], [9001, 33], [70_000, 3], [3, 9000], [5, 1], [4, 0]] {
        let host: Vec<_> = (0..rows * columns).map(|_| rng.random::<u64>() | 1 << 32).collect();
        let (x, mut running) = (CuMatrix::from_shape(stream, [rows, columns], &host)?, host.clone());
        (columns..host.len()).for_each(|i| running[i] = then(running[i - columns], host[i]));
        assert!(maps.scan(&x, 0)?.to_vec()? == running, "{rows} {columns}");
        assert!(maps.reduce_axis(&x, -2)?.to_vec()? == running[host.len() - columns..], "{rows} {columns}");
        assert_eq!(maps.reduce(&x)?.item()?, host.iter().copied().fold(1 << 32, then), "{rows} {columns}");
    }
    Ok(())
}

pub fn users_narrow_operators(stream: &Stream) -> Result<()> {
    let (farthest, negated) = (
        "float farthest(float a, float b) { return fabsf(b) > fabsf(a) ? b : a; }",
        "float negated(float a) { return -a; }",
    );
    let on_cpu = |a: f16, b: f16| if b.to_f32().abs() > a.to_f32().abs() { b } else { a };
    // SAFETY: the functions only compute.
    let (farthest, negated) = unsafe {
        (Elementwise::new("farthest", farthest, on_cpu)?, Elementwise::new("negated", negated, |a: f16| -a)?)
    };
    let (farthest, x) =
        (Associative::new(&farthest, f16::ZERO), CuMatrix::from_nested(stream, &[[1, -3, 3], [2, 0, -5]])?);
    let running = farthest.scan(negated.call(x.cast::<f16>()), 1)?;
    assert_eq!(running.cast::<i32>().eval()?.to_vec()?, [-1, 3, 3, -2, -2, 5]);
    assert_eq!(farthest.reduce_axes(&running, [0usize; 0])?.shape(), [2, 3]);
    assert_error!(farthest.scan(&running, 2), Index, "farthest", "no axis 2");
    Ok(())
}
