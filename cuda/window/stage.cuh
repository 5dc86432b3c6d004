// Computes a tile of the input expression, with its halo and its border, into shared memory.
#pragma once
#include "body.cuh"
#include "window/border.cuh"

namespace cuarray {

template <class B> struct TiledWindowParams { FIELDS(TiledWindowParams); };

namespace filters {

CUARRAY_INLINE i32 clamped(i64 x, i32 low, i32 high) { return x < low ? low : x > high ? high : i32(x); }

// S is a `Tiling`. Packs that lie within the input's rows move whole; the *rim* beside them, element by element.
template <class S, class B> struct Stage {
    using T = typename S::Element;
    static constexpr int V = B::LANES, PACKS_ACROSS = S::PITCH / V, PACKS = S::STAGED_ROWS * PACKS_ACROSS;
    // The packs that a thread has in flight, if they pass through its registers.
    static constexpr int BATCH = B::INPUTS <= 2 ? 4 : 2;

    const TiledWindowParams<B>& p;
    // Each operand's plane.
    char* const* planes;
    T* tile;
    // The input's indices at the tile's corner. `left` is a multiple of V.
    i64 top, left;
    // The part of the tile that some output needs, and in it the columns of whole packs.
    i32 rows, columns, whole_from, whole_to;

    CUARRAY_INLINE Stage(const TiledWindowParams<B>& p, char* const* planes, T* tile, i64 top, i64 left, i32 rows,
                         i32 columns)
        : p(p), planes(planes), tile(tile), top(top), left(left), rows(rows), columns((columns + V - 1) / V * V) {
        whole_from = clamped(-left, 0, this->columns);
        whole_to = clamped(p.columns.length - left, whole_from, this->columns) / V * V;
    }

    // The caller's barrier completes it.
    CUARRAY_INLINE void run() const {
        const bool has_all_rows = rows == S::STAGED_ROWS && top >= 0 && top + rows <= p.rows.length;
        if (has_all_rows && whole_from == 0 && whole_to == S::PITCH) {
            if constexpr (S::IS_COPY) copy_inside();
            else move_packs<true>();
        } else {
            move_packs<false>();
            move_rim();
        }
        if constexpr (S::IS_COPY) finish_copies();
    }

    // The usual case. A thread's packs are the same distance apart, but for those that start a further row.
    CUARRAY_INLINE void copy_inside() const {
        constexpr int ROWS_ON = S::BLOCK / PACKS_ACROSS, PACKS_ON = S::BLOCK % PACKS_ACROSS;
        const i64 pitch = p.rows.stride[1], step = ROWS_ON * pitch + PACKS_ON * 16;
        const i64 carrying_step = step + pitch - PACKS_ACROSS * 16;
        u32 pack = threadIdx.x % PACKS_ACROSS;
        const char* from = planes[1] + (top + threadIdx.x / PACKS_ACROSS) * pitch + left * i64(sizeof(T)) + pack * 16;
        char* const to = reinterpret_cast<char*>(tile) + threadIdx.x * 16;
#pragma unroll
        for (int done = 0; done < PACKS; done += S::BLOCK) {
            if (done + S::BLOCK <= PACKS || done + threadIdx.x < PACKS) start_copy(to + done * 16, from);
            const bool carries = S::STAGED_ROWS > 1 && PACKS_ON > 0 && pack + PACKS_ON >= PACKS_ACROSS;
            pack += carries ? PACKS_ON - PACKS_ACROSS : PACKS_ON;
            from += carries ? carrying_step : step;
        }
    }

    template <bool IS_INSIDE> CUARRAY_INLINE void move_packs() const {
        // How far the input's rows go on from the tile's corner, as far as a load cares.
        const i32 before = clamped(left, -S::PITCH, V), ahead = clamped(p.columns.length - left, 0, S::PITCH + 2 * V);
        const char* corner[B::COUNT];
        EACH_INPUT(corner[I] = planes[I] + left * p.columns.stride[I] + (IS_INSIDE ? top * p.rows.stride[I] : 0));
#pragma unroll 1
        for (u32 done = 0; done < PACKS; done += BATCH * S::BLOCK) {
            [[maybe_unused]] Packs<B> packs[BATCH];
            [[maybe_unused]] bool is_loaded[BATCH] = {};
            const auto place = [&](int k) { return done + k * S::BLOCK + threadIdx.x; };
            const auto target = [&](int k) { return reinterpret_cast<char*>(tile + place(k) * V); };
#pragma unroll
            for (int k = 0; k < BATCH; ++k) {
                const i32 row = place(k) / PACKS_ACROSS, column = place(k) % PACKS_ACROSS * V;
                if (IS_INSIDE ? place(k) >= PACKS : row >= rows || column < whole_from || column >= whole_to) continue;
                const i64 source = IS_INSIDE ? i64(u32(row)) : source_of(top + row, p.rows.length, p.extension);
                if (!IS_INSIDE && source == FILLED) {
                    store<V * sizeof(T)>(target(k), p.fill);
                } else if constexpr (S::IS_COPY) {
                    start_copy(target(k), corner[1] + source * p.rows.stride[1] + u32(column * sizeof(T)));
                } else {
                    EACH_INPUT({
                        constexpr bool IS_UNIT = may_be<decltype(mode_of<B, I>(p.settings)), DENSE, UNIT>;
                        const i64 stride = IS_UNIT ? W : p.columns.stride[I];
                        const char* at = corner[I] + source * p.rows.stride[I] + column * stride;
                        const Room room{before + column, ops::maximum(ahead - column, i32(V))};
                        packs[k].of[I] = load_run<W, V>(at, stride, mode, room);
                    });
                    is_loaded[k] = true;
                }
            }
            if constexpr (!S::IS_COPY) {
#pragma unroll
                for (int k = 0; k < BATCH; ++k) {
                    if (!is_loaded[k]) continue;
                    B::template apply<V>(p.settings, packs[k].of);
                    store<V * sizeof(T)>(target(k), packs[k].of[0]);
                }
            }
        }
    }

    CUARRAY_INLINE void move_rim() const {
        const u32 width = columns - (whole_to - whole_from);
#pragma unroll 1
        for (u32 place = threadIdx.x; place < rows * width; place += S::BLOCK) {
            const i32 row = place / width, own = place % width;
            const i32 column = own < whole_from ? own : own - whole_from + whole_to;
            // The border repeats whole pixels, each with its channels in order.
            const i64 index = left + column, pixel = (index < 0 ? index - (S::CHANNELS - 1) : index) / S::CHANNELS;
            const i64 source_row = source_of(top + row, p.rows.length, p.extension);
            const i64 source_pixel = source_of(pixel, p.columns.length / S::CHANNELS, p.extension);
            Packs<B> one;
            if (source_row == FILLED || source_pixel == FILLED) {
                one.of[0] = p.fill;
            } else {
                const i64 source = index + (source_pixel - pixel) * S::CHANNELS;
                EACH_INPUT(one.of[I] =
                               load<W>(planes[I] + source_row * p.rows.stride[I] + source * p.columns.stride[I]));
                B::template apply<1>(p.settings, one.of);
            }
            tile[row * S::PITCH + column] = get<T>(one.of[0], 0);
        }
    }
};

}  // namespace filters
}  // namespace cuarray
