//! The kernels that factor small matrices, those that solve with factors, and those that go before and after
//! cuSOLVER's.

use super::*;
use crate::launch::declare::WARP;

declare! {
    constants {
        /// The rows that one launch solves for in a large Cholesky factor, and the columns that a block takes.
        PANEL = 256;
        PANEL_COLUMNS = 64;
        BALANCE_THREADS = 1024;
        QR_WARPS = 16;
        /// See `cuda/solve/lu.cuh`. Wider rows would make each step longer by more than fewer strips save.
        STRIP_ROW_BYTES = 64;
        MAX_STRIP_ROWS = 1024;
        ORDERED_COLUMNS = 4;
        /// The rows of a tridiagonal system that a thread has at once, and the most threads that share a system.
        REAL_BAND_ROWS = 8;
        COMPLEX_BAND_ROWS = 4;
        MAX_BAND_TEAM = 512;
        /// The size of a `Ledger`, without the exponents that follow it.
        LEDGER_BYTES = 20;
        /// Which of its `i32`s is `is_scaled`.
        IS_SCALED_WORD = 2;
    }
    enums {
        /// How a matrix is scaled by powers of two before it is factored.
        Scaling {
            /// For LU.
            RowsAndColumns,
            /// For QR.
            Columns,
            /// For the QR of the adjoint.
            Rows,
            /// For Cholesky: a row and a column alike, by the root of their diagonal element.
            Diagonal,
            /// For singular values.
            Whole,
            /// For eigenvalues.
            WholeHermitian,
        }

        /// Which exponents a result lacks.
        Undo { Solution, Inverse, ByRow, ByColumn, Nothing }

        /// The steps of scaling a matrix, in order.
        Step { Clear, Survey, Measure, TryRows, WeighRows, ChooseRows, ChooseColumns, Apply }

        Task {
            Solve,
            Invert,
            Determinant,
            Cholesky,
            /// Solves with an upper triangle, and fails if its columns are dependent.
            TriangleOfColumns,
            /// The same, if its rows are.
            TriangleOfRows,
        }
    }
    structs {
        /// One matrix, or the first of a dense batch. The default has no columns.
        Matrix<T> {
            data: *mut T,
            /// In elements.
            row_stride: Stride,
            column_stride: Stride,
            rows: i32,
            columns: i32,
        }

        /// The records of how each matrix of a batch was scaled.
        Ledgers {
            first: *mut char,
            /// The bytes from one to the next.
            pitch: i64,
            /// The blocks that share each matrix.
            blocks: u32,
        }

        BalanceParams<T> {
            ledgers: Ledgers,
            a: Matrix,
            b: Matrix,
            /// Blocks cannot wait for each other, so if they share a matrix these are the same.
            first: Step,
            last: Step,
            scaling: Scaling,
        }

        RestoreParams<T> {
            ledgers: Ledgers,
            result: Matrix,
            /// Either may be null. A library's status that is not zero is a failure.
            report: *mut Report,
            statuses: *const i32,
            undo: Undo,
            needs_finite: bool,
        }

        /// The operands are the result, the left side and the right side; and, in the batch, the matrix's number.
        FactorParams {
            report: *mut Report,
            /// A team is 2^row_bits by 2^column_bits threads.
            row_bits: u32,
            column_bits: u32,
            task: Task,
            /// The columns of the left side, the right side and an identity, if the task has one, together.
            width: u32,
            right_columns: u32,
            /// The elements of shared memory that a team has.
            team_size: u32,
            /// A triangle's lines must be further than this from the others' span, in units of their length.
            tolerance: f64,
            rows: Line<3>,
            columns: Line<3>,
            batch: Walk<4>,
        }

        PanelParams {
            triangle: *const f32,
            unknowns: *mut f32,
            /// The elements from one row to the next, in both.
            pitch: Stride,
            columns: i64,
        }

        StripParams {
            matrices: *mut char,
            /// The factors, with each row where it started.
            unordered: *mut char,
            /// Those of the rows after each strip.
            positions: *mut i32,
            /// Of the blocks that have started, and then of each matrix's finished strips. They start at zero.
            counters: *mut i32,
            pivots: *mut i32,
            statuses: *mut i32,
            size: i32,
            /// Of one matrix.
            strips: u32,
        }

        /// Of dense, column-major matrices.
        OrderParams<T> {
            from: *const T,
            to: *mut T,
            positions: *const i32,
            /// From one matrix's positions to the next one's.
            batch_stride: i64,
            /// The blocks for each matrix.
            groups: Divisor,
            size: i32,
            columns: i32,
        }

        OriginParams {
            origins: *mut i32,
            pivots: *const i32,
            /// The pivots of the whole batch, and of one matrix.
            count: i64,
            size: i64,
        }

        DeterminantParams<T> {
            ledgers: Ledgers,
            factors: Matrix,
            pivots: *const i32,
            statuses: *const i32,
            results: *mut T,
        }

        /// The factors are dense and column-major.
        QrParams<T> {
            a: Matrix,
            /// The elements from one `a` to the next.
            batch_stride: Stride,
            r: *mut T,
            /// It may be null.
            q: *mut T,
        }

        /// The results are dense and column-major.
        JacobiParams<T> {
            report: *mut Report,
            input: *const T,
            values: *mut RealT,
            v: *mut T,
            /// Null for a Hermitian matrix, of which only the lower triangle is read.
            u: *mut T,
            count: i64,
            /// The input's, in elements.
            batch_stride: Stride,
            row_stride: Stride,
            column_stride: Stride,
            rows: i32,
            columns: i32,
            /// The threads that share a pair of columns.
            lanes: i32,
            /// The elements from one column to the next in shared memory.
            pitch: i32,
            /// The threads that share a matrix, and the elements of shared memory that they have.
            team: i32,
            team_size: i32,
        }

        /// The operands are those of `Substitution::operands`, and null where it has none.
        SubstituteParams {
            /// The threads that share a column of unknowns. With a triangle they are a warp at most.
            lanes: i32,
            has_unit_diagonal: bool,
            down: Line<8>,
            /// Along the triangles' rows.
            across: Line<8>,
            columns: Walk<8>,
        }

        /// The operands are those of `Tridiagonal::walk`.
        TridiagonalParams {
            report: *mut Report,
            /// Three numbers in double precision for each row, with the systems side by side.
            eliminated: *mut char,
            /// For each system, whether a team has solved it. Null if there are no teams.
            is_solved: *mut u8,
            /// The threads of one.
            team: i32,
            down: Line<6>,
            systems: Walk<6>,
        }
    }
    kernels {
        BALANCE<DType, BalanceParams> = of_fields("solve/balance.cuh", "balance").threads(BALANCE_THREADS);
        RESTORE<DType, RestoreParams> = of_fields("solve/balance.cuh", "restore").threads(BALANCE_THREADS);
        FACTOR<DType, FactorParams> = of_fields("solve/factor.cuh", "factor").taking_all_shared_memory();
        FACTOR_STRIPS<DType, StripParams> = of_fields("solve/lu.cuh", "factor_strips").threads(MAX_STRIP_ROWS);
        ORDER_ROWS<DType, OrderParams> = of_fields("solve/lu.cuh", "order_rows").threads(MAX_STRIP_ROWS);
        ORIGINS<(), OriginParams> = Kernels::one("solve/factor.cuh", "find_origins");
        DETERMINANTS<DType, DeterminantParams> = of_fields("solve/factor.cuh", "determinants");
        QR<DType, QrParams> = of_fields("solve/qr.cuh", "qr").threads(WARP * QR_WARPS).taking_all_shared_memory();
        JACOBI<DType, JacobiParams> = of_fields("solve/jacobi.cuh", "jacobi").taking_all_shared_memory();
        JACOBI_IN_WARPS<DType, JacobiParams> = of_fields("solve/jacobi.cuh", "jacobi_in_warps").threads(WARP);
        SUBSTITUTE<DType, SubstituteParams> = of_fields("solve/substitute.cuh", "substitute_columns");
        SOLVE_PANEL<(), PanelParams> =
            Kernels::one("solve/panel.cuh", "solve_panel").occupancy(|()| Occupancy::Blocks(2));
        TRIDIAGONAL<DType, TridiagonalParams> = of_fields("solve/tridiagonal.cuh", "tridiagonal").threads(WARP);
        TRIDIAGONAL_IN_TEAMS<DType, TridiagonalParams> =
            of_fields("solve/tridiagonal.cuh", "tridiagonal_in_teams").threads(MAX_BAND_TEAM);
    }
}

const fn of_fields<P>(header: &'static str, function: &'static str) -> Kernels<DType, P> {
    Kernels::new(header, function, || types(DType::is_field))
}
