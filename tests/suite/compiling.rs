//! Compiling in the background, and the stand-ins that run meanwhile.

use std::path::Path;
use std::{env, fs};

use cuarray::kernel::Elementwise;
use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, with_stand_ins, without_fusion};
use cuarray::{DynExpr, Op, Result, sys};

use crate::assert_error;
use crate::drivers::{AGAIN, run_again};

crate::tests! {
    Gpu: large_stand_ins_give_the_fused_bits, steps_out_of_line_give_the_same_bits;
    alone Gpu: stand_ins_need_no_compiler, a_kernel_takes_over_from_its_stand_in, a_call_with_no_room_for_its_stand_in_waits,
        a_capture_has_fused_kernels, a_users_mistake_is_reported_by_its_call, a_short_program_fills_the_disk_cache;
}

/// Gives this process the usual settings, which the suite has changed, and a cache of its own.
fn in_the_background_with(cache: &Path) {
    // SAFETY: no other thread reads the environment yet.
    unsafe {
        env::remove_var("CUARRAY_FUSION");
        env::set_var("CUARRAY_CACHE_DIR", cache);
    }
}

fn normal<const N: usize>(stream: &Stream, shape: [usize; N]) -> Result<CuTensor<f32>> {
    let mut x = CuTensor::zeros(stream, &shape[..])?;
    Rng::new(1).fill_normal(&mut x, 0.0, 1.0).map(|()| x)
}

/// The memory that `work` takes and gives back.
fn temporary_bytes(stream: &Stream, work: impl FnOnce() -> Result<()>) -> Result<usize> {
    let pool = stream.device().pool();
    pool.trim().and_then(|()| work()).map(|()| pool.usage().cached)
}

/// On both sides of one slab, with slabs that end inside a row, and in place.
fn large_stand_ins_give_the_fused_bits(stream: &Stream) -> Result<()> {
    for shape in [[1, 1, 1 << 22], [1, 1, (1 << 22) + 1], [3, 1201, 1777], [2, 1, 4_200_001]] {
        let (x, row) = (normal(stream, shape)?, normal(stream, [shape[2]])?);
        let run = || {
            let (mut a, mut b) = (x.clone(), x.permute([2, 1, 0])?.to_contiguous()?.into_permute([2, 1, 0])?);
            (&mut b, &mut a).update(|b, a| ((a * &row).tanh() + b, b * 0.5 - a.square()))?;
            let sums = (&a * &b + &row).sum_axis(1)?;
            let (total, count) = ((&a - &b).exp().sum()?, a.less(&b).sum()?);
            let kept = (&a * 3.0).filter(b.greater(&row))?;
            let (counts, edges) = (&a * 0.5).histogram(Bins::spanning(100))?;
            Ok::<[DynTensor; 8], cuarray::Error>([
                a.into(),
                b.into(),
                sums.into(),
                total.into(),
                count.into(),
                kept.into(),
                counts.into(),
                edges.into(),
            ])
        };
        for (early, fused) in with_stand_ins(run)?.iter().zip(&run()?) {
            compare(early, fused, Tolerance::EXACT)?;
        }
    }
    Ok(())
}

/// Each chain has more costly steps than a kernel inlines.
fn steps_out_of_line_give_the_same_bits(stream: &Stream) -> Result<()> {
    let values = (normal(stream, [33, 67])?.abs() + 0.5).eval()?;
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64, DType::C32] {
        let x = DynExpr::from(&values).cast(dtype).eval()?;
        let round = |chain, _| {
            let wave = DynExpr::apply(Op::Exp, [DynExpr::apply(Op::Cos, [DynExpr::apply(Op::Recip, [chain])])]);
            DynExpr::apply(Op::Powf, [wave, (&x).into()])
        };
        let chain = || (0..20).fold(DynExpr::from(&x), round).eval();
        compare(&chain()?, &without_fusion(chain)?, Tolerance::EXACT)?;
    }
    Ok(())
}

fn stand_ins_need_no_compiler(stream: &Stream) -> Result<()> {
    let cache = tempfile::tempdir().unwrap();
    in_the_background_with(cache.path());
    let mut x = CuVector::<f32>::ones(stream, 1 << 26)?;
    let taken = temporary_bytes(stream, || with_stand_ins(|| x.update(|x| (x + 1.0) * (x + 2.0) - x)))?;
    assert!((1..2 * x.len()).contains(&taken), "{taken} bytes");
    with_stand_ins(|| {
        let few = x.slice(..100)?;
        assert_eq!((few * few + 1.0).sum()?.item()?, 2600.0);
        assert_eq!((few.roll(0, 1) + indices::<f32, _>([100], 0)).eval()?.get([99])?, 104.0);
        Ok::<_, cuarray::Error>(())
    })?;
    assert!(sys::nvrtc::LIBRARY.is_linked() || !sys::nvrtc::LIBRARY.is_loaded());
    Ok(())
}

