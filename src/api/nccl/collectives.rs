//! What ranks do together.

use cuarray_sys::nccl::*;

use super::Communicator;
use super::link::Message;
use super::wire::Wire;
use crate::base::error::ensure;
use crate::base::layout::Lattice;
use crate::primitives::{Runner, check_writable};
use crate::runtime::RawArray;
use crate::{Array, Rank, Reduction, Result, Storage, StorageMut, Stream};

/// An array that is sent or received, and the other rank.
type Side = (RawArray, usize);

impl Communicator {
    /// Replaces each rank's array with the `Sum`, `Prod`, `Min`, `Max` or `Mean` of all of theirs, or for `bool` with
    /// `Any` or `All`. Each step rounds or wraps to the element type.
    pub fn all_reduce<T, R, S: StorageMut>(&mut self, array: &mut Array<T, R, S>, reduction: Reduction) -> Result<()> {
        self.reduce_to("all_reduce", array.stream(), &array.raw(), reduction, None)
    }

    /// [`all_reduce`](Self::all_reduce), but only `root`'s array changes.
    pub fn reduce<T, R, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        reduction: Reduction,
        root: usize,
    ) -> Result<()> {
        self.reduce_to("reduce", array.stream(), &array.raw(), reduction, Some(root))
    }

    /// This rank's part of what [`all_reduce`](Self::all_reduce) would give, cut into equal parts along the first axis.
    pub fn reduce_scatter<T, R, S: Storage>(
        &mut self,
        array: &Array<T, R, S>,
        reduction: Reduction,
    ) -> Result<Array<T, R>> {
        let (what, stream, array, mut shape) = ("reduce_scatter", array.stream(), array.raw(), array.shape().to_vec());
        let (wire, size) = (Wire::new(what, reduction, array.dtype)?, self.size);
        let divides = shape.first().is_some_and(|len| len % size == 0);
        ensure!(divides, Shape, "{what}: shape {shape:?} is not {size} equal parts");
        self.agree(what, stream, &array, [wire.operation as usize, 0])?;
        shape[0] /= size;
        let (sent, result) = (wire.encode(stream, &array)?, RawArray::new(stream, &shape, array.dtype)?);
        let part = if wire.dtype == array.dtype { result.clone() } else { RawArray::new(stream, &shape, wire.dtype)? };
        let (data, count) = wire.elements(&part);
        // SAFETY: both arrays are dense, and the first has a part for each rank.
        unsafe {
            self.link.run(what, stream, &[sent.read(), part.write()], |raw, queue| {
                ncclReduceScatter(sent.address() as _, part.address() as _, count, data, wire.operation, raw, queue)
            })
        }?;
        wire.decode(stream, &part, &result).map(|()| Array::from_raw(result, stream))
    }

    /// Gives each rank's array the values of `root`'s.
    pub fn broadcast<T, R, S: StorageMut>(&mut self, array: &mut Array<T, R, S>, root: usize) -> Result<()> {
        let (what, stream, array) = ("broadcast", array.stream(), array.raw());
        self.check_rank(what, root).and(check_writable(what, &array, stream))?;
        self.agree(what, stream, &array, [0, root])?;
        let is_root = root == self.rank;
        let mut share = |dense: &RawArray| {
            let (address, access) = (dense.address(), if is_root { dense.read() } else { dense.write() });
            // SAFETY: the array is dense, and NCCL leaves the root's alone when it is the destination too.
            unsafe {
                self.link.run(what, stream, &[access], |raw, queue| {
                    ncclBroadcast(address as _, address as _, dense.bytes(), ncclUint8, root as i32, raw, queue)
                })
            }
        };
        if is_root && !array.layout.is_empty() {
            share(&stream.contiguous(&array)?)
        } else {
            stream.write_dense(&array, &mut { share })
        }
    }

    /// All ranks' arrays, stacked along a new first axis.
    pub fn all_gather<T, R: Rank, S: Storage>(&mut self, array: &Array<T, R, S>) -> Result<Array<T, R::Higher>> {
        let (what, stream, array) = ("all_gather", array.stream(), array.raw());
        self.agree(what, stream, &array, [0, 0])?;
        let (sent, all) =
            (stream.contiguous(&array)?, RawArray::new(stream, &[&[self.size], array.shape()].concat(), array.dtype)?);
        // SAFETY: both arrays are dense, and the second has a part for each rank.
        unsafe {
            self.link.run(what, stream, &[sent.read(), all.write()], |raw, queue| {
                ncclAllGather(sent.address() as _, all.address() as _, sent.bytes(), ncclUint8, raw, queue)
            })
        }?;
        Ok(Array::from_raw(all, stream))
    }

    /// Sends an array to another rank's [`receive`](Self::receive). Later operations wait until that has it.
    pub fn send<T, R, S: Storage>(&mut self, array: &Array<T, R, S>, to: usize) -> Result<()> {
        self.pass("send", array.stream(), Some((array.raw(), to)), None)
    }

    /// Receives an array of this shape and type from another rank's [`send`](Self::send).
    pub fn receive<T, R, S: StorageMut>(&mut self, array: &mut Array<T, R, S>, from: usize) -> Result<()> {
        self.pass("receive", array.stream(), None, Some((array.raw(), from)))
    }

    /// Sends and receives at once, as around a ring, where ranks that all sent first would wait for one another.
    /// The other ranks call this too. It runs on the stream of `received`.
    pub fn exchange<T, R, U, Q>(
        &mut self,
        sent: &Array<T, R, impl Storage>,
        to: usize,
        received: &mut Array<U, Q, impl StorageMut>,
        from: usize,
    ) -> Result<()> {
        self.pass("exchange", received.stream(), Some((sent.raw(), to)), Some((received.raw(), from)))
    }

    fn check_rank(&self, what: &str, rank: usize) -> Result<()> {
        ensure!(rank < self.size, Argument, "{what}: there is no rank {rank} of {}", self.size);
        Ok(())
    }

    fn reduce_to(
        &mut self,
        what: &str,
        stream: &Stream,
        array: &RawArray,
        reduction: Reduction,
        root: Option<usize>,
    ) -> Result<()> {
        self.check_rank(what, root.unwrap_or(0)).and(check_writable(what, array, stream))?;
        let wire = Wire::new(what, reduction, array.dtype)?;
        self.agree(what, stream, array, [wire.operation as usize, root.unwrap_or(0)])?;
        let (dense, is_written) = (wire.encode(stream, array)?, root.is_none_or(|root| root == self.rank));
        let ((data, count), address) = (wire.elements(&dense), dense.address() as *mut _);
        let access = if is_written { dense.modify() } else { dense.read() };
        // SAFETY: the array is dense, and only a root's is written.
        unsafe {
            self.link.run(what, stream, &[access], |raw, queue| match root {
                None => ncclAllReduce(address, address, count, data, wire.operation, raw, queue),
                Some(root) => ncclReduce(address, address, count, data, wire.operation, root as i32, raw, queue),
            })
        }?;
        if is_written { wire.decode(stream, &dense, array) } else { Ok(()) }
    }

    fn pass(&mut self, what: &str, stream: &Stream, sent: Option<Side>, received: Option<Side>) -> Result<()> {
        let peers = [&sent, &received].map(|side| side.as_ref().map(|side| side.1));
        let can_end = !peers.contains(&Some(self.rank)) || peers[0] == peers[1];
        ensure!(can_end, Argument, "{what}: rank {} would wait for itself", self.rank);
        let mut sides: Vec<_> = sent.iter().map(|(array, to)| ([self.rank, *to], array)).collect();
        sides.extend(received.iter().map(|(array, from)| ([*from, self.rank], array)));
        sides.iter().try_for_each(|(pair, array)| {
            self.check_rank(what, pair[0].max(pair[1])).and(self.check_array(what, stream, array))
        })?;
        received.iter().try_for_each(|(array, _)| check_writable(what, array, stream))?;
        self.agree_in_pairs(what, stream, &sides)?;

        let may_overlap =
            |array: &RawArray| received.iter().any(|(other, _)| other.footprint().may_overlap(&array.footprint()));
        let dense = |(array, to): Side| {
            if may_overlap(&array) { stream.copied(&array, array.dtype) } else { stream.contiguous(&array) }
                .map(|dense| (dense, to))
        };
        let sent = sent.map(dense).transpose()?;
        let mut run = |incoming: Option<Message>| {
            let outgoing = sent.iter().map(|(dense, to)| Message { dense, peer: *to, is_sent: true });
            let messages: Vec<_> = outgoing.chain(incoming).filter(|message| message.dense.bytes() > 0).collect();
            self.link.messages(what, stream, &messages)
        };
        match received.filter(|(array, _)| !array.layout.is_empty()) {
            Some((array, from)) => {
                stream.write_dense(&array, &mut |dense| run(Some(Message { dense, peer: from, is_sent: false })))
            }
            None => run(None),
        }
    }
}
