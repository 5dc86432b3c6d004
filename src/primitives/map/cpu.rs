//! Runs a job block by block, so that its intermediate values stay in the cache.

use std::ops::Range;

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::split::MAX_STEPS;
use super::{Function, Job, Loop, Step, Value, functions};
use crate::base::layout::{Lattice, Walk};
use crate::base::parallel;
use crate::runtime::RawArray;
use crate::{Result, Scalar, Stream};

/// The positions that are evaluated at a time.
pub const BLOCK: usize = 1024;

/// A job's steps over numbered registers: one for each array, scalar and step.
pub struct Evaluator {
    /// One for each operand, with the axes merged that it alone allows. The first are the job's arrays.
    walks: SmallVec<[Walk; 3]>,
    count: usize,
    widths: Vec<usize>,
    scalars: Vec<Scalar>,
    steps: Vec<(Loop, SmallVec<[usize; 3]>)>,
    results: Vec<usize>,
}

/// One thread's storage for an evaluator.
pub struct Registers {
    _memory: Vec<u128>,
    own: Vec<*mut u8>,
    /// A register's own memory, or the array's where that is contiguous.
    values: Vec<*const u8>,
}

impl Evaluator {
    pub fn new(job: &Job, walk: Walk) -> Evaluator {
        let (arrays, scalars) = (job.arrays.len(), job.scalars.len());
        let register = |value: &Value| match *value {
            Value::Array(index) => index,
            Value::Scalar(index) => arrays + index,
            Value::Step(index) => arrays + scalars + index,
        };
        let values = (0..arrays)
            .map(Value::Array)
            .chain((0..scalars).map(Value::Scalar))
            .chain((0..job.steps.len()).map(Value::Step));
        let steps = job.steps.iter().map(|step| {
            let function: Loop = match step.function.clone() {
                Function::Builtin(builtin) => functions::of(builtin),
                Function::Custom(custom) => Box::new(move |out, operands, count| (custom.on_cpu)(out, operands, count)),
                Function::Reduce(_) => unreachable!("the CPU computes reductions beforehand"),
            };
            (function, step.arguments.iter().map(register).collect())
        });
        Evaluator {
            walks: (0..walk.starts.len()).map(|operand| walk.of_operand(operand)).collect(),
            count: walk.count(),
            widths: values.map(|value| job.dtype(value).size()).collect(),
            scalars: job.scalars.to_vec(),
            steps: steps.collect(),
            results: job.results.iter().map(register).collect(),
        }
    }

    fn arrays(&self) -> usize {
        self.widths.len() - self.scalars.len() - self.steps.len()
    }

    pub fn registers(&self) -> Registers {
        let words = |width: usize| (self.count.min(BLOCK) * width).div_ceil(16);
        let mut memory = Vec::<u128>::with_capacity(self.widths.iter().map(|&width| words(width)).sum());
        let mut next = memory.as_mut_ptr();
        let own = self.widths.iter().map(|&width| {
            let start = next;
            next = next.wrapping_add(words(width));
            start.cast::<u8>()
        });
        let own: Vec<_> = own.collect();
        for (scalar, register) in self.scalars.iter().zip(&own[self.arrays()..]) {
            let repeated = scalar.repeated();
            // SAFETY: the register has this many words.
            (0..words(scalar.dtype().size()))
                .for_each(|word| unsafe { register.cast::<[u64; 2]>().add(word).write(repeated) });
        }
        Registers { _memory: memory, values: own.iter().map(|register| register.cast_const()).collect(), own }
    }

    /// Computes at most [`BLOCK`] positions of the walk, and returns where each result's values are.
    ///
    /// # Safety
    /// The arrays must be locked, and the registers this evaluator's.
    pub unsafe fn evaluate<'a>(
        &'a self,
        registers: &'a mut Registers,
        range: Range<usize>,
    ) -> impl Iterator<Item = *const u8> {
        for array in 0..self.arrays() {
            let (own, width) = (registers.own[array], self.widths[array]);
            registers.values[array] = own;
            self.walks[array].for_each_run(0, range.start, range.len(), |done, at, stride, len| {
                if len == range.len() && stride == width as isize {
                    registers.values[array] = at as _;
                } else {
                    // SAFETY: the run lies in the array, and the register has room for a block.
                    unsafe { copy_strided(width, (own as usize + done * width, width as isize), (at, stride), len) };
                }
            });
        }
        for ((function, arguments), &out) in
            self.steps.iter().zip(&registers.own[self.widths.len() - self.steps.len()..])
        {
            let operands: SmallVec<[_; 3]> = arguments.iter().map(|&register| registers.values[register]).collect();
            function(out, &operands, range.len());
        }
        self.results.iter().map(|&register| registers.values[register])
    }
}

