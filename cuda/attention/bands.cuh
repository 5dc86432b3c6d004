// What the flash kernels share: a warp's *bands* of 16 queries, whose scores and sums it keeps in registers.
//
// Tensor cores cannot skip a hidden value, so its NaN reaches the sums, and those may also overflow. Any query whose
// result is in doubt is marked, for the tiled kernel to compute again.
#pragma once
#include "attention/head.cuh"
#include "matmul/tensor_cores.cuh"

namespace cuarray {

// What masks add to one query's scores. The padding puts neighbouring rows in different banks.
template <class T> using Addends = T[FLASH_KEYS + 8];

// A thread has two rows of each band, eight apart. Element [band][j][2 i + e] of its scores or sums is in the i-th of
// those, and in column 8 j + 2 (lane % 4) + e.
template <class T, int SIZE, int BANDS> struct Bands {
    static constexpr int ROWS = 16 * BANDS;
    static constexpr f32 LOG2_E = 1.4426950408889634f;
    // The largest weight is two to this power, so that small ones do not vanish in f16.
    static constexpr f32 HEADROOM = is_half<T> ? 12 : 1;
    // A larger origin is rounded so far that the weights may leave their range.
    static constexpr f32 MAX_ORIGIN = 0x1p20f;
    // A smaller result of f32 may have lost bits where parts, or their products, underflowed.
    static constexpr f32 MIN_RESULT = 0x1p-40f;
    using Scores = f32[BANDS][FLASH_KEYS / 8][4];

    const AttentionParams& p;
    const Head& head;
    // The warp's first row in the block's tiles, and its first query.
    i32 lane, first_row, top;
    Addends<T>* addends;
    // A weight is exp2(score - origin), with the score in bits. The totals are of this thread's columns.
    f32 origins[BANDS][2], totals[BANDS][2] = {}, sums[BANDS][SIZE / 8][4] = {};
    // What the latest move of the origins leaves of an earlier weight.
    f32 kept[BANDS][2];

    CUARRAY_INLINE Bands(const AttentionParams& p, const Head& head, Addends<T>* of_block, i32 top_of_block)
        : p(p), head(head), lane(threadIdx.x % WARP), first_row(threadIdx.x / WARP * ROWS),
          top(top_of_block + first_row), addends(of_block + first_row) {
#pragma unroll
        for (int k = 0; k < 2 * BANDS; ++k) origins[k / 2][k % 2] = -infinity<f32>();
    }

    // Among the warp's.
    CUARRAY_INLINE i32 row(int band, int i) const { return 16 * band + 8 * i + lane / 4; }

    // `change` gets a score, its row, and its column counted from this thread's first.
    template <class Change> CUARRAY_INLINE void change_each(Scores& scores, Change change) const {
#pragma unroll
        for (int k = 0; k < BANDS * FLASH_KEYS / 2; ++k) {
            const int band = k / (FLASH_KEYS / 2), j = k / 4 % (FLASH_KEYS / 8);
            f32& score = scores[band][j][k % 4];
            score = change(score, row(band, k / 2 % 2), 8 * j + k % 2);
        }
    }

    // Makes the scores of hidden keys minus infinity. Returns the factor that then turns the scores into bits.
    CUARRAY_INLINE f32 mask(Scores& scores, i32 first_key) const {
        const f32 factor = __uint_as_float(p.scale_in_bits);
        if (!head.has_masks()) {
            if (first_key + FLASH_KEYS <= head.end(top)) return factor;
            change_each(scores, [&](f32 score, i32 row, i32 key) {
                return key < head.end(top + row) - first_key - lane % 4 * 2 ? score : -infinity<f32>();
            });
            return factor;
        }
        // Through shared memory, a short loop reads the masks along their rows.
#pragma unroll 4
        for (int k = lane; k < ROWS * FLASH_KEYS; k += WARP) {
            const f32 addend = head.addend<T>(top + k / FLASH_KEYS, first_key + k % FLASH_KEYS);
            addends[k / FLASH_KEYS][k % FLASH_KEYS] = cast<T>(addend);
        }
        __syncwarp();
        change_each(scores, [&](f32 score, i32 row, i32 key) {
            const f32 addend = wide(addends[row][key + lane % 4 * 2]), bits = fma(score, factor, addend * LOG2_E);
            // A key that is seen must not pass for a hidden one.
            return hides(addend) ? addend : bits < lowest<f32>() ? lowest<f32>() : bits;
        });
        return 1;
    }

    // Replaces the scores with their weights, from new origins.
    CUARRAY_INLINE void weigh(Scores& scores, f32 factor) {
#pragma unroll
        for (int k = 0; k < 2 * BANDS; ++k) {
            const int band = k / 2, i = k % 2;
            f32 largest = -infinity<f32>(), total = 0;
#pragma unroll
            for (auto& four : scores[band]) largest = fmax(largest, fmax(four[2 * i], four[2 * i + 1]));
            const f32 before = origins[band][i];
            origins[band][i] = fmax(before, fma(merge_run<4>(largest, Larger{}), factor, -HEADROOM));
            const f32 origin = fmax(origins[band][i], lowest<f32>());
            kept[band][i] = rough_exp2(before - origin);
#pragma unroll
            for (auto& four : scores[band]) {
                four[2 * i] = rough_exp2(fma(four[2 * i], factor, -origin));
                four[2 * i + 1] = rough_exp2(fma(four[2 * i + 1], factor, -origin));
                total += four[2 * i] + four[2 * i + 1];
            }
            totals[band][i] = fma(totals[band][i], kept[band][i], total);
        }
    }

    // To the origins of the latest weights.
    CUARRAY_INLINE void move_sums() {
#pragma unroll
        for (int k = 0; k < BANDS * SIZE / 2; ++k) {
            sums[k / (SIZE / 2)][k / 4 % (SIZE / 8)][k % 4] *= kept[k / (SIZE / 2)][k / 2 % 2];
        }
    }

    // `redo` has the marks of the head's queries.
    CUARRAY_INLINE void write(u8* redo, bool is_trusted = true) const {
        // The weights are rounded and their total is not, so a mean may pass the largest value a little.
        constexpr f32 MAX_RESULT = is_same<T, f16> ? 65504.0f : 0x1.fep127f;
#pragma unroll
        for (int k = 0; k < 2 * BANDS; ++k) {
            const int band = k / 2, i = k % 2;
            const i32 query = top + row(band, i);
            const f32 total = merge_run<4>(totals[band][i], Plus{}), inverse = total == 0 ? 0 : rough_recip(total);
            const bool sees_none = head.has_masks() ? hides(origins[band][i]) : head.end(query) <= 0;
            bool is_sound = is_trusted && (total == 0 ? sees_none : total >= 1 && fabs(origins[band][i]) < MAX_ORIGIN);
            char* pairs = head.output(query) + lane % 4 * 2 * sizeof(T);
            const i32 columns = query < p.query_count ? p.value_size - lane % 4 * 2 : 0;
#pragma unroll
            for (int n = 0; n < SIZE / 8; ++n) {
                const f32 first = sums[band][n][2 * i] * inverse, second = sums[band][n][2 * i + 1] * inverse;
                is_sound &= (fabs(first) <= MAX_RESULT) & (fabs(second) <= MAX_RESULT);
                if constexpr (is_half<T>) {
                    const u32 pair = round_pair<T>(first, second);
                    if (8 * n < columns) reinterpret_cast<u32*>(pairs)[4 * n] = pair;
                } else if (8 * n < columns) {
                    is_sound &= total == 0 || fmin(fabs(first), fabs(second)) >= MIN_RESULT;
                    reinterpret_cast<c32*>(pairs)[4 * n] = {first, second};
                }
            }
            const u32 doubts = merge_run<4>(u32(!is_sound), Plus{});
            if (query < p.query_count && lane % 4 == 0) redo[query] = doubts > 0;
        }
    }
};

}  // namespace cuarray
