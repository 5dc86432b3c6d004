//! Calls each program on its inputs.

use cuarray::{Error, ErrorKind, R2};

use crate::{algebra::*, irregular::*, networks::*, others::*, stencils::*, *};

pub fn run(s: &Stream, problem: &Problem, inputs: Vec<DynTensor>) -> Result<Vec<DynTensor>> {
    let (name, n, mut inputs) = (problem.name, &problem.numbers, inputs.into_iter());
    let mut next = || inputs.next().ok_or_else(|| Error::new(ErrorKind::Argument, format!("{name} lacks an input")));
    // Binds the inputs in order, runs the call, and gives the results.
    macro_rules! case {
        ($($input:ident)* => $call:expr => $result:pat => $($output:ident)+) => {{
            $(#[allow(unused_mut)] let mut $input = next()?.into_typed()?;)*
            let $result = $call?;
            vec![$($output.into_untyped()),+]
        }};
    }
    let (alpha, beta) = (1.5, 1.2);
    let flow = |u: &Matrix| {
        let (dx, n) = (2.0 / (u.shape()[0] - 1) as f64, (u.shape()[0] - 1) as f64);
        Flow { dt: 0.1 / (n * n), dx, dy: dx, rho: 1.0, nu: 0.1 }
    };
    let points =
        |count: usize| (0..count).map(|i| C::from_polar(0.7 + 0.17 * i as f64, 0.3 + i as f64)).collect::<Vec<_>>();
    Ok(match name.split_once('@').map_or(name, |(program, _)| program) {
        "jacobi_1d" => case!(a b => jacobi_1d(n[0], &mut a, &mut b) => () => a b),
        "jacobi_2d" => case!(a b => jacobi_2d(n[0], &mut a, &mut b) => () => a b),
        "heat_3d" => case!(a b => heat_3d(n[0], &mut a, &mut b) => () => a b),
        "fdtd_2d" => case!(ex ey hz f => fdtd_2d(n[0], &mut ex, &mut ey, &mut hz, &f) => () => ex ey hz),
        "hdiff" => case!(a out c => hdiff(&a, &mut out, &c) => () => out),
        "vadv" => case!(a b c d e => vadv(&mut a, &b, &c, &d, &e, 0.15) => () => a),
        "cavity_flow" => case!(u v p => cavity_flow(n[0], n[1], &flow(&u), &mut u, &mut v, &mut p) => () => u v p),
        "channel_flow" => case!(u v p => channel_flow(n[0], &flow(&u), 1.0, &mut u, &mut v, &mut p) => () => u v p),
        "adi" => case!(u => adi(n[0], &mut u) => () => u),
        "deriche" => case!(a => deriche(0.25, &a) => out => out),
        "seidel_2d" => case!(a => seidel_2d(n[0], &mut a) => () => a),
        "atax" => case!(a x => atax(&a, &x) => y => y),
        "bicg" => case!(a p r => bicg(&a, &p, &r) => (x, y) => x y),
        "mvt" => case!(x1 x2 y1 y2 a => mvt(&mut x1, &mut x2, &y1, &y2, &a) => () => x1 x2),
        "gemm" => case!(c a b => gemm(alpha, beta, &mut c, &a, &b) => () => c),
        "k2mm" => case!(a b c d => k2mm(alpha, beta, &a, &b, &c, &mut d) => () => d),
        "k3mm" => case!(a b c d => k3mm(&a, &b, &c, &d) => out => out),
        "gemver" => {
            case!(a u1 v1 u2 v2 w x y z => gemver(alpha, beta, &mut a, [&u1, &v1, &u2, &v2, &y, &z], &mut w, &mut x) => () => a x w)
        }
        "gesummv" => case!(a b x => gesummv(alpha, beta, &a, &b, &x) => y => y),
        "doitgen" => case!(a c => doitgen(&mut a, &c) => () => a),
        "covariance" => case!(a => covariance(&mut a) => out => out),
        "covariance2" => case!(a => covariance2(&a) => out => out),
        "correlation" => case!(a => correlation(&mut a) => out => out),
        "cholesky" => case!(a => cholesky(&mut a) => () => a),
        "cholesky2" => case!(a => cholesky2(&mut a) => () => a),
        "lu" => case!(a => lu(&mut a) => () => a),
        "ludcmp" => case!(a b => ludcmp(&mut a, &b) => (x, y) => x y),
        "trisolv" => case!(l x b => trisolv(&l, &mut x, &b) => () => x),
        "durbin" => case!(r => durbin(&r) => y => y),
        "gramschmidt" => case!(a => gramschmidt(&mut a) => (q, r) => q r),
        "symm" => case!(c a b => symm(alpha, beta, &mut c, &a, &b) => () => c),
        "syrk" => case!(c a => syrk(alpha, beta, &mut c, &a) => () => c),
        "syr2k" => case!(c a b => syr2k(alpha, beta, &mut c, &a, &b) => () => c),
        "trmm" => case!(a b => trmm(alpha, &a, &mut b) => () => b),
        "floyd_warshall" => case!(a => floyd_warshall(&mut a) => () => a),
        "nussinov" => case!(a => nussinov(&a) => out => out),
        "contour_integral" => case!(h y => contour_integral(&h, &points(n[0]), &y) => (p0, p1) => p0 p1),
        "scattering_self_energies" => {
            let neighbours = next()?.into_typed::<i64, R2>()?.to_vec()?;
            case!(dh g d sigma => scattering_self_energies(&neighbours, &dh, &g, &d, &mut sigma) => () => sigma)
        }
        "arc_distance" => case!(a b c d => arc_distance(&a, &b, &c, &d) => out => out),
        "compute" => case!(a b => compute(&a, &b, 4, 3, 9) => out => out),
        "go_fast" => case!(a => go_fast(&a) => out => out),
        "azimint_naive" => case!(d r => azimint_naive(&d, &r, n[0]) => out => out),
        "azimint_hist" => case!(d r => azimint_hist(&d, &r, n[0]) => out => out),
        "spmv" => case!(r c v x => spmv(&r, &c, &v, &x) => y => y),
        "mandelbrot1" => case!(=> mandelbrot1(s, n[0], n[1], n[2] as i64) => (_z, count) => count),
        "mandelbrot2" => case!(=> mandelbrot2(s, n[0], n[1], n[2] as i64) => (_z, count) => count),
        "nbody" => case!(m p v => nbody(&m, &mut p, &mut v, n[0], 0.001) => (ke, pe) => ke pe),
        "stockham_fft" => case!(x => stockham_fft(n[0], n[1] as u32, &x) => y => y),
        "crc16" => case!(a => crc16(&a) => out => out),
        "softmax" => case!(a => softmax(&a) => out => out),
        "mlp" => case!(x a b c d e f => mlp(&x, [&a, &b, &c, &d, &e, &f]) => out => out),
        "conv2d" => case!(x w b => conv2d(&x, &w, &b) => out => out),
        "lenet" => case!(x a b c d e f g h i j => lenet(&x, [&a, &b, &c, &d, &e, &f, &g, &h, &i, &j]) => out => out),
        "resnet" => case!(x a b c => resnet(&x, &a, &b, &c) => out => out),
        "kmeans" => case!(x => kmeans(&x, n[0], n[1]) => out => out),
        "knn" => case!(q p => knn(&q, &p, n[0]) => out => out),
        "fft_convolve" => case!(a f => fft_convolve(&a, &f) => out => out),
        "group_mean" => case!(v g => group_mean(&v, &g, n[0]) => out => out),
        "hdiff+fused" => case!(a out c => tuned::hdiff(&a, &mut out, &c) => () => out),
        "gemver+broadcast" => {
            case!(a u1 v1 u2 v2 w x y z => tuned::gemver(alpha, beta, &mut a, [&u1, &v1, &u2, &v2, &y, &z], &mut w, &mut x) => () => a x w)
        }
        "gesummv+scaled" => case!(a b x => tuned::gesummv(alpha, beta, &a, &b, &x) => y => y),
        "floyd_warshall+copies" => case!(a => tuned::floyd_warshall(&mut a) => () => a),
        "vadv+turned" => case!(a b c d e => tuned::vadv(&mut a, [&b, &c, &d, &e], 0.15) => () => a),
        "knn+argmin" => case!(q p => tuned::knn(&q, &p, n[0]) => out => out),
        "azimint_hist+narrow" => case!(d r => tuned::azimint_hist(&d, &r, n[0]) => out => out),
        "group_mean+narrow" => case!(v g => tuned::group_mean(&v, &g, n[0]) => out => out),
        "jacobi_1d+repeat" => case!(a b => repeated::jacobi_1d(s, n[0], &mut a, &mut b) => () => a b),
        "cavity_flow+repeat" => {
            case!(u v p => repeated::cavity_flow(s, n[0], n[1], &flow(&u), [&mut u, &mut v, &mut p]) => () => u v p)
        }
        "floyd_warshall+repeat" => case!(a => repeated::floyd_warshall(s, &mut a) => () => a),
        "azimint_naive+repeat" => case!(d r => repeated::azimint_naive(s, &d, &r, n[0]) => out => out),
        "nbody+repeat" => case!(m p v => repeated::nbody(&m, &mut p, &mut v, n[0], 0.001) => (ke, pe) => ke pe),
        "mandelbrot2+repeat" => case!(=> repeated::mandelbrot2(s, n[0], n[1], n[2]) => (_z, count) => count),
        _ => return Err(Error::new(ErrorKind::Argument, format!("there is no program {name}"))),
    })
}
