//! The one error type.

use std::fmt;

/// The result of a cuarray call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes, ranks or strides do not fit the operation, or exceed a limit.
    Shape,
    /// An index, range or axis is out of range.
    Index,
    /// The operation has no meaning for the element type, or the types differ.
    DType,
    /// Some other argument is invalid.
    Argument,
    /// The operands are on different devices.
    DeviceMismatch,
    /// There is no usable GPU, or a library is missing.
    Unavailable,
    /// An allocation failed or would pass the cap. Work can go on.
    OutOfMemory,
    /// The call cannot be part of a graph, or an array awaits its graph's first replay.
    Capture,
    /// A replay needs a pinned buffer that the host is reading or writing; or a forked child, an array that was in use.
    Busy,
    /// CUDA source did not compile; the message has the compiler's log.
    Compile,
    /// A kernel faulted. The device is unusable until the process restarts.
    Fault,
    /// A CUDA library reported some other failure.
    Cuda,
    /// A matrix is singular, not positive definite or not of full rank, or its iteration did not converge.
    Numerical,
    /// Another rank is missing, dead or late, or made another call.
    Communication,
    /// A file could not be read or written, or is damaged.
    Io,
}

/// An error, whose message names the operation and the shapes involved.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    status: Option<u32>,
}

impl Error {
    /// An error of your own, for closures and wrappers that return cuarray's [`Result`].
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), status: None }))
    }

    pub(crate) fn with_status(mut self, status: u32) -> Self {
        self.0.status = Some(status);
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The status code, if a CUDA library reported the error.
    pub fn status(&self) -> Option<u32> {
        self.0.status
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}

macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        if let false = $condition {
            return Err($crate::base::error::error!($($error)*));
        }
    };
}

pub(crate) use {ensure, error};
