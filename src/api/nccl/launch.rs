//! The place in a job that a launcher has given this process.

use std::net::{SocketAddr, ToSocketAddrs};

use crate::Result;
use crate::base::error::{ensure, error};

/// The variables that hold the rank, the number of ranks and the rank on this machine: torchrun's, Open MPI's,
/// MPICH's and Slurm's. Slurm's come last, as the others may run inside it.
const LAUNCHERS: [[&str; 3]; 4] = [
    ["RANK", "WORLD_SIZE", "LOCAL_RANK"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
];
const DEFAULT_PORT: u16 = 29500;

/// A process's place in a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// From 0.
    pub rank: usize,
    /// The number of ranks.
    pub size: usize,
    /// The rank among those of this machine.
    pub local_rank: usize,
    /// Where rank 0 listens for the others.
    pub address: SocketAddr,
}

impl Launch {
    /// Reads what torchrun, mpirun or srun put in the environment; `None` if none of them started this process.
    ///
    /// The address is `MASTER_ADDR` and `MASTER_PORT` (29500 if unset; the next port where torchrun itself listens on that).
    /// Without `MASTER_ADDR` it is the loopback for a job on one machine, or else a Slurm step's first node.
    pub fn from_env() -> Result<Option<Launch>> {
        Launch::read(|name| std::env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Launch>> {
        let variable = |name: &str| variable(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let number = |name: &str| {
            let parse =
                |text: String| text.parse::<usize>().map_err(|_| error!(Argument, "{name} is {text:?}, not a count"));
            variable(name).map(parse).transpose()
        };
        let launcher = LAUNCHERS.into_iter().find(|names| variable(names[1]).is_some());
        let Some([rank_name, size_name, local_name]) = launcher else { return Ok(None) };
        let (Some(rank), Some(size)) = (number(rank_name)?, number(size_name)?) else {
            return Err(error!(Argument, "{size_name} is set, but {rank_name} is not"));
        };
        ensure!(rank < size, Argument, "{rank_name} is {rank}, but {size_name} is {size}");

        let local_sizes = ["LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];
        let is_local = size == 1
            || local_sizes.into_iter().any(|name| number(name) == Ok(Some(size)))
            || (size_name.starts_with("SLURM") && number("SLURM_STEP_NUM_NODES")? == Some(1));
        let host = variable("MASTER_ADDR").or_else(|| is_local.then(|| "127.0.0.1".to_owned()));
        let nodes = variable("SLURM_STEP_NODELIST").filter(|_| size_name.starts_with("SLURM"));
        let host = host.or_else(|| nodes.as_deref().map(first_node));
        let host = host.ok_or_else(|| error!(Argument, "set MASTER_ADDR to the address of rank 0's machine"))?;
        let is_taken = variable("TORCHELASTIC_USE_AGENT_STORE").is_some_and(|value| value == "True");
        let port = number("MASTER_PORT")?.unwrap_or(DEFAULT_PORT.into()).saturating_add(is_taken.into());
        ensure!((1..=u16::MAX.into()).contains(&port), Argument, "{port} is no port");
        let found = (host.trim_matches(['[', ']']), port as u16).to_socket_addrs();
        let found = found.ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        let address = found.ok_or_else(|| error!(Argument, "{host:?}, where rank 0 should be, has no address"))?;
        Ok(Some(Launch { rank, size, local_rank: number(local_name)?.unwrap_or(rank), address }))
    }
}

/// Of a list such as `node[07-09,12],other`.
fn first_node(list: &str) -> String {
    let (mut name, mut rest) = (String::new(), list);
    while let Some((before, ranges)) = rest.split_once('[').filter(|(before, _)| !before.contains(',')) {
        name.extend([before].into_iter().chain(ranges.split([',', '-', ']']).next()));
        rest = ranges.split_once(']').map_or("", |(_, after)| after);
    }
    name + rest.split(',').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(settings: &str) -> Result<Option<(usize, usize, usize, String)>> {
        let variable =
            |name: &str| settings.split(' ').find_map(|pair| pair.strip_prefix(&format!("{name}=")).map(String::from));
        Ok(Launch::read(variable)?
            .map(|launch| (launch.rank, launch.size, launch.local_rank, launch.address.to_string())))
    }

    #[test]
    fn each_launcher_is_understood() {
        let gives = |address: &str, settings: &str| {
            assert_eq!(read(settings), Ok(Some((2, 4, 1, address.to_owned()))), "{settings}");
        };
        let torchrun = |more| format!("RANK=2 WORLD_SIZE=4 LOCAL_RANK=1 MASTER_PORT=7 {more}");
        gives("127.0.0.2:7", &torchrun("MASTER_ADDR=127.0.0.2 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"));
        gives("[::1]:8", &torchrun("MASTER_ADDR=::1 TORCHELASTIC_USE_AGENT_STORE=True"));
        let open_mpi =
            ["RANK=2", "SIZE=4", "LOCAL_RANK=1", "LOCAL_SIZE=4"].map(|pair| format!("OMPI_COMM_WORLD_{pair}"));
        gives("127.0.0.1:29500", &open_mpi.join(" "));
        gives("127.0.0.3:29500", "PMI_RANK=2 PMI_SIZE=4 MPI_LOCALRANKID=1 MASTER_ADDR=127.0.0.3");
        let slurm = "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=1 SLURM_STEP_NODELIST=127.0.0.[5-6]";
        gives("127.0.0.5:29500", slurm);
        assert_eq!(read("RANK=3 SLURM_PROCID=0"), Ok(None));
        assert_eq!(["n[07-09,12],m", "a,b[1-2]", "r[1-2]n[3,5].x", "n"].map(first_node), ["n07", "a", "r1n3.x", "n"]);
    }

    #[test]
    fn mistakes_are_named() {
        for (settings, named) in [
            ("WORLD_SIZE=2", "RANK is not"),
            ("RANK=x WORLD_SIZE=2", "RANK is \"x\""),
            ("RANK=2 WORLD_SIZE=2", "RANK is 2"),
            ("RANK=0 WORLD_SIZE=2", "MASTER_ADDR"),
            ("RANK=0 WORLD_SIZE=1 MASTER_PORT=70000", "70000 is no port"),
        ] {
            assert!(read(settings).unwrap_err().to_string().contains(named), "{settings}");
        }
    }
}
