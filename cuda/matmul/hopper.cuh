// Hopper's asynchronous instructions: bulk copies, their barriers, and the products of a warpgroup. Needs sm_90a.
#pragma once
#include "pack.cuh"

namespace cuarray::hopper {

constexpr int WARPGROUP = 128;

CUARRAY_INLINE u32 shared_address(const void* at) { return __cvta_generic_to_shared(at); }

// A barrier in shared memory, whose phase ends when its arrivals and the bytes that it expects are all there.
struct Barrier {
    u64 state;

    CUARRAY_INLINE void init(u32 arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;\n\tfence.proxy.async.shared::cta;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
    }

    CUARRAY_INLINE void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory"); }

    CUARRAY_INLINE void arrive_expecting(u32 bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes) : "memory");
    }

    // Once this thread's `cp.async` copies so far have landed.
    CUARRAY_INLINE void arrive_after_copies() {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(this)) : "memory");
    }

    // Returns once the latest phase of this parity has ended.
    CUARRAY_INLINE void wait(u32 parity) {
        asm volatile("{\n\t.reg .pred done;\nagain:\n\tmbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n\t@!done bra again;\n}" ::"r"(shared_address(this)), "r"(parity) : "memory");
    }

    template <class T> CUARRAY_INLINE void copy(T* shared, const T* global) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(shared)), "l"(global), "n"(sizeof(T)), "r"(shared_address(this)) : "memory");
    }
};

// Whether any thread of the warpgroup passes true. `barrier` is a number that no other warpgroup uses.
CUARRAY_INLINE bool any_in_warpgroup(u32 barrier, bool vote) {
    u32 any;
    asm volatile("{\n\t.reg .pred p;\n\tsetp.ne.u32 p, %2, 0;\n\tbar.red.or.pred p, %1, 128, p;\n\tselp.u32 %0, 1, 0, p;\n}" : "=r"(any) : "r"(barrier), "r"(u32(vote)));
    return any;
}

// A warp's share of four 8 by 8 matrices, each of whose rows one lane points to.
CUARRAY_INLINE Pack load_matrices(const void* row) {
    Pack p;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(p.word[0]), "=r"(p.word[1]), "=r"(p.word[2]), "=r"(p.word[3]) : "r"(shared_address(row)) : "memory");
    return p;
}

// Describes 8 by 8 matrices in shared memory, by the bytes between neighbours along the depth and across it.
CUARRAY_INLINE u64 describe_matrices(const void* first, u64 along, u64 across) { return shared_address(first) / 16 | along / 16 << 16 | across / 16 << 32; }

// A thread's share of a warpgroup's 64 by 128 sums. Element 4 j + 2 i + e is in the warp's row
// lane / 4 + 8 i, and in column 8 j + 2 (lane % 4) + e.
struct Sums {
    f32 of[64];

#define EIGHT(i) "+f"(of[i]), "+f"(of[i + 1]), "+f"(of[i + 2]), "+f"(of[i + 3]), "+f"(of[i + 4]), "+f"(of[i + 5]), "+f"(of[i + 6]), "+f"(of[i + 7])
#define ALL EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56)

    CUARRAY_INLINE void begin() { asm volatile("wgmma.fence.sync.aligned;" : ALL::"memory"); }

    // Starts a bf16 product of depth 16, which replaces the sums or is added to them.
    CUARRAY_INLINE void multiply(const Pack& a, u64 b, bool adds) {
        asm volatile(
            "{\n\t.reg .pred adds;\n\tsetp.ne.u32 adds, %69, 0;\n\twgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
            "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, "
            "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, "
            "%43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
            "}, {%64, %65, %66, %67}, %68, adds, 1, 1, 0;\n}"
            : ALL
            : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "l"(b), "r"(u32(adds)));
    }

    CUARRAY_INLINE void finish() { asm volatile("wgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0;" : ALL::"memory"); }

#undef ALL
#undef EIGHT
};

}  // namespace cuarray::hopper
