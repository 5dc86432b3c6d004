//! How `f32` products are computed.

use std::cell::Cell;

/// How a GPU multiplies large matrices of `f32` and `Complex<f32>`, and convolves `f32`. It is a setting of the calling thread, and a
/// graph keeps the one that it was captured under. The CPU, the other types and small or thin products ignore it.
///
/// ```
/// use cuarray::Precision;
/// use cuarray::prelude::*;
///
/// let m = CuMatrix::<f32>::ones(&Device::best().stream(), [300, 300])?;
/// assert_eq!(Precision::Tf32.scope(|| m.matmul(&m))?.get([0, 0])?, 300.0);
/// assert_eq!(Precision::current(), Precision::Full);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// As accurate as `f32` arithmetic, by the fastest means. On an sm_90 card that splits each number into three
    /// `bf16` parts for the tensor cores, where that pays.
    #[default]
    Full,
    /// cuBLAS's own `f32` arithmetic.
    Plain,
    /// Tensor cores may round the operands to 11 significant bits.
    Tf32,
}

thread_local! {
    static CURRENT: Cell<Precision> = const { Cell::new(Precision::Full) };
}

impl Precision {
    /// This thread's setting.
    pub fn current() -> Precision {
        CURRENT.get()
    }

    /// Makes this the thread's setting, and returns the one before.
    pub fn set(self) -> Precision {
        CURRENT.replace(self)
    }

    /// Runs `work` under this setting.
    pub fn scope<R>(self, work: impl FnOnce() -> R) -> R {
        let _restore = scopeguard::guard(self.set(), |before| CURRENT.set(before));
        work()
    }
}
