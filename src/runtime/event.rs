//! Points in a stream's work, and waiting for them.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::check::Checks;
use super::{Stream, capture};
use crate::Result;
use crate::base::error::error;
use crate::driver::Fence;

/// A point in a stream's work, for timing and waiting. Arrays need none: their ordering is automatic.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let start = stream.record()?;
/// let _ones = CuVector::<f32>::ones(&stream, 1 << 20)?;
/// println!("{:?}", stream.record()?.since(&start)?);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    point: Point,
    checks: Checks,
}

#[derive(Clone)]
enum Point {
    Cpu(Instant),
    Gpu(Arc<Fence>),
    /// In a graph, whose steps are ordered by their arrays alone.
    Captured,
}

impl Stream {
    /// Marks the work submitted so far.
    pub fn record(&self) -> Result<Event> {
        // First, so that the work of each lies before the point.
        let checks = self.checks();
        let point = match self.queue() {
            _ if capture::is_active() => Point::Captured,
            Some(queue) => Point::Gpu(Arc::new(queue.fence(true)?)),
            None => Point::Cpu(Instant::now()),
        };
        Ok(Event { point, checks })
    }

    /// Makes later work on this stream wait for `event`, which may be another device's.
    pub fn wait(&self, event: &Event) -> Result<()> {
        if capture::is_active() && matches!(event.point, Point::Captured) {
            return Ok(());
        }
        capture::forbid("waiting for an event from outside the capture")?;
        match (event.fence()?, self.queue()) {
            (Some(fence), Some(queue)) => queue.wait(fence),
            (Some(fence), None) => fence.synchronize(),
            (None, _) => Ok(()),
        }?;
        self.watch(&event.checks);
        Ok(())
    }
}

impl Event {
    /// For a wait that is about one array, and not all of the stream's work.
    pub(crate) fn without_checks(self) -> Event {
        Event { checks: Checks::default(), ..self }
    }

    fn fence(&self) -> Result<Option<&Fence>> {
        match &self.point {
            Point::Cpu(_) => Ok(None),
            Point::Gpu(fence) => Ok(Some(fence)),
            Point::Captured => Err(error!(Capture, "an event that was recorded in a capture has no time of its own")),
        }
    }

    /// Whether the work before the event has ended.
    pub fn is_complete(&self) -> Result<bool> {
        self.fence()?.map_or(Ok(true), Fence::is_reached)
    }

    /// Sleeps until the work before the event has ended. Awaiting the event does so without blocking.
    pub fn synchronize(&self) -> Result<()> {
        self.fence()?.map_or(Ok(()), Fence::synchronize)?;
        self.checks.report_news()
    }

    /// Waits for both events, and gives the device's time from `start` to this one; zero if this came first.
    pub fn since(&self, start: &Event) -> Result<Duration> {
        start.synchronize().and(self.synchronize())?;
        match (&start.point, &self.point) {
            (Point::Cpu(start), Point::Cpu(end)) => Ok(end.duration_since(*start)),
            (Point::Gpu(start), Point::Gpu(end)) => {
                Ok(Duration::from_secs_f32(end.milliseconds_since(start)?.max(0.0) / 1e3))
            }
            _ => Err(error!(DeviceMismatch, "since: the events are on different devices")),
        }
    }

    /// The CUDA event, if this is a GPU's; valid while this value lives.
    pub fn raw(&self) -> Option<cuarray_sys::driver::CUevent> {
        self.fence().ok().flatten().map(Fence::raw)
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion::after(Ok(self), || Ok(()))
    }
}

/// The future of a stream, an event or a download. It works on any executor, and gives an error if the device faults.
///
/// ```
/// use cuarray::prelude::*;
///
/// # pollster::block_on(async {
/// let stream = Device::best().stream();
/// let squares = CuVector::arange(&stream, 0, 4, 1)?.square().eval()?;
/// (&stream).await?;
/// assert_eq!(squares.download()?.await?, [0, 1, 4, 9]);
/// # Ok::<(), cuarray::Error>(())
/// # }).unwrap();
/// ```
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion<T = ()>(Pin<Box<dyn Future<Output = Result<T>> + Send>>);

impl<T: Send + 'static> Completion<T> {
    /// A helper thread sleeps in the driver: a host callback would never fire after a fault.
    pub(crate) fn after(event: Result<Event>, finish: impl FnOnce() -> Result<T> + Send + 'static) -> Completion<T> {
        Completion(Box::pin(async move {
            let event = event?;
            let is_on_gpu = matches!(event.point, Point::Gpu(_));
            let wait = move || event.synchronize().and_then(|()| finish());
            // The CPU's work has ended, and a forked child would have no helper.
            if is_on_gpu { blocking::unblock(wait).await } else { wait() }
        }))
    }
}

impl<T> Future for Completion<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.0.as_mut().poll(context)
    }
}
