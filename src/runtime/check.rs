//! Errors that only the device can find. They travel with the data, to the first read or wait that depends on them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Buffer, Device};
use crate::{Error, Result};

/// Where one operation, and its replays, report a failure, with a number such as the bad index.
pub struct DeviceCheck {
    /// A `Report` of `cuda/report.cuh`.
    pub(crate) report: Arc<Buffer>,
    describe: Box<dyn Fn(i64) -> Error + Send + Sync>,
    /// Whether a failure leaves the result meaningless, as opposed to unchanged.
    spoils_result: bool,
}

impl DeviceCheck {
    pub fn new(
        device: Device,
        spoils_result: bool,
        describe: impl Fn(i64) -> Error + Send + Sync + 'static,
    ) -> Result<Arc<DeviceCheck>> {
        let check = DeviceCheck { report: Buffer::pinned(device, 24)?, describe: Box::new(describe), spoils_result };
        let loan = check.report.lend_to_host(true)?;
        check.words().iter().for_each(|word| word.store(0, Relaxed));
        drop(loan);
        Ok(Arc::new(check))
    }

    /// The failures, those of them that were reported, and the last one's number.
    fn words(&self) -> &[AtomicU64; 3] {
        // SAFETY: the buffer is aligned host memory of this size, and is only ever accessed word by word.
        unsafe { &*(self.report.address as *const [AtomicU64; 3]) }
    }

    fn acknowledged(&self) -> u64 {
        self.words()[1].load(Relaxed)
    }

    fn has_failed_since(&self, baseline: u64) -> bool {
        self.words()[0].load(Relaxed) > baseline
    }

    /// What the CPU calls where a kernel writes the report.
    pub fn fail(&self, index: i64) {
        self.words()[2].store(index as u64, Relaxed);
        self.words()[0].store(self.acknowledged() + 1, Relaxed);
    }

    fn report_since(&self, baseline: u64) -> Result<()> {
        if !self.has_failed_since(baseline) {
            return Ok(());
        }
        let [failures, acknowledged, index] = self.words();
        acknowledged.fetch_max(failures.load(Relaxed), Relaxed);
        Err((self.describe)(index.load(Relaxed) as i64))
    }
}

/// Runs of checks, each with the failures that had been reported before it.
#[derive(Clone, Default)]
pub struct Checks(Vec<(Arc<DeviceCheck>, u64)>);

impl Checks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_run(&mut self, check: &Arc<DeviceCheck>) {
        self.add(check, check.acknowledged());
    }

    fn add(&mut self, check: &Arc<DeviceCheck>, baseline: u64) {
        match self.0.iter_mut().find(|(known, _)| Arc::ptr_eq(known, check)) {
            Some((_, earlier)) => *earlier = baseline.min(*earlier),
            None => self.0.push((check.clone(), baseline)),
        }
    }

    #[inline]
    pub fn extend(&mut self, other: &Checks) {
        other.0.iter().for_each(|(check, baseline)| self.add(check, *baseline));
    }

    fn baseline(check: &DeviceCheck, at_run: u64, lasting: bool) -> u64 {
        if lasting && check.spoils_result { at_run } else { check.acknowledged() }
    }

    /// Keeps a long list short: drops the runs that have passed, and all but one failure of each sort.
    /// `lasting` keeps a failure that was reported already, as data that it spoilt must.
    pub fn prune(&mut self, lasting: bool) {
        if self.0.len() > 4 {
            let mut is_kept = [false; 2];
            self.0.retain(|(check, at_run)| {
                !check.report.is_idle()
                    || check.has_failed_since(Checks::baseline(check, *at_run, lasting))
                        && !std::mem::replace(&mut is_kept[usize::from(check.spoils_result)], true)
            });
        }
    }

    /// Fails if the data is spoilt, or a failure is news. The runs must have ended.
    pub fn verify(&self) -> Result<()> {
        self.0.iter().try_for_each(|(check, at_run)| check.report_since(Checks::baseline(check, *at_run, true)))
    }

    /// Fails if a failure is news.
    pub fn report_new(&self) -> Result<()> {
        self.0.iter().try_for_each(|(check, _)| check.report_since(check.acknowledged()))
    }
}
