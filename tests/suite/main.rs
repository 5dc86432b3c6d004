//! The integration tests. Most run on both back ends, as `cpu::…` and `gpu::…`; without a GPU the latter are skipped.

mod accuracy;
mod along;
mod api;
#[cfg(feature = "archives")]
mod archives;
mod awkward;
mod bricks;
mod brief_products;
mod by_rows;
mod choices;
mod compiling;
mod contractions;
#[cfg(feature = "nn")]
mod convolution;
mod distributions;
mod drivers;
mod epilogue;
mod errors;
mod everyday;
mod exchange;
mod extremes;
mod filters;
mod formulas;
mod fusion;
mod graphs;
mod groups;
mod hazards;
mod kernels;
mod large;
#[cfg(all(feature = "fft", feature = "linalg", feature = "nn"))]
mod libraries;
mod lines;
mod loops;
mod memory;
mod messages;
#[cfg(target_os = "linux")]
mod mock_driver;
mod numpy;
mod operation;
mod order;
mod pairs;
mod passes;
mod precision;
#[cfg(target_os = "linux")]
mod process;
mod products;
mod random;
mod ranges;
#[cfg(all(feature = "nccl", target_os = "linux"))]
mod ranks;
mod relays;
mod samples;
mod selecting;
mod service;
mod short_lines;
mod signals;
#[cfg(feature = "sparse")]
mod sparse;
mod spellings;
mod streams;
mod stress;
mod table;
#[cfg(feature = "nn")]
mod transformers;
mod views;
mod wrapping;

use std::process::Command;
use std::sync::RwLock;

use cuarray::{Device, Result, Stream, sys, testing};
use libtest_mimic::{Arguments, Failed, Trial};

/// Names the test that a child process was started for.
const CHILD: &str = "CUARRAY_TEST_CHILD";

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Both,
    Gpu,
    /// One of 40 GB or more.
    LargeGpu,
    /// With the kernels that only it runs.
    Hopper,
    Cpu,
    Nvrtc,
}

#[derive(Clone, Copy, PartialEq)]
enum Company {
    Any,
    /// In a process of its own, for tests that fault the device, or measure or limit the whole process.
    Alone,
    /// The same while no other test runs, for those that measure or fill the whole card.
    Exclusive,
}

struct Test {
    name: String,
    needs: Needs,
    company: Company,
    run: fn(&Stream) -> Result<()>,
}

/// Lists a module's tests: `Both: a, b; alone Gpu: c;`
macro_rules! tests {
    ($($($word:ident)+: $($name:ident),+;)*) => {
        pub fn tests() -> Vec<crate::Test> {
            let module = module_path!().trim_start_matches("suite::");
            let mut tests = Vec::new();
            $(
                let (company, needs) = crate::tests!(@kind $($word)+);
                $(tests.push(crate::Test { name: format!("{module}::{}", stringify!($name)), needs, company, run: $name });)+
            )*
            tests
        }
    };
    (@kind alone $needs:ident) => { (crate::Company::Alone, crate::Needs::$needs) };
    (@kind exclusive $needs:ident) => { (crate::Company::Exclusive, crate::Needs::$needs) };
    (@kind $needs:ident) => { (crate::Company::Any, crate::Needs::$needs) };
}
use tests;

/// Asserts that a result is an error of a kind, whose message has each of some texts.
macro_rules! assert_error {
    ($result:expr, $kind:ident $(, $text:expr)*) => {{
        let error = $result.err().unwrap_or_else(|| panic!("{} succeeded", stringify!($result)));
        assert_eq!(error.kind(), cuarray::ErrorKind::$kind, "{error}");
        $(assert!(error.to_string().contains($text), "{error}");)*
    }};
}
use assert_error;