/// Only the stand-in has temporaries.
fn a_kernel_takes_over_from_its_stand_in(stream: &Stream) -> Result<()> {
    let cache = tempfile::tempdir().unwrap();
    in_the_background_with(cache.path());
    let x = normal(stream, [1 << 16])?;
    let (mut first, mut y) = (x.clone(), x.clone());
    assert!(temporary_bytes(stream, || first.assign((&x * &x + 1.0).sqrt().sin()))? > 0);
    let is_fused = |y: &mut CuTensor<f32>| {
        temporary_bytes(stream, || y.assign((&x * &x + 1.0).sqrt().sin())).map(|bytes| bytes == 0)
    };
    let start = std::time::Instant::now();
    while !is_fused(&mut y)? {
        assert!(start.elapsed().as_secs() < 100, "the kernel never took over");
    }
    compare(&first, &y, Tolerance::EXACT)?;

    assert!(temporary_bytes(stream, || y.assign(&x * 2.0 - &x))? > 0);
    stream.device().finish_compiling()?;
    assert_eq!(temporary_bytes(stream, || y.assign(&x * 2.0 - &x))?, 0);

    let urgent = stream.device().new_stream_with_priority(1)?;
    assert_eq!(temporary_bytes(stream, || y.view_mut().on(&urgent).assign(&x / 3.0 - &x))?, 0);
    Ok(())
}

fn a_call_with_no_room_for_its_stand_in_waits(stream: &Stream) -> Result<()> {
    let cache = tempfile::tempdir().unwrap();
    in_the_background_with(cache.path());
    let (mut x, pool) = (CuVector::<f32>::ones(stream, 1 << 22)?, stream.device().pool());
    pool.set_cap(Some(pool.usage().in_use + (1 << 20)))?;
    x.update(|x| (x + 1.0) * (x + 2.0))?;
    assert_eq!(x.get([(1 << 22) - 1])?, 6.0);
    Ok(())
}

fn a_capture_has_fused_kernels(stream: &Stream) -> Result<()> {
    let cache = tempfile::tempdir().unwrap();
    in_the_background_with(cache.path());
    let mut x = CuVector::<f32>::ones(stream, 100)?;
    x.update(|x| x * 2.0 + 1.0)?;
    let (graph, ()) = stream.capture(|| {
        x.update(|x| x * 2.0 + 1.0)?;
        x.update(|x| x * x - 40.0)?;
        x.update(|x| x.sqrt() + x)
    })?;
    graph.replay()?;
    assert_eq!((graph.steps(), x.to_vec()?), (3, vec![12.0; 100]));
    Ok(())
}

fn a_users_mistake_is_reported_by_its_call(stream: &Stream) -> Result<()> {
    let cache = tempfile::tempdir().unwrap();
    in_the_background_with(cache.path());
    // SAFETY: the function never runs.
    let broken = unsafe { Elementwise::new("broken", "float broken(float x) { return nonsense; }", |x: f32| x) }?;
    let x = CuVector::<f32>::ones(stream, 4)?;
    assert_error!((broken.call(&x * 2.0) + 1.0).eval(), Compile, "nonsense");
    (&x * &x + 1.0).eval()?;
    stream.device().finish_compiling()?;
    assert_error!(stream.capture(|| (broken.call(&x) * 2.0).eval()), Compile, "nonsense");
    Ok(())
}

/// The second process exits, from a thread that is not its main one, as soon as it has asked for its kernels.
fn a_short_program_fills_the_disk_cache(stream: &Stream) -> Result<()> {
    const KERNELS: usize = 12;
    if env::var_os(AGAIN).is_some() {
        // SAFETY: no other thread reads the environment yet.
        unsafe { env::remove_var("CUARRAY_FUSION") };
        let x = DynTensor::from(CuVector::<f32>::ones(stream, 4)?);
        let run = move || {
            for steps in 0..KERNELS {
                (0..steps + 2).fold(DynExpr::from(&x), |chain, _| DynExpr::apply(Op::Neg, [chain])).eval().unwrap();
            }
            println!(" 1 passed");
            std::process::exit(0)
        };
        std::thread::spawn(run).join().unwrap();
    }
    let cache = tempfile::tempdir().unwrap();
    in_the_background_with(cache.path());
    run_again(|command| command);
    // One more entry remembers where NVRTC is.
    assert!(cfg!(windows) || fs::read_dir(cache.path()).unwrap().count() >= KERNELS);
    Ok(())
}
