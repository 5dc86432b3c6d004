//! cuRAND's generators.

use std::ffi::c_void;
use std::sync::Arc;

use cuarray_sys::curand::{self as sys, curandGenerator_t, curandStatus_t};

use super::check_normal;
use crate::base::error::{ensure, error};
use crate::base::scalar::round_down;
use crate::driver::curand::Generator;
use crate::expression::Term;
use crate::primitives::check_writable;
use crate::runtime::{Access, Buffer, Intent, RawArray, capture};
use crate::{Array, DType, Device, Float, Op, Rank, Result, StorageMut};

/// The kinds of generator in cuRAND. The Sobol kinds are quasi-random.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs, reason = "each variant has cuRAND's name")]
pub enum CurandKind {
    Xorwow = sys::CURAND_RNG_PSEUDO_XORWOW,
    Mrg32k3a = sys::CURAND_RNG_PSEUDO_MRG32K3A,
    Mtgp32 = sys::CURAND_RNG_PSEUDO_MTGP32,
    Mt19937 = sys::CURAND_RNG_PSEUDO_MT19937,
    Philox = sys::CURAND_RNG_PSEUDO_PHILOX4_32_10,
    Sobol32 = sys::CURAND_RNG_QUASI_SOBOL32,
    ScrambledSobol32 = sys::CURAND_RNG_QUASI_SCRAMBLED_SOBOL32,
    Sobol64 = sys::CURAND_RNG_QUASI_SOBOL64,
    ScrambledSobol64 = sys::CURAND_RNG_QUASI_SCRAMBLED_SOBOL64,
}

/// One of cuRAND's generators, for code that needs its very sequences. [`Rng`](crate::Rng) also runs
/// on the CPU and in graphs; this does neither.
///
/// ```no_run
/// use cuarray::{CuMatrix, Curand, CurandKind, Device};
///
/// let gpu = Device::gpu(0)?;
/// let mut sobol = Curand::new(gpu, CurandKind::ScrambledSobol32)?;
/// sobol.set_dimensions(3)?;
/// let mut points = CuMatrix::<f32>::zeros(&gpu.stream(), [3, 1024])?;
/// sobol.fill_uniform(&mut points)?;
/// # Ok::<(), cuarray::Error>(())
/// ```
pub struct Curand {
    generator: Generator,
    kind: CurandKind,
    dimensions: usize,
    /// Stands for the generator's state on the device, so that draws on different streams are ordered.
    state: Arc<Buffer>,
}

impl Curand {
    /// A generator with cuRAND's default seed, at offset zero.
    pub fn new(device: Device, kind: CurandKind) -> Result<Curand> {
        capture::forbid("Curand")?;
        let context = device.context().ok_or_else(|| error!(Unavailable, "Curand needs a GPU; Rng runs anywhere"))?;
        let generator = Generator::new(context, kind as u32)?;
        Ok(Curand { generator, kind, dimensions: 1, state: Buffer::token(device) })
    }

    /// Starts a pseudo-random generator on a seed's sequence, from its beginning.
    pub fn set_seed(&mut self, seed: u64) -> Result<()> {
        // Seeding a used generator would not rewind it.
        let mut fresh = Curand::new(self.state.device, self.kind)?;
        // SAFETY: the handle is live.
        fresh.generator.call("seed", |raw| unsafe { sys::curandSetPseudoRandomGeneratorSeed(raw, seed) })?;
        *self = fresh;
        Ok(())
    }

    /// Moves to a place in the sequence, counted from its beginning. The Mersenne twisters cannot.
    pub fn set_offset(&mut self, offset: u64) -> Result<()> {
        // SAFETY: the handle is live.
        self.generator.call("offset", |raw| unsafe { sys::curandSetGeneratorOffset(raw, offset) })
    }

    /// Sets a quasi-random generator's dimensions. A draw then holds all of its points' first
    /// coordinates, then their second, and so on: one row each.
    pub fn set_dimensions(&mut self, dimensions: u32) -> Result<()> {
        // SAFETY: the handle is live.
        let set = |raw| unsafe { sys::curandSetQuasiRandomGeneratorDimensions(raw, dimensions) };
        self.generator.call("dimensions", set)?;
        self.dimensions = dimensions as usize;
        Ok(())
    }

    /// Fills an array with a 32-bit generator's words.
    pub fn fill_u32<R: Rank, S: StorageMut>(&mut self, array: &mut Array<u32, R, S>) -> Result<()> {
        // SAFETY: `draw` gives room for the values.
        let words = self.draw(array, DType::U32, 1, "32-bit words", |raw, out, n| unsafe {
            sys::curandGenerate(raw, out.cast(), n)
        })?;
        array.modify("Curand", |_| words)
    }

    /// Fills an array with a 64-bit Sobol generator's words.
    pub fn fill_u64<R: Rank, S: StorageMut>(&mut self, array: &mut Array<u64, R, S>) -> Result<()> {
        // SAFETY: `draw` gives room for the values.
        let words = self.draw(array, DType::U64, 1, "64-bit words", |raw, out, n| unsafe {
            sys::curandGenerateLongLong(raw, out.cast(), n)
        })?;
        array.modify("Curand", |_| words)
    }

