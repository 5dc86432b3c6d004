//! Plans the kernels of `cuda/solve/jacobi.cuh`.

use std::slice::from_ref;

use super::Matrices;
use crate::launch::{Card, Grid, PACK_BYTES, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::solve::{JACOBI, JACOBI_IN_WARPS, JacobiParams};
use crate::primitives::solve::{Check, batch, sizes, stacked};
use crate::runtime::RawArray;
use crate::{DType, Result};

/// The most shared memory at which the kernel beats cuSOLVER, which is far quicker at eigenvalues than at singular values.
const EIGENVALUE_BYTES: usize = 34 << 10;
const SINGULAR_VALUE_BYTES: usize = 100 << 10;
/// For the kernel's own variables.
const RESERVED_BYTES: usize = 4 << 10;
/// The rows that a thread takes of a pair of columns, in a team that is a part of a warp.
const ROWS_EACH: usize = 16;
/// With more shared memory for each warp, too few of them fit on a multiprocessor.
const WARP_BYTES: usize = 20 << 10;

/// How threads share the matrices. The fields are those of the kernel's parameters.
pub struct Jacobi {
    is_hermitian: bool,
    lanes: usize,
    pitch: usize,
    team: usize,
    team_size: usize,
}

impl Jacobi {
    /// For one matrix that is not wide. `None` if it is too large.
    pub fn new(card: &Card, sizes: [usize; 2], dtype: DType, is_hermitian: bool) -> Option<Jacobi> {
        Jacobi::for_batch(card, 1, sizes, dtype, is_hermitian)
    }

    /// The same for `count` of them. Each has a block, unless they are small and enough to fill the card.
    pub fn for_batch(card: &Card, count: usize, sizes: [usize; 2], dtype: DType, is_hermitian: bool) -> Option<Jacobi> {
        let ([rows, columns], fits) = (sizes, |team_size: usize, bytes: usize| team_size <= bytes / dtype.size());
        let pack = PACK_BYTES / dtype.size();
        let [row_packs, column_packs] = sizes.map(|len| len.div_ceil(pack));
        let with = |lanes: usize, team: usize| {
            // An odd multiple of their width puts threads that are fewer than the banks in other ones than their
            // neighbours. That holds for the lanes of a pair, and for a team.
            let padded = |packs: usize, threads: usize| match threads * PACK_BYTES < 128 {
                true => (packs.div_ceil(threads) | 1).saturating_mul(threads),
                false => packs,
            };
            let pitch = padded(row_packs + column_packs, lanes);
            let team_size = padded(pitch.saturating_mul(columns).saturating_add(column_packs), team);
            Jacobi {
                is_hermitian,
                lanes,
                pitch: pitch.saturating_mul(pack),
                team,
                team_size: team_size.saturating_mul(pack),
            }
        };
        let pairs = (columns / 2).next_power_of_two();
        if count > card.multiprocessors && pairs <= WARP {
            let lanes = rows.div_ceil(ROWS_EACH).next_power_of_two().min(WARP / pairs);
            let jacobi = with(lanes, pairs * lanes);
            if fits(jacobi.team_size, WARP_BYTES / (WARP / jacobi.team)) {
                return Some(jacobi);
            }
        }
        let lanes = (THREADS >> bits_for(columns.div_ceil(2).min(THREADS))).min(1 << bits_for(row_packs));
        // cuSOLVER would take a batch a matrix at a time.
        let most = if is_hermitian && count == 1 { EIGENVALUE_BYTES } else { SINGULAR_VALUE_BYTES };
        Some(with(lanes, THREADS)).filter(|it| fits(it.team_size, most.min(card.shared_bytes - RESERVED_BYTES)))
    }

    /// The values; then `u`, unless the matrices are Hermitian; then `v`.
    pub fn run(&self, runner: &dyn Runner, a: &RawArray, check: &Check) -> Result<Vec<RawArray>> {
        let (&Jacobi { is_hermitian, lanes, pitch, team, team_size }, [rows, columns]) = (self, sizes(a));
        let shape = |sizes: &[usize]| [batch(a), sizes].concat();
        let matrices = |rows| Matrices::new(runner, &shape(&[rows, columns]), a.dtype).map(|matrices| matrices.array);
        let (values, v) = (runner.array(&shape(&[columns]), a.dtype.real())?, matrices(columns)?);
        let (u, a) = ((!is_hermitian).then(|| matrices(rows)).transpose()?, &stacked(runner, a)?);
        let (kernels, threads) = if team == THREADS { (&JACOBI, THREADS) } else { (&JACOBI_IN_WARPS, WARP) };
        let (count, teams) = (a.shape()[0], threads / team);
        let grid = Grid { blocks: count.div_ceil(teams), threads, shared_bytes: teams * team_size * a.dtype.size() };
        let accesses: Vec<_> = [&values, &v].into_iter().chain(&u).map(RawArray::write).chain([a.read()]).collect();
        runner.plan(&accesses, from_ref(check), &|planner| {
            let [input, values, v] = [a, &values, &v].map(RawArray::pointer);
            let (report, u) = (check.pointer(), u.as_ref().map(RawArray::pointer).unwrap_or_default());
            let [batch_stride, row_stride, column_stride] = [0, 1, 2].map(|axis| a.layout.strides()[axis]);
            #[rustfmt::skip]
            let params = JacobiParams {
                report, input, values, v, u, count, batch_stride, row_stride, column_stride, rows, columns,
                lanes, pitch, team, team_size,
            };
            planner.launch(kernels.of(a.dtype), grid, params)
        })?;
        Ok([values].into_iter().chain(u).chain([v]).collect())
    }
}
