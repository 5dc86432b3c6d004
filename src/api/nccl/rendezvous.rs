//! Handing rank 0's unique id to the other ranks, over TCP.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use super::Launch;
use crate::Result;
use crate::base::error::{ensure, error};

const GREETING: u64 = u64::from_le_bytes(*b"cuarray1");
const PAUSE: Duration = Duration::from_millis(10);

/// Waits until every other rank has called, and then gives each the id.
pub fn serve(Launch { size, address, .. }: Launch, id: &[u8], deadline: Instant) -> Result<()> {
    let failed = |cause: io::Error| error!(Communication, "rank 0 cannot meet the others at {address}: {cause}");
    let listener = TcpListener::bind(address).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let (mut callers, mut arrived) = (Vec::<TcpStream>::new(), BTreeMap::new());
    while arrived.len() + 1 < size {
        let missing = || (1..size).filter(|rank| !arrived.contains_key(rank)).take(16).collect::<Vec<_>>();
        let has_time = Instant::now() < deadline;
        ensure!(has_time, Communication, "ranks {:?} of {size} did not reach {address} in time", missing());
        std::thread::sleep(PAUSE);
        callers.extend(listener.incoming().map_while(Result::ok).filter(|caller| caller.set_nonblocking(true).is_ok()));
        // Anything else that calls, or says nothing, holds nobody up.
        for caller in std::mem::take(&mut callers) {
            let mut words = [0u64; 3];
            match (caller.peek(bytemuck::bytes_of_mut(&mut words)), words.map(u64::from_le)) {
                (Ok(24), [GREETING, rank, theirs]) => {
                    let (rank, agrees) = (rank as usize, theirs as usize == size);
                    ensure!(agrees, Communication, "rank {rank} counts {theirs} ranks, but rank 0 counts {size}");
                    let is_new = (1..size).contains(&rank) && arrived.insert(rank, caller).is_none();
                    ensure!(is_new, Communication, "two processes have rank {rank}");
                }
                (Ok(0 | 24), _) => {}
                (Err(cause), _) if cause.kind() != io::ErrorKind::WouldBlock => {}
                _ => callers.push(caller),
            }
        }
    }
    let answer = |caller: &mut TcpStream| caller.read_exact(&mut [0; 24]).and_then(|()| caller.write_all(id));
    arrived.values_mut().try_for_each(answer).map_err(failed)
}

/// Calls rank 0 until it answers.
pub fn fetch(Launch { rank, size, address, .. }: Launch, id: &mut [u8], deadline: Instant) -> Result<()> {
    let left = || deadline.saturating_duration_since(Instant::now()).max(PAUSE);
    let mut ask = || {
        let mut root = loop {
            match TcpStream::connect_timeout(&address, left()) {
                Err(_) if Instant::now() < deadline => std::thread::sleep(PAUSE),
                outcome => break outcome?,
            }
        };
        root.set_read_timeout(Some(left()))?;
        root.write_all(bytemuck::bytes_of(&[GREETING, rank as u64, size as u64].map(u64::to_le)))?;
        root.read_exact(id)
    };
    let root = format!("rank 0 at {address}, which may be waiting for another");
    ask().map_err(|cause| error!(Communication, "rank {rank} got no answer from {root}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What rank 0 and each of some others come to, in a job of three.
    fn meet(others: &[(usize, usize)], patience: Duration) -> (Result<()>, Vec<Result<[u8; 2]>>) {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (launch, deadline) =
            (|rank, size| Launch { rank, size, local_rank: 0, address }, Instant::now() + patience);
        std::thread::scope(|scope| {
            let fetch = |&(rank, size): &(usize, usize)| {
                let (launch, mut id) = (launch(rank, size), [0; 2]);
                scope.spawn(move || {
                    std::thread::sleep(5 * PAUSE);
                    let _silent = TcpStream::connect(address);
                    drop(TcpStream::connect(address).and_then(|mut stranger| stranger.write_all(&[b'x'; 40])));
                    fetch(launch, &mut id, deadline).map(|()| id)
                })
            };
            let others: Vec<_> = others.iter().map(fetch).collect();
            (serve(launch(0, 3), b"id", deadline), others.into_iter().map(|other| other.join().unwrap()).collect())
        })
    }

    #[test]
    fn every_rank_gets_the_id() {
        assert_eq!(meet(&[(2, 3), (1, 3)], Duration::from_secs(20)), (Ok(()), vec![Ok(*b"id"); 2]));
    }

    #[test]
    fn a_missing_repeated_or_confused_rank_is_an_error_for_all() {
        for (others, named) in
            [(&[(1, 3)][..], "ranks [2] of 3"), (&[(1, 3), (1, 3)], "have rank 1"), (&[(1, 4)], "counts 4")]
        {
            let (root, others) = meet(others, Duration::from_secs(1));
            assert!(root.as_ref().unwrap_err().to_string().contains(named), "{root:?}");
            assert!(others.iter().all(Result::is_err));
        }
    }
}
