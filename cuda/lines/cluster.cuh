// Values combined across the blocks of a cluster. Each block sends its own to all.
#pragma once
#include "collective.cuh"
#include "lines/declared.cuh"
#include "mailbox.cuh"

namespace cuarray {

// That of one merge.
CUARRAY_INLINE Mailbox& mailbox_of(u32 number) {
    __shared__ Mailbox mailboxes[MAX_REDUCTIONS];
    return mailboxes[number];
}

// Every thread calls this once, before the merges.
CUARRAY_INLINE void join_cluster() {
    if (threadIdx.x < MAX_REDUCTIONS) mailbox_of(threadIdx.x).open();
    announce_mailboxes();
}

// Gives every thread the merged values of the blocks. A kernel numbers its merges from zero.
template <int BLOCKS, int NUMBER, class T, class Merge> CUARRAY_INLINE T merge_in_cluster(T value, Merge merge) {
    __shared__ T of_block[BLOCKS];
    Mailbox& mailbox = mailbox_of(NUMBER);
    if (NUMBER == 0) wait_for_mailboxes();
    if (threadIdx.x == 0) mailbox.expect(sizeof(of_block));
    if (threadIdx.x < BLOCKS) mailbox.send(threadIdx.x, &of_block[blockIdx.x % BLOCKS], value);
    mailbox.wait();
    return merge_pairwise<BLOCKS>(of_block, merge);
}

}  // namespace cuarray