/// Each side is an address and a stride in bytes.
///
/// # Safety
/// Both sides must be valid for `count` elements of `width` bytes, and not overlap.
#[inline]
pub unsafe fn copy_strided(width: usize, to: (usize, isize), from: (usize, isize), count: usize) {
    #[inline(always)]
    unsafe fn copy<const WIDTH: usize>(to: (usize, isize), from: (usize, isize), count: usize) {
        let (out, source) = (to.0 as *mut [u8; WIDTH], from.0 as *const [u8; WIDTH]);
        // SAFETY: the caller's.
        unsafe {
            match (to.1 == WIDTH as isize, from.1) {
                (true, stride) if stride == WIDTH as isize && count > 8 => out.copy_from_nonoverlapping(source, count),
                (true, stride) if stride == -(WIDTH as isize) => {
                    (0..count).for_each(|i| out.add(i).write(source.sub(i).read()))
                }
                (true, 0) => {
                    let value = source.read();
                    (0..count).for_each(|i| out.add(i).write(value));
                }
                _ => (0..count as isize)
                    .for_each(|i| out.byte_offset(i * to.1).write(source.byte_offset(i * from.1).read())),
            }
        }
    }
    // SAFETY: the caller's.
    unsafe {
        match width {
            1 => copy::<1>(to, from, count),
            2 => copy::<2>(to, from, count),
            4 => copy::<4>(to, from, count),
            8 => copy::<8>(to, from, count),
            _ => copy::<16>(to, from, count),
        }
    }
}

/// One step between separate dense arrays needs no evaluator, which costs a short array several times its arithmetic.
/// `None`, having done nothing, for any other job.
fn map_directly(stream: &Stream, job: &Job, outputs: &[RawArray]) -> Option<Result<()>> {
    let ([Step { function: Function::Builtin(builtin), arguments }], [output]) = (&job.steps[..], outputs) else {
        return None;
    };
    let count = output.layout.len();
    let run = |array: &RawArray| {
        (array.layout.is_contiguous() && array.layout.len() == count).then(|| (array.address(), array.dtype.size()))
    };
    let (to, mut from) = (run(output)?, ArrayVec::<_, 3>::new());
    for argument in arguments {
        let &Value::Array(index) = argument else { return None };
        let is_apart = |&(start, width): &(usize, usize)| start + count * width <= to.0 || to.0 + count * to.1 <= start;
        from.push(run(job.arrays[index]).filter(is_apart)?);
    }
    let function = functions::of(*builtin);
    Some(stream.submit(&job.accesses(outputs), move |_| {
        parallel::for_each_range(count, 1, &|range| {
            for first in range.clone().step_by(BLOCK) {
                let at = |&(start, width): &(usize, usize)| (start + first * width) as *const u8;
                function(
                    at(&to).cast_mut(),
                    &ArrayVec::<_, 3>::from_iter(from.iter().map(at)),
                    BLOCK.min(range.end - first),
                );
            }
        });
        Ok(())
    }))
}

pub fn map(stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()> {
    if let Some(outcome) = map_directly(stream, job, outputs) {
        return outcome;
    }
    if !job.fits_one_kernel() {
        return job.run_in_parts(stream, outputs, MAX_STEPS);
    }
    let first_output = job.arrays.len();
    let mut walk = Walk::new(job.shape, job.tracks().chain(outputs.iter().map(RawArray::track)));
    walk.order_by(|axis| axis.strides[first_output]);
    let evaluator = Evaluator::new(job, walk);
    // A step writes straight into the first output, if that is contiguous and no operand.
    let (first, width) = (&evaluator.walks[first_output], outputs[0].dtype.size());
    let is_apart = !job.arrays.iter().any(|array| array.footprint().may_overlap(&outputs[0].footprint()));
    let is_dense = matches!(&first.axes[..], [axis] if axis.strides[0] == width as isize);
    let direct = (is_apart && is_dense).then_some(first.starts[0]);
    stream.submit(&job.accesses(outputs), move |_| {
        let Evaluator { walks, widths, results, steps, .. } = &evaluator;
        parallel::for_each_range(evaluator.count, steps.len(), &|range| {
            let mut registers = evaluator.registers();
            for first in range.clone().step_by(BLOCK) {
                let count = BLOCK.min(range.end - first);
                if let Some(start) = direct {
                    let (own, values) = (&mut registers.own[results[0]], &mut registers.values[results[0]]);
                    *own = (start + first * widths[results[0]]) as _;
                    *values = *own;
                }
                // SAFETY: the buffers are locked. An output that coincides with an input is written
                // only after all of this block was read, and no other thread has these positions.
                unsafe {
                    for (output, values) in evaluator.evaluate(&mut registers, first..first + count).enumerate() {
                        let width = widths[results[output]];
                        let count = if output == 0 && direct.is_some() { 0 } else { count };
                        walks[first_output + output].for_each_run(0, first, count, |done, at, stride, len| {
                            copy_strided(width, (at, stride), (values as usize + done * width, width as isize), len);
                        });
                    }
                }
            }
        });
        Ok(())
    })
}
