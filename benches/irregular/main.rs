//! Times the cases of `irregular.py`, written as the guide teaches. `common/harness.rs` has the arguments.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/harness.rs"]
mod harness;
#[path = "../common/judge.rs"]
mod judge;

mod contract;
mod group;
mod images;
#[cfg(feature = "linalg")]
mod linalg;
mod movement;
mod order;
mod select;
mod signals;
#[cfg(feature = "sparse")]
mod sparse;

fn main() -> cuarray::Result<()> {
    let bench = harness::Bench::new(judge::agrees)?;
    select::run(&bench)?;
    group::run(&bench)?;
    contract::run(&bench)?;
    #[cfg(feature = "linalg")]
    linalg::run(&bench)?;
    images::run(&bench)?;
    order::run(&bench)?;
    movement::run(&bench)?;
    signals::run(&bench)?;
    #[cfg(feature = "sparse")]
    sparse::run(&bench)?;
    Ok(())
}