    /// Fills an array with samples in [0, 1): cuRAND's, rounded down to a value of the type below 1.
    pub fn fill_uniform<T: Float, R: Rank, S: StorageMut>(&mut self, array: &mut Array<T, R, S>) -> Result<()> {
        // SAFETY: `draw` gives room for the values.
        let samples = self.draw(array, T::DTYPE.wide(), 1, "uniform samples", |raw, out, n| unsafe {
            if T::DTYPE == DType::F64 {
                sys::curandGenerateUniformDouble(raw, out.cast(), n)
            } else {
                sys::curandGenerateUniform(raw, out.cast(), n)
            }
        })?;
        let constant = |value| Term::constant(value, T::DTYPE);
        let below_one = round_down::<T>(1f64.next_down()).cast::<f64>();
        let mut rounded = samples.clone().cast(T::DTYPE);
        if T::DTYPE != T::DTYPE.wide() {
            // The product is the value below a normal number, and the difference the one below a subnormal.
            let tiniest = -round_down::<T>(0f64.next_down()).cast::<f64>();
            let below = [(Op::Mul, below_one), (Op::Sub, tiniest)];
            let below =
                Term::apply(Op::Minimum, below.map(|(op, by)| Term::apply(op, [rounded.clone(), constant(by)])));
            let is_too_high = Term::apply(Op::Less, [samples, rounded.clone().cast(T::DTYPE.wide())]);
            rounded = Term::apply(Op::Select, [is_too_high, below, rounded]);
        }
        array.modify("Curand", |_| Term::apply(Op::Minimum, [rounded, constant(below_one)]))
    }

    /// Fills an array with normal samples.
    pub fn fill_normal<T: Float, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        mean: T,
        deviation: T,
    ) -> Result<()> {
        let parameters = check_normal("fill_normal", mean, deviation)?;
        self.fill_from_pairs(array, parameters, (sys::curandGenerateNormal, sys::curandGenerateNormalDouble))
    }

    /// Fills an array with the exponentials of normal samples.
    pub fn fill_log_normal<T: Float, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        mean: T,
        deviation: T,
    ) -> Result<()> {
        let parameters = check_normal("fill_log_normal", mean, deviation)?;
        self.fill_from_pairs(array, parameters, (sys::curandGenerateLogNormal, sys::curandGenerateLogNormalDouble))
    }

    /// Fills an array with Poisson samples of a mean.
    pub fn fill_poisson<R: Rank, S: StorageMut>(&mut self, array: &mut Array<u32, R, S>, mean: f64) -> Result<()> {
        ensure!(mean > 0.0 && mean.is_finite(), Argument, "fill_poisson: the mean is {mean}");
        // SAFETY: `draw` gives room for the values.
        let counts = self.draw(array, DType::U32, 1, "Poisson samples", |raw, out, n| unsafe {
            sys::curandGeneratePoisson(raw, out.cast(), n, mean)
        })?;
        array.modify("Curand", |_| counts)
    }

    fn fill_from_pairs<T: Float, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        (mean, deviation): (f64, f64),
        (single, double): (Normals<f32>, Normals<f64>),
    ) -> Result<()> {
        let multiple = if self.kind as u32 >= sys::CURAND_RNG_QUASI_DEFAULT { 1 } else { 2 };
        // SAFETY: `draw` gives room for the values.
        let samples = self.draw(array, T::DTYPE.wide(), multiple, "normal samples", |raw, out, n| unsafe {
            if T::DTYPE == DType::F64 {
                double(raw, out.cast(), n, mean, deviation)
            } else {
                single(raw, out.cast(), n, mean as f32, deviation as f32)
            }
        })?;
        array.modify("Curand", |_| samples.cast(T::DTYPE))
    }

    /// Values in the array's shape. cuRAND writes into fresh memory, padded to a `multiple` of elements.
    fn draw<T, R, S: StorageMut>(
        &mut self,
        array: &Array<T, R, S>,
        dtype: DType,
        multiple: usize,
        what: &str,
        generate: impl Fn(curandGenerator_t, *mut c_void, usize) -> curandStatus_t,
    ) -> Result<Term> {
        let (stream, shape, len) = (array.stream(), array.shape(), array.len());
        check_writable("Curand", &array.raw(), stream)?;
        let (ours, theirs, dimensions) = (self.state.device, stream.device(), self.dimensions);
        ensure!(ours == theirs, DeviceMismatch, "Curand: the generator is on {ours}, the array on {theirs}");
        let is_whole = len % dimensions == 0;
        ensure!(is_whole, Shape, "Curand: shape {shape:?} is no whole number of points in {dimensions} dimensions");

        let values = RawArray::new(stream, &[len.next_multiple_of(multiple)], dtype)?;
        stream.run("Curand", &[values.write(), Access::whole(&self.state, Intent::Overwrite)], || {
            // SAFETY: both handles are live.
            let set = |raw| unsafe { sys::curandSetStream(raw, stream.raw().unwrap_or_default()) };
            self.generator.call("stream", set)?;
            self.generator.call(what, |raw| match stream.queue().filter(|_| len > 0) {
                Some(queue) => queue.in_turn(|| generate(raw, values.address() as _, values.layout.len())),
                None => sys::CURAND_STATUS_SUCCESS,
            })
        })?;
        let layout = values.layout.slice(..len)?.reshape(shape)?;
        Ok(Term::on(|| values.viewed(layout), stream))
    }
}

type Normals<T> = unsafe fn(curandGenerator_t, *mut T, usize, T, T) -> curandStatus_t;
