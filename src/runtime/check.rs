//! Errors that only the device can find, such as a bad index.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use smallvec::SmallVec;

use super::{Buffer, Device};
use crate::{Error, Result};

/// A list of checks that is longer than this is worth asking the driver about.
pub(super) const FEW_CHECKS: usize = 4;
/// The failures that a stream keeps for its next wait. The data keeps all of them.
const MAX_NEWS: usize = 16;

/// Mirrors `Report` in `cuda/report.cuh`.
#[repr(C)]
struct Report {
    has_failed: AtomicU64,
    number: AtomicU64,
    replay: AtomicU64,
    place: AtomicU64,
}

/// Where one run of an operation reports a failure, with a number such as the bad index.
pub struct DeviceCheck {
    /// Holds the check's `Report`, at `place`.
    pub(crate) report: Arc<Buffer>,
    place: usize,
    /// Older checks have lower ones.
    serial: u64,
    describe: Arc<dyn Fn(i64) -> Error + Send + Sync>,
    has_run: AtomicBool,
    has_passed: AtomicBool,
    is_reported: AtomicBool,
}

impl DeviceCheck {
    pub fn new(device: Device, describe: impl Fn(i64) -> Error + Send + Sync + 'static) -> Result<Arc<DeviceCheck>> {
        Ok(DeviceCheck::at(DeviceCheck::blank_reports(device, 1)?, 0, Arc::new(describe)))
    }

    pub(super) fn blank_reports(device: Device, count: usize) -> Result<Arc<Buffer>> {
        let reports = Buffer::pinned(device, count * size_of::<Report>())?;
        reports.lend_to_host(true)?;
        // SAFETY: the buffer is idle host memory of this size, and nothing else has it yet.
        unsafe { (reports.address as *mut Report).write_bytes(0, count) };
        Ok(reports)
    }

    fn at(report: Arc<Buffer>, place: usize, describe: Arc<dyn Fn(i64) -> Error + Send + Sync>) -> Arc<DeviceCheck> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (serial, (has_run, has_passed, is_reported)) = (MADE.fetch_add(1, Ordering::Relaxed), Default::default());
        Arc::new(DeviceCheck { report, place, serial, describe, has_run, has_passed, is_reported })
    }

    /// A check with the same message, for a further piece of work.
    #[cfg(feature = "linalg")]
    pub fn another(&self) -> Result<Arc<DeviceCheck>> {
        Ok(DeviceCheck::at(DeviceCheck::blank_reports(self.report.device, 1)?, 0, self.describe.clone()))
    }

    /// Has a captured check pass its failures on to `place` among the reports whose address is then in `replay`.
    pub(super) fn forward(&self, replay: &Buffer, place: usize) {
        self.words().replay.store(replay.address as u64, Ordering::Relaxed);
        self.words().place.store(place as u64, Ordering::Relaxed);
    }

    /// A captured check's run in one replay.
    pub(super) fn in_replay(&self, reports: &Arc<Buffer>, place: usize) -> Arc<DeviceCheck> {
        DeviceCheck::at(reports.clone(), place, self.describe.clone())
    }

    fn words(&self) -> &Report {
        // SAFETY: the buffer is aligned host memory with a report in this place, which is only accessed word by word.
        unsafe { &*(self.report.address as *const Report).add(self.place) }
    }

    /// A second run could count as passed for the sake of the first.
    pub(super) fn note_run(&self) {
        assert!(!self.has_run.swap(true, Ordering::Relaxed), "a check serves one piece of work");
    }

    /// What the host calls where a kernel calls `fail_if`.
    pub fn fail(&self, number: i64) {
        let (words, place) = (self.words(), self.words().place.load(Ordering::Relaxed) as usize);
        let replay = words.replay.load(Ordering::Relaxed) as *const *const Report;
        // SAFETY: only the CPU's replay runs a check that forwards, with the address of its live reports in that word.
        let own = if replay.is_null() { words } else { unsafe { &*replay.read().add(place) } };
        own.number.store(number as u64, Ordering::Relaxed);
        own.has_failed.store(1, Ordering::Release);
    }

    fn has_failed(&self) -> bool {
        self.words().has_failed.load(Ordering::Acquire) != 0
    }

    fn has_passed(&self) -> bool {
        self.has_passed.load(Ordering::Relaxed)
    }

    /// The run must have ended.
    fn settle(&self) {
        self.has_passed.store(!self.has_failed(), Ordering::Relaxed);
    }

    /// Asks whether the run has ended. It must have been submitted.
    fn poll(&self) -> bool {
        self.has_passed() || self.has_failed() || self.report.is_free_for(None) && (self.settle(), true).1
    }

    fn error(&self) -> Error {
        self.is_reported.store(true, Ordering::Relaxed);
        (self.describe)(self.words().number.load(Ordering::Relaxed) as i64)
    }
}

