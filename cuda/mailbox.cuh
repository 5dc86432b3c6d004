// How the blocks of a cluster send values to one another's shared memory. Cards before sm_90 have no clusters.
//
// The receiver waits at a barrier of its own that counts the bytes as they arrive. That needs no fence, and lets a
// block end as soon as it has its last values.
#pragma once
#include "pack.cuh"

namespace cuarray {

#if __CUDA_ARCH__ >= 900
#define IN_CLUSTERS_OF(BLOCKS) __attribute__((cluster_dims(BLOCKS, 1, 1)))
#define IN_CLUSTER(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define IN_CLUSTERS_OF(BLOCKS)
#define IN_CLUSTER(...) __trap()
#endif

// Stores at %0 in another block's shared memory, and counts the bytes at that block's barrier, %1.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
#define SEND(TYPE, BYTES, VALUE) "st.async.shared::cluster.mbarrier::complete_tx::bytes" TYPE " [%0], " VALUE ", [%1];"
#else
#define SEND(TYPE, BYTES, VALUE)                                         \
    "st.shared::cluster" TYPE " [%0], " VALUE "; fence.acq_rel.cluster;" \
    "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%1], " BYTES ";"
#endif

// Lies in shared memory, and serves one delivery.
struct Mailbox {
    u64 barrier;

    CUARRAY_INLINE static u32 address(const void* shared) { return __cvta_generic_to_shared(shared); }

    // Of the same variable in another block.
    CUARRAY_INLINE static u32 address(const void* shared, [[maybe_unused]] u32 block) {
        u32 theirs = address(shared);
        IN_CLUSTER("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(theirs) : "r"(block));
        return theirs;
    }

    // One thread calls this, before `announce_mailboxes`.
    CUARRAY_INLINE void open() {
        IN_CLUSTER("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(address(this)));
    }

    // One thread says how much the delivery has.
    CUARRAY_INLINE void expect([[maybe_unused]] u32 bytes) {
        IN_CLUSTER("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address(this)), "r"(bytes));
    }

    // Sets that block's `slot`. A value of 16 bytes must be aligned as much.
    template <class T> CUARRAY_INLINE void send(u32 block, T* slot, T value) {
        [[maybe_unused]] const u32 to = address(slot, block), theirs = address(this, block);
        u32 words[sizeof(T) / 4];
        memcpy(words, &value, sizeof(T));
        if constexpr (alignof(T) == 16 && sizeof(T) == 16) {
            IN_CLUSTER(SEND(".v4.b32", "16", "{%2, %3, %4, %5}")::"r"(to), "r"(theirs), "r"(words[0]), "r"(words[1]),
                       "r"(words[2]), "r"(words[3]));
        } else {
#pragma unroll
            for (u32 i = 0; i < sizeof(T) / 4; ++i) {
                IN_CLUSTER(SEND(".b32", "4", "%2")::"r"(to + 4 * i), "r"(theirs), "r"(words[i]));
            }
        }
    }

    CUARRAY_INLINE void wait() {
        for (u32 has_all = false; !has_all;) {
            IN_CLUSTER("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], 0;"
                       "selp.u32 %0, 1, 0, p; }"
                       : "=r"(has_all) : "r"(address(this)));
        }
    }
};

// Every thread calls these two once, in this order, before it sends anything.
CUARRAY_INLINE void announce_mailboxes() { IN_CLUSTER("barrier.cluster.arrive.relaxed;" ::); }
CUARRAY_INLINE void wait_for_mailboxes() { IN_CLUSTER("barrier.cluster.wait;" ::); }

#undef IN_CLUSTER
#undef SEND

}  // namespace cuarray
