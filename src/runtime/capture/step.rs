//! What a record is made of.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;
use crate::base::layout::Region;
use crate::driver::Function;
use crate::runtime::submit::Flow;
use crate::runtime::{Intent, Stream};

pub type Work = Arc<dyn Fn(&Stream) -> Result<()> + Send + Sync>;

/// An access, without its borrow.
pub struct Use {
    /// A place in `Recording::buffers`.
    pub buffer: usize,
    pub intent: Intent,
    pub region: Region,
    pub is_scratch: bool,
}

pub struct Step {
    pub action: Action,
    /// Reads come first. A loop has only its flag here.
    pub uses: SmallVec<[Use; 4]>,
    pub flow: Flow,
    /// A hash of all that decides the step's work, but for which buffers it uses.
    pub digest: u64,
}

pub enum Action {
    Work {
        work: Work,
        launches: usize,
    },
    /// Runs nothing. From here on the step's buffer is a new array's.
    Birth,
    Times {
        count: usize,
        body: Vec<Step>,
    },
    While {
        flag: Flag,
        body: Vec<Step>,
    },
}

/// A byte on the device. A loop goes on while it is not zero.
#[derive(Clone, Copy)]
pub struct Flag {
    pub address: usize,
    /// The kernel that hands it to a conditional node. Without one the host must read it.
    pub setter: Option<Function>,
}

impl Step {
    /// Empty unless the step is a loop.
    pub fn body(&self) -> &[Step] {
        match &self.action {
            Action::Times { body, .. } | Action::While { body, .. } => body,
            Action::Work { .. } | Action::Birth => &[],
        }
    }

    /// A loop's body counts once.
    pub fn launches(&self) -> usize {
        match self.action {
            Action::Work { launches, .. } => launches,
            _ => self.body().iter().map(Step::launches).sum(),
        }
    }
}

/// The steps in order, each loop followed by its body.
pub fn flattened(steps: &[Step]) -> impl Iterator<Item = &Step> {
    let mut levels = SmallVec::<[_; 4]>::from_iter([steps.iter()]);
    std::iter::from_fn(move || {
        loop {
            match levels.last_mut()?.next() {
                Some(step) => return Some(step).inspect(|step| levels.push(step.body().iter())),
                None => drop(levels.pop()),
            }
        }
    })
}