fn trial(test: &Test, prefix: &str, device: Option<Device>) -> Trial {
    static CARD: RwLock<()> = RwLock::new(());
    let (is_alone, is_exclusive) = (test.company != Company::Any, test.company == Company::Exclusive);
    let name = format!("{prefix}::{}{}", if is_alone { "alone::" } else { "" }, test.name);
    let (run, needs_child, child_name) = (test.run, is_alone && std::env::var_os(CHILD).is_none(), name.clone());
    let body = move || {
        let _turn = if is_exclusive && device.is_some_and(|device| device.is_gpu()) {
            Ok(CARD.write())
        } else {
            Err(CARD.read())
        };
        if needs_child {
            let output =
                Command::new(std::env::current_exe()?).args(["--exact", &child_name]).env(CHILD, "1").output()?;
            let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            return if output.status.success() && report.contains(" 1 passed") { Ok(()) } else { Err(report.into()) };
        }
        run(&device.ok_or("there is no GPU, or no NVRTC")?.new_stream()?).map_err(Failed::from)
    };
    Trial::test(name, body).with_ignored_flag(device.is_none())
}

fn main() -> std::process::ExitCode {
    if std::env::var_os("CUARRAY_FUSION").is_none() {
        // Most tests make each call once, and are about its fused kernel.
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("CUARRAY_FUSION", "wait") };
    }
    let modules = [
        large::tests(),
        stress::tests(),
        memory::tests(),
        #[cfg(target_os = "linux")]
        process::tests(),
        #[cfg(target_os = "linux")]
        mock_driver::tests(),
        drivers::tests(),
        #[cfg(all(feature = "nccl", target_os = "linux"))]
        ranks::tests(),
        #[cfg(all(feature = "fft", feature = "linalg", feature = "nn"))]
        libraries::tests().into_iter().chain(libraries::factors::tests()).chain(libraries::ranges::tests()).collect(),
        #[cfg(all(feature = "fft", feature = "linalg", feature = "nn"))]
        libraries::dense::all_tests(),
        wrapping::tests(),
        table::tests(),
        fusion::tests(),
        compiling::tests(),
        along::tests(),
        pairs::tests(),
        formulas::tests(),
        awkward::tests(),
        bricks::tests(),
        brief_products::tests(),
        by_rows::tests(),
        contractions::tests(),
        #[cfg(feature = "nn")]
        convolution::tests(),
        passes::tests(),
        api::tests(),
        epilogue::tests(),
        errors::tests(),
        everyday::tests(),
        distributions::tests(),
        choices::tests(),
        #[cfg(feature = "archives")]
        archives::tests(),
        exchange::tests(),
        extremes::tests(),
        filters::tests(),
        graphs::tests(),
        groups::tests(),
        hazards::tests(),
        kernels::tests(),
        lines::tests(),
        loops::tests(),
        numpy::tests(),
        order::tests(),
        precision::tests(),
        products::tests(),
        random::tests(),
        ranges::tests(),
        relays::tests(),
        selecting::tests(),
        short_lines::tests(),
        signals::tests(),
        #[cfg(feature = "sparse")]
        sparse::tests(),
        spellings::tests(),
        streams::tests(),
        #[cfg(feature = "nn")]
        transformers::tests(),
        views::tests(),
        // Last, as these wait for all the others.
        service::tests(),
    ];
    let (cpu, gpu) = (Some(Device::cpu()), testing::gpu());
    let specs = gpu.and_then(testing::specs).unwrap_or_default();
    let large_gpu = gpu.filter(|_| specs.memory_bytes >= 40_000_000_000);
    let hopper = gpu.filter(|_| cfg!(has_hopper_kernels) && specs.architecture == 90);
    let nvrtc = cpu.filter(|_| gpu.is_some() || sys::nvrtc::LIBRARY.load().is_ok());
    let trials = modules.iter().flatten().flat_map(|test| match test.needs {
        Needs::Both => vec![trial(test, "gpu", gpu), trial(test, "cpu", cpu)],
        Needs::Gpu => vec![trial(test, "gpu", gpu)],
        Needs::LargeGpu => vec![trial(test, "gpu", large_gpu)],
        Needs::Hopper => vec![trial(test, "gpu", hopper)],
        Needs::Cpu => vec![trial(test, "cpu", cpu)],
        Needs::Nvrtc => vec![trial(test, "nvrtc", nvrtc)],
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain(messages::trials()).collect()).exit_code()
}
