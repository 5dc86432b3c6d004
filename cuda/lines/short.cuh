// A program over lines so short that each thread has LINES whole ones, of B::DEPTH elements.
//
// A joined operand's lines follow one another in memory. A block moves those in packs, through shared memory.
#pragma once
#include "lines/lines.cuh"

namespace cuarray {

// What a program sees of one line. It has the members of a `Team`.
template <class B> struct ShortLine {
    static constexpr int ELEMENTS = B::DEPTH;
    const LinesParams<B>& p;
    Pack (&packs)[ELEMENTS][B::COUNT];

    template <class T> CUARRAY_INLINE T element(int operand, int i) const { return get<T>(packs[i][operand], 0); }

    template <class T> CUARRAY_INLINE void set(int operand, int i, T x) {
        packs[i][operand] = Pack{};
        put(packs[i][operand], 0, x);
    }

    // Calls `move(element, address)` for each distinct element of operand I, whose line starts `at`.
    template <int I, class Move> CUARRAY_INLINE void each_element(char* at, Move move) {
        constexpr Mode MODE = Mode(B::MODES >> 3 * I & 7);
#pragma unroll
        for (int i = 0; i < (MODE == CONSTANT ? 1 : ELEMENTS); ++i) {
            move(packs[i][I], at);
            at += MODE == UNIT ? B::width(I) : p.line.stride[I];
        }
    }

    // Of the inputs that have their bits set, which are the same for every line.
    template <u32 INPUTS> CUARRAY_INLINE void read() {
        EACH_INPUT(if constexpr (INPUTS >> (I - B::OUTPUTS) & 1) {
            each_element<I>(p.walk.start[I], [](Pack& element, char* from) { element = load<W>(from); });
        });
    }

    template <class R, int NUMBER, class Value> CUARRAY_INLINE typename R::Out reduce(Value value) const {
        typename R::In x[ELEMENTS];
#pragma unroll
        for (int i = 0; i < ELEMENTS; ++i) x[i] = cast<typename R::In>(value(i));
        const ReduceOptions& options = p.options[NUMBER];
        return R::finish(R::template fold<ELEMENTS>(x, [](int i) { return i64(i); }, options), options);
    }
};

// A block's lines of LENGTH elements of W bytes, in shared memory.
template <int W, int LENGTH> struct JoinedLines {
    static constexpr int LINE = W * LENGTH;
    // The most bytes of a line that can move together.
    static constexpr int RUN = LINE % 16 == 0 ? 16 : LINE & -LINE, V = RUN / W;
    // A pack in eight is padding where lines would otherwise start in the same banks.
    static constexpr bool IS_PADDED = LINE % 32 == 0;
    char* memory;

    __device__ static constexpr u32 padded(u32 offset) { return offset + (IS_PADDED ? offset / 128 * 16 : 0); }

    // Calls `move(bytes, shared, global)` for each whole pack of `count` lines, and for each element after those.
    template <class Move> CUARRAY_INLINE void each_run(char* global, u32 count, Move move) const {
        const u32 end = count * LINE, packed = end / 16 * 16;
#pragma unroll 2
        for (u32 offset = threadIdx.x * 16; offset < packed; offset += SHORT_THREADS * 16) {
            move(Index<16>{}, memory + padded(offset), global + offset);
        }
        const u32 offset = packed + threadIdx.x * W;
        if (RUN < 16 && offset < end) move(Index<W>{}, memory + padded(offset), global + offset);
    }

    template <int COUNT> CUARRAY_INLINE void read(u32 line, Pack (&packs)[LENGTH][COUNT], int operand) const {
#pragma unroll
        for (int first = 0; first < LENGTH; first += V) {
            const Pack run = load<RUN>(memory + padded(line * LINE + first * W));
#pragma unroll
            for (int e = 0; e < V; ++e) packs[first + e][operand] = extract<W>(run, e);
        }
    }

    template <int COUNT> CUARRAY_INLINE void write(u32 line, const Pack (&packs)[LENGTH][COUNT], int operand) const {
#pragma unroll
        for (int first = 0; first < LENGTH; first += V) {
            Pack run{};
#pragma unroll
            for (int e = 0; e < V; ++e) insert<W>(run, e, packs[first + e][operand]);
            store<RUN>(memory + padded(line * LINE + first * W), run);
        }
    }
};

// The program reads the LATE inputs itself, after its last reduction.
template <class Program, int LINES, u32 LATE, class B> CUARRAY_INLINE void short_lines(const LinesParams<B>& p) {
    constexpr int LENGTH = B::DEPTH, IN_BLOCK = LINES * SHORT_THREADS;
    extern __shared__ __align__(16) char shared[];
    const u32 first = blockIdx.x * IN_BLOCK, count = lesser<u32>(p.walk.count - first, IN_BLOCK);
    const auto own = [](int k) { return threadIdx.x + k * SHORT_THREADS; };
    Pack packs[LINES][LENGTH][B::COUNT] = {};
    char *staged[B::COUNT], *unused = shared;
    bool joins_inputs = false, joins_outputs = false;
    EACH_OPERAND(0, B::COUNT, IF_MODE(JOINED) {
        staged[I] = unused;
        unused += JoinedLines<W, LENGTH>::padded(IN_BLOCK * LENGTH * W);
        (I < B::OUTPUTS ? joins_outputs : joins_inputs) = true;
    });
    const auto start = [&](int operand) { return p.walk.start[operand] + u64(first) * (LENGTH * B::width(operand)); };
    // Calls `visit(line, addresses)` for each of the thread's lines that there is.
    const auto each_line = [&](auto visit) {
#pragma unroll
        for (int k = 0; k < LINES; ++k) {
            char* at[B::COUNT];
            p.walk.locate(first + own(k), at);
            if (own(k) < count) visit(k, ShortLine<B>{p, packs[k]}, at);
        }
    };
    p.lookahead.fetch();
    wait_for_turn();

    EACH_INPUT(IF_MODE(JOINED) {
        JoinedLines<W, LENGTH>{staged[I]}.each_run(start(I), count, [](auto bytes, char* to, char* from) {
            if (decltype(bytes)::value == 16) start_copy(to, from);
            else store<W>(to, load<W>(from));
        });
    });
    each_line([&](int, ShortLine<B> line, char* const* at) {
        EACH_INPUT(if (mode != JOINED && !(LATE >> (I - B::OUTPUTS) & 1)) {
            line.template each_element<I>(at[I], [](Pack& element, char* from) { element = load<W>(from); });
        });
    });
    if (joins_inputs) finish_copies(), __syncthreads();

    each_line([&](int k, ShortLine<B> line, char* const*) {
        EACH_INPUT(IF_MODE(JOINED) { JoinedLines<W, LENGTH>{staged[I]}.read(own(k), line.packs, I); });
        Program::run(p.settings, line);
        EACH_OUTPUT(IF_MODE(JOINED) { JoinedLines<W, LENGTH>{staged[I]}.write(own(k), line.packs, I); });
    });

    each_line([&](int, ShortLine<B> line, char* const* at) {
        EACH_OUTPUT(if (mode != JOINED) {
            line.template each_element<I>(at[I], [](Pack& element, char* to) { store<W>(to, element); });
        });
    });
    if (joins_outputs) __syncthreads();
    EACH_OUTPUT(IF_MODE(JOINED) {
        JoinedLines<W, LENGTH>{staged[I]}.each_run(start(I), count, [](auto bytes, char* from, char* to) {
            store<decltype(bytes)::value>(to, load<decltype(bytes)::value>(from));
        });
    });
}

}  // namespace cuarray
