// Copies the rows of `a`, or the columns of `b`, that a block needs to shared memory, a step of the depth at a time.
//
// A strip is made of *runs*, which are contiguous in memory: its lines if they follow the depth, and else their terms
// of one depth. Runs lie as far from a pack's start in shared memory as in global memory. So the aligned packs that
// cover a run can be copied as they are, whatever the operand's alignment.
#pragma once
#include "matmul/sum.cuh"
#include "matmul/tensor_cores.cuh"

namespace cuarray {

struct alignas(8) StripParams { FIELDS(StripParams); };

// A thread copies the same pack of every `runs_at_once`-th run. Those runs are all aligned alike.
template <class T> struct Strip {
    static constexpr i32 W = sizeof(T);
    // The run of a thread that copies nothing.
    static constexpr i32 NO_RUN = 1 << 30;
    const StripParams& p;
    i32 lines;
    // Where a stage has the first element.
    u32 start;
    // The thread's first run, and its pack: in bytes from that run's start, in a stage, and in the next step.
    i32 own_run, into_run;
    u32 own_place;
    const char* next;

    CUARRAY_INLINE Strip(const StripParams& p, const char* first, i32 lines)
        : p(p), lines(lines), start(p.place + reinterpret_cast<u64>(first) % 16) {
        u32 run = threadIdx.x;
        const u32 pack = p.packs.take_remainder(run), run_start = start + run * p.pitch;
        own_run = run < p.runs_at_once ? run : NO_RUN, into_run = pack * 16 - run_start % 16;
        own_place = run_start + into_run, next = first + run * p.run_stride + into_run;
    }

    // Where a stage has an element. Lines past the last repeat it.
    CUARRAY_INLINE u32 place(i32 line, i32 term) const {
        return start + lesser(line, lines - 1) * p.between_lines + term * p.between_terms;
    }

    // Of a step with so many terms.
    CUARRAY_INLINE i32 runs(i32 terms) const { return p.follows_depth ? lines : terms; }
    CUARRAY_INLINE i32 own_bytes(i32 terms) const {
        return min(max((p.follows_depth ? terms : lines) * W - into_run, 0), 16);
    }

    // May be called before the kernel's turn.
    CUARRAY_INLINE void prefetch_step(i32 terms) const {
        if (own_run < runs(terms) && own_bytes(terms) > 0) prefetch(next);
    }

    // Terms from `terms` to the step's end become zero. Nothing is read past a run's end, nor before its first pack.
    CUARRAY_INLINE void start_step(char* stage, i32 step, i32 terms) {
        const i32 bytes = own_bytes(terms);
        const char* from = next;
        char* to = stage + own_place;
        i32 run = own_run;
#pragma unroll 1
        for (; run < runs(terms); run += p.runs_at_once, from += p.global_advance, to += p.shared_advance) {
            p.has_close_runs ? start_cached_copy_of(bytes, to, from) : start_copy_of(bytes, to, from);
        }
#pragma unroll 1
        for (; run < runs(step); run += p.runs_at_once, to += p.shared_advance) store<16>(to, Pack{});
        next += p.step_stride;
    }
};

}  // namespace cuarray
