/* Bytes through a table of 256. This file is built once more for AVX-512 VBMI. */
#include "core/engine/kernels/entries.h"

#if defined(__AVX512VBMI__)
/* The table is four registers, and one instruction looks into two of them. */
typedef __m512i table_part;

INLINE void prepare_table(const uint8_t *table, table_part *parts)
{
    memcpy(parts, table, 256);
}

INLINE void look_up(const table_part *parts, const uint8_t *from, uint8_t *to, int64_t count)
{
    const __mmask64 mask = count < 64 ? (1ULL << count) - 1 : ~0ULL;
    const __m512i x = _mm512_maskz_loadu_epi8(mask, from);
    const __m512i low = _mm512_permutex2var_epi8(parts[0], x, parts[1]);
    const __m512i high = _mm512_permutex2var_epi8(parts[2], x, parts[3]);
    _mm512_mask_storeu_epi8(to, mask, _mm512_mask_blend_epi8(_mm512_movepi8_mask(x), low, high));
}
enum { PARTS = 4, WIDTH = 64, TAKES_ANY_COUNT = true };

#elif defined(__AVX2__)
/* A shuffle looks into 16 entries, and gives 0 for a negative index. So each half of the table is
 * stored as the differences of its rows, and a byte collects those up to its own. */
typedef __m256i table_part;

INLINE void prepare_table(const uint8_t *table, table_part *parts)
{
    __m256i before = _mm256_setzero_si256();
    for (int64_t i = 0; i < 16; i++) {
        const __m256i row =
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 16 * i)));
        parts[i] = i % 8 == 0 ? row : _mm256_xor_si256(row, before);
        before = row;
    }
}

INLINE __m256i translate(const table_part *parts, __m256i x)
{
    __m256i low = x, high = _mm256_xor_si256(x, _mm256_set1_epi8(INT8_MIN));
    __m256i result = _mm256_setzero_si256();
    UNROLL
    for (int i = 0; i < 8; i++) {
        result = _mm256_xor_si256(result, _mm256_shuffle_epi8(parts[i], low));
        result = _mm256_xor_si256(result, _mm256_shuffle_epi8(parts[8 + i], high));
        low = _mm256_subs_epi8(low, _mm256_set1_epi8(16));
        high = _mm256_subs_epi8(high, _mm256_set1_epi8(16));
    }
    return result;
}

INLINE void look_up(const table_part *parts, const uint8_t *from, uint8_t *to, int64_t count)
{
    (void)count;
    _mm256_storeu_si256((void *)to, translate(parts, _mm256_loadu_si256((const void *)from)));
}
enum { PARTS = 16, WIDTH = 32, TAKES_ANY_COUNT = false };

/* A GEMM's panel is half a vector wide, so the last half vectors of two rows go together. */
#define HAS_HALF_LOOKUPS
INLINE void look_up_halves(const table_part *parts, const sn_elementwise *job, int64_t col)
{
    const sn_operand x = job->operands[0];
    const int64_t rows = job->rows, out_stride = job->out_stride;
    const uint8_t *const from = (const uint8_t *)x.data + col;
    uint8_t *const to = (uint8_t *)job->out + col;
    for (int64_t row = 0; row < rows; row += 2) {
        const int64_t next = sn_min(row + 1, rows - 1);
        const __m256i both = _mm256_loadu2_m128i((const void *)(from + next * x.row_stride),
                                                 (const void *)(from + row * x.row_stride));
        _mm256_storeu2_m128i((void *)(to + next * out_stride), (void *)(to + row * out_stride),
                             translate(parts, both));
    }
}

#elif defined(__ARM_NEON)
#include <arm_neon.h>

/* One instruction looks into 64 entries, and leaves the bytes that are beyond them as they were. */
typedef uint8x16x4_t table_part;

INLINE void prepare_table(const uint8_t *table, table_part *parts)
{
    memcpy(parts, table, 256);
}

INLINE void look_up(const table_part *parts, const uint8_t *from, uint8_t *to, int64_t count)
{
    (void)count;
    const uint8x16_t x = vld1q_u8(from);
    uint8x16_t result = vqtbl4q_u8(parts[0], x);
    UNROLL
    for (int i = 1; i < 4; i++)
        result = vqtbx4q_u8(result, parts[i], vsubq_u8(x, vdupq_n_u8((uint8_t)(64 * i))));
    vst1q_u8(to, result);
}
enum { PARTS = 4, WIDTH = 16, TAKES_ANY_COUNT = false };

#else
typedef const uint8_t *table_part;

INLINE void prepare_table(const uint8_t *table, table_part *parts)
{
    parts[0] = table;
}

INLINE void look_up(const table_part *parts, const uint8_t *from, uint8_t *to, int64_t count)
{
    (void)count;
    *to = parts[0][*from];
}
enum { PARTS = 1, WIDTH = 1, TAKES_ANY_COUNT = false };
#endif

/* `look_up` does WIDTH bytes or, if it TAKES_ANY_COUNT, fewer. */
void KERNEL(lookup)(const uint8_t *table, const sn_elementwise *job)
{
    const sn_operand x = job->operands[0];
    const int64_t rows = job->rows, out_stride = job->out_stride;
    int64_t cols = job->cols;
    uint8_t *const out = job->out;
    assert(x.step == 1 && x.data && out);
    table_part parts[PARTS];
    prepare_table(table, parts);
#ifdef HAS_HALF_LOOKUPS
    if (cols % WIDTH >= WIDTH / 2) {
        cols -= WIDTH / 2;
        look_up_halves(parts, job, cols);
    }
#endif
    for (int64_t row = 0; row < rows && cols > 0; row++) {
        const uint8_t *from = (const uint8_t *)x.data + row * x.row_stride;
        uint8_t *to = out + row * out_stride;
        int64_t col = 0;
        for (; col + WIDTH <= cols; col += WIDTH)
            look_up(parts, from + col, to + col, WIDTH);
        if (TAKES_ANY_COUNT && col < cols) {
            look_up(parts, from + col, to + col, cols - col);
            continue;
        }
        for (; col < cols; col++)
            to[col] = table[from[col]];
    }
}

#ifdef __AVX512VBMI__
void KERNEL(fill_kernels)(sn_kernels *kernels)
{
    kernels->lookup = KERNEL(lookup);
    kernels->byte_depthwise = KERNEL(byte_depthwise);
}
#endif