/// The checks that some values or some work depend on, oldest first.
#[derive(Clone, Default)]
pub struct Checks(SmallVec<[Arc<DeviceCheck>; 1]>);

impl Checks {
    pub(super) fn of(checks: &[Arc<DeviceCheck>]) -> Checks {
        Checks(checks.into())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// By what is known without asking the driver.
    pub(super) fn have_passed(&self) -> bool {
        self.0.iter().all(|check| check.has_passed())
    }

    pub(super) fn has_failure(&self) -> bool {
        self.0.iter().any(|check| check.has_failed())
    }

    pub(super) fn extend(&mut self, other: &Checks) {
        self.0.extend(other.0.iter().cloned());
        self.0.retain(|check| !check.has_passed());
        self.0.sort_by_key(|check| check.serial);
        self.0.dedup_by_key(|check| check.serial);
    }

    /// Asks about each run up to the first that is still going, and returns whether there is none.
    pub(super) fn poll(&self) -> bool {
        self.0.iter().all(|check| check.poll())
    }

    /// Keeps the list short. Values need only one failure to be spoilt, and no check that has passed.
    pub(super) fn shorten(&mut self) {
        if self.len() > FEW_CHECKS {
            self.poll();
            let failure = self.0.iter().find(|check| check.has_failed()).map(|check| check.serial);
            self.0.retain(|check| failure.map_or(!check.has_passed(), |serial| check.serial == serial));
        }
    }

    /// Adds to a list of what the next wait should report.
    pub(super) fn watch(&mut self, other: &Checks) {
        self.extend(other);
        if self.len() > FEW_CHECKS {
            self.poll();
            let mut failures = 0;
            self.0.retain(|check| {
                let is_news = !check.has_passed() && !check.is_reported.load(Ordering::Relaxed);
                failures += usize::from(is_news && check.has_failed());
                is_news && (failures <= MAX_NEWS || !check.has_failed())
            });
        }
    }

    pub(super) fn on(&self, device: Device) -> Checks {
        Checks(self.0.iter().filter(|check| check.report.device == device).cloned().collect())
    }

    /// The first failure among those that pass `counts`. All of those are then reported.
    fn report(&self, counts: impl Fn(&DeviceCheck) -> bool) -> Result<()> {
        let failures = self.0.iter().filter(|check| check.has_failed() && counts(check));
        failures.map(|check| Err(check.error())).fold(Ok(()), Result::and)
    }

    /// The first failure that is known.
    pub(super) fn failure(&self) -> Option<Error> {
        self.report(|_| true).err()
    }

    /// For a read: fails if the values are spoilt. The runs must have ended.
    pub fn verify(&self) -> Result<()> {
        self.0.iter().for_each(|check| check.settle());
        self.report(|_| true)
    }

    /// For a wait: fails if a failure is news. The runs must have ended.
    pub(super) fn report_news(&self) -> Result<()> {
        self.0.iter().for_each(|check| check.settle());
        self.report(|check| !check.is_reported.load(Ordering::Relaxed))
    }
}
