//! Plans a product of very few terms as an elementwise formula, whose kernel moves whole packs.

use std::slice::from_ref;

use super::Product;
use crate::launch::Planner;
use crate::primitives::Runner;
use crate::primitives::map::{Job, Value};
use crate::{Op, Result};

/// The thin kernel is as quick with fewer results, or shorter rows.
const MIN_RESULTS: usize = 1 << 17;
const MIN_COLUMNS: usize = 64;
/// For elements of 8 bytes or more, cuBLAS has a kernel that writes a larger result sooner.
const MAX_WIDE_BYTES: usize = 16 << 20;

/// Whether this is a large outer product.
pub fn suits(product: &Product) -> bool {
    let ([_, columns, depth], c) = (product.sizes(), &product.c);
    let is_quicker = c.dtype.size() <= 4 || c.bytes() <= MAX_WIDE_BYTES;
    depth == 1 && product.epilogue.is_empty() && c.layout.len() >= MIN_RESULTS && columns >= MIN_COLUMNS && is_quicker
}

pub fn product(planner: &Planner, Product { a, b, c, epilogue, .. }: &Product) -> Result<()> {
    let last = c.layout.rank() - 1;
    let pair = |k: usize| Ok([a.narrowed(last, k..k + 1)?, b.narrowed(last - 1, k..k + 1)?]);
    let pairs = (0..a.shape()[last]).map(pair).collect::<Result<Vec<_>>>()?;
    let needs_no_wide_type = c.dtype.is_integer() || (pairs.len() == 1 && epilogue.is_empty());
    let wide = if needs_no_wide_type { c.dtype } else { c.dtype.wide() };
    let mut job = Job { arrays: pairs.iter().flatten().collect(), ..Job::new(c.shape()) };
    let mut total = None;
    for k in 0..pairs.len() {
        let [x, y] =
            [2 * k, 2 * k + 1].map(Value::Array).map(|x| if a.dtype == wide { x } else { job.push_cast(x, wide) });
        total = Some(match total {
            Some(total) => job.push(Op::MulAdd, &[x, y, total]),
            None => job.push(Op::Mul, &[x, y]),
        });
    }
    job.results.extend(total);
    if epilogue.is_empty() {
        return planner.compute(&if needs_no_wide_type { job } else { job.cast(c.dtype) }, from_ref(c));
    }
    let sums = planner.array(c.shape(), wide)?;
    planner.compute(&job, from_ref(&sums)).and_then(|()| epilogue.apply(planner, &sums, c))
}
