/* Putting weights and rows in the narrow forms that GEMM kernels multiply. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/typed.h"

INLINE void pack_steps(const sn_type type, const float *from, int64_t depth, int64_t width,
                       uint32_t *to)
{
    assert(depth > 0 && width % LANES == 0);
    const int operand_bits = 8 * (int)size_of(type), per_step = SN_STEP_BYTES / (int)size_of(type);
    for (int64_t k = 0; k < depth; k += per_step, to += width)
        for (int64_t col = 0; col < width; col += LANES) {
            bits step = splat_bits(0);
            UNROLL
            for (int i = 0; i < per_step; i++) {
                const floats x = k + i < depth ? load(from + (k + i) * width + col) : splat(0);
                const bits operand =
                    type == SN_BFLOAT16 ? to_bfloat16(x) : (bits)(x + INTEGER_ROUNDER);
                step |= (operand & ((1U << operand_bits) - 1)) << i * operand_bits;
            }
            memcpy(to + col, &step, sizeof step);
        }
}

void KERNEL(pack_bf16)(const float *from, int64_t depth, int64_t width, void *to)
{
    pack_steps(SN_BFLOAT16, from, depth, width, to);
}

void KERNEL(pack_int16)(const float *from, int64_t depth, int64_t width, void *to)
{
    pack_steps(SN_INT16, from, depth, width, to);
}

void KERNEL(pack_int8)(const float *from, int64_t depth, int64_t width, void *to)
{
    pack_steps(SN_INT8, from, depth, width, to);
}

/* The last piece of a run overlaps the one before, so that none is partial. */
INLINE void widen_run(const uint8_t *restrict from, int64_t count, uint16_t *restrict to,
                      const int64_t piece)
{
    for (int64_t next = 0; next < count; next += piece) {
        const int64_t at = sn_min(next, count - piece);
#ifdef __AVX2__ /* which AVX-512 has too */
        if (piece == 16) {
            _mm256_storeu_si256((void *)(to + at),
                                _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(from + at))));
            continue;
        }
        if (piece == 8) {
            _mm_storeu_si128((void *)(to + at),
                             _mm_cvtepu8_epi16(_mm_loadl_epi64((const void *)(from + at))));
            continue;
        }
#endif
        for (int64_t i = 0; i < piece; i++)
            to[at + i] = from[at + i];
    }
}

INLINE void widen_rows(const void *const *from, int64_t offset, int64_t rows, int64_t count,
                       uint16_t *to, int64_t to_stride, const int64_t piece)
{
    for (int64_t row = 0; row < rows; row++)
        widen_run((const uint8_t *)from[row] + offset, count, to + row * to_stride, piece);
}

INLINE void gather_run(const void *from, sn_type type, int64_t count, void *to, sn_type to_type)
{
    if (type == to_type) {
        memcpy(to, from, (size_t)(count * size_of(type)));
    } else if (to_type == SN_FLOAT32) {
        for (int64_t at = 0; at < count; at += LANES)
            store_typed(SN_FLOAT32, to, at, load_typed(SN_BFLOAT16, from, at, count - at),
                        count - at);
    } else {
        for (int64_t at = 0; at < count; at += LANES)
            store_typed(SN_BFLOAT16, to, at, load_typed(SN_FLOAT32, from, at, count - at),
                        count - at);
    }
}

void KERNEL(gather)(const void *const *from, int64_t offset, sn_type type, int64_t rows,
                    int64_t count, void *to, sn_type to_type, int64_t to_stride)
{
    assert(type == to_type || (type == SN_UINT8 && to_type == SN_INT16) ||
           (type == SN_FLOAT32 && to_type == SN_BFLOAT16) ||
           (type == SN_BFLOAT16 && to_type == SN_FLOAT32));
    const bool widens = type == SN_UINT8 && to_type == SN_INT16;
    if (!widens) {
        for (int64_t row = 0; row < rows; row++)
            gather_run((const char *)from[row] + offset, type, count,
                       (char *)to + row * to_stride * size_of(to_type), to_type);
    } else if (count >= 16) {
        widen_rows(from, offset, rows, count, to, to_stride, 16);
    } else if (count >= 8) {
        widen_rows(from, offset, rows, count, to, to_stride, 8);
    } else {
        widen_rows(from, offset, rows, count, to, to_stride, 1);
    }
}
