/* The integer matrix product, and the storing of sums that it shares with the depthwise kernel. */
#include "core/kernels/int8/integers.h"

/* Flipping the sign bit moves a level between int8 and uint8, and its zero point with it. */
INLINE uint8_t flip_for(bool is_signed)
{
    return is_signed == (bool)OPERANDS_ARE_SIGNED ? 0 : SIGN_BIT;
}

INLINE void prepare_vector(const uint8_t *from, uint8_t flip, uint8_t *to)
{
    typedef uint16_t words __attribute__((vector_size(2 * sizeof(bytes))));
    bytes levels;
    memcpy(&levels, from, sizeof levels);
    levels ^= flip;
    const words wide = __builtin_convertvector(levels, words);
    if (OPERAND_BYTES == 1)
        memcpy(to, &levels, sizeof levels);
    else
        memcpy(to, &wide, sizeof wide);
}

void KERNEL(int8_prepare)(const uint8_t *from, int64_t from_stride, int64_t rows, int64_t depth,
                          bool is_signed, uint8_t *to, int64_t to_stride)
{
    const uint8_t flip = flip_for(is_signed);
    const int64_t last = depth - (int64_t)sizeof(bytes);
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *source = from + row * from_stride;
        uint8_t *target = to + row * to_stride;
        for (int64_t k = 0; k < last; k += sizeof(bytes))
            prepare_vector(source + k, flip, target + k * OPERAND_BYTES);
        if (last >= 0)
            prepare_vector(source + last, flip, target + last * OPERAND_BYTES);
        for (int64_t k = 0; last < 0 && k < depth; k++) {
            const uint16_t operand = source[k] ^ flip; /* little-endian */
            memcpy(target + k * OPERAND_BYTES, &operand, OPERAND_BYTES);
        }
    }
}

INLINE void store_rows(sn_int8_output output, const bits *sums, int64_t rows, int64_t col,
                       int64_t cols, sn_int8_store kind, bool has_offset)
{
    const floats scales[2] = { load(output.scale + col), load(output.scale + col + LANES) };
    floats offsets[2] = { splat(0), splat(0) };
    if (has_offset)
        memcpy(offsets, output.offset + col, sizeof offsets);
    const int64_t size = kind == SN_STORE_LEVELS ? 1 : sizeof(float);
    for (int64_t row = 0; row < rows; row++) {
        uint8_t *out = output.out + row * output.out_stride + col * size;
        const floats left = to_floats(sums[2 * row]) * scales[0];
        const floats right = to_floats(sums[2 * row + 1]) * scales[1];
        const floats reals[2] = { has_offset ? left + offsets[0] : left,
                                  has_offset ? right + offsets[1] : right };
        if (kind == SN_STORE_SUMS) {
            memcpy(out, &sums[2 * row], (size_t)(cols * size));
        } else if (kind == SN_STORE_FLOATS) {
            store_up_to((void *)out, reals[0], cols);
            if (cols > LANES)
                store_up_to((void *)(out + sizeof(floats)), reals[1], cols - LANES);
        } else {
            uint8_t part[PAIR];
            store_low_bytes(cols == PAIR ? out : part, round_to_levels(reals[0], output.rounding),
                            round_to_levels(reals[1], output.rounding));
            if (cols < PAIR)
                memcpy(out, part, (size_t)cols);
        }
    }
}

void KERNEL(int8_store)(const sn_int8_output *output, const bits *sums, int64_t rows, int64_t col,
                        int64_t cols)
{
    const bool has_offset = output->offset != NULL;
    if (output->store == SN_STORE_LEVELS && cols == PAIR && !has_offset)
        store_rows(*output, sums, rows, col, PAIR, SN_STORE_LEVELS, false);
    else if (output->store == SN_STORE_LEVELS && cols == PAIR)
        store_rows(*output, sums, rows, col, PAIR, SN_STORE_LEVELS, true);
    else if (output->store == SN_STORE_LEVELS && cols == LANES)
        store_rows(*output, sums, rows, col, LANES, SN_STORE_LEVELS, has_offset);
    else if (output->store == SN_STORE_FLOATS && cols == PAIR && has_offset)
        store_rows(*output, sums, rows, col, PAIR, SN_STORE_FLOATS, true);
    else
        store_rows(*output, sums, rows, col, cols, output->store, has_offset);
}

typedef struct {
    bits first[2];
    const uint8_t *w;
    /* While the tiles of one panel run, they share the fetching of the next. */
    uintptr_t ahead, ahead_step;
} panel;

INLINE void take_step(bits sums[SUM_ROWS][2], int rows, int vectors, const uint8_t *a,
                      int64_t stride, const uint8_t *w)
{
    const bits weights[2] = { load_bits(w), load_bits(w + sizeof(bits)) };
    UNROLL
    for (int r = 0; r < rows; r++) {
        int32_t operands;
        memcpy(&operands, a + r * stride, sizeof operands);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = dot(sums[r][v], splat_bits(operands), weights[v]);
    }
}

INLINE void multiply_tile(const sn_int8_gemm *job, panel *p, int64_t row, int rows, int vectors,
                          bits *out)
{
    bits sums[SUM_ROWS][2];
    UNROLL
    for (int r = 0; r < rows; r++) {
        sums[r][0] = p->first[0];
        sums[r][1] = p->first[1];
    }
    const int64_t stride = job->a_stride;
    const uint8_t *a = job->a + row * stride, *w = p->w;
    uintptr_t ahead = p->ahead;
    const uintptr_t ahead_step = 2 * p->ahead_step;
    for (int64_t pairs = job->steps / 2; pairs > 0; pairs--) {
        prefetch(ahead);
        ahead += ahead_step;
        UNROLL
        for (int i = 0; i < 2; i++, a += STEP_BYTES, w += PANEL_STEP_BYTES)
            take_step(sums, rows, vectors, a, stride, w);
    }
    if (job->steps % 2)
        take_step(sums, rows, vectors, a, stride, w);
    p->ahead = ahead;
    UNROLL
    for (int r = 0; r < rows; r++) {
        out[2 * (row + r)] = sums[r][0];
        out[2 * (row + r) + 1] = sums[r][1];
    }
}

INLINE void multiply_panel(const sn_int8_gemm *job, panel *p, int vectors, bits *sums)
{
    int64_t row = 0;
    for (; row + SUM_ROWS <= job->rows; row += SUM_ROWS)
        multiply_tile(job, p, row, SUM_ROWS, vectors, sums);
    for (; row + SUM_ROWS / 2 <= job->rows; row += SUM_ROWS / 2)
        multiply_tile(job, p, row, SUM_ROWS / 2, vectors, sums);
    for (; row + 2 <= job->rows; row += 2)
        multiply_tile(job, p, row, 2, vectors, sums);
    if (row < job->rows)
        multiply_tile(job, p, row, 1, vectors, sums);
}

void KERNEL(int8_sum_panel)(const sn_int8_gemm *job, const uint8_t *w, const bits *first,
                            int64_t cols, bits *sums)
{
    const uint32_t tiles = ((uint32_t)job->rows + SUM_ROWS - 1) / SUM_ROWS;
    panel p = {
        .first = { first[0], first[1] },
        .w = w,
        .ahead = (uintptr_t)(w + job->steps * PANEL_STEP_BYTES),
        .ahead_step = (PANEL_STEP_BYTES + tiles - 1) / tiles,
    };
    if (cols > LANES)
        multiply_panel(job, &p, 2, sums);
    else
        multiply_panel(job, &p, 1, sums);
}

void KERNEL(int8_gemm)(const sn_int8_gemm *job)
{
    bits sums[2 * SN_INT8_MOST_ROWS];
    const int32_t shift = flip_for(job->levels.is_signed);
    const int32_t zero = job->levels.zero + (job->levels.is_signed ? shift : -shift);
    const uint8_t *w = job->w;
    for (int64_t col = 0; col < job->cols; col += PAIR, w += job->steps * PANEL_STEP_BYTES) {
        const int64_t cols = sn_min(PAIR, job->cols - col);
        const bits first[2] = { first_sums(&job->output, col, zero),
                                first_sums(&job->output, col + LANES, zero) };
        KERNEL(int8_sum_panel)(job, w, first, cols, sums);
        KERNEL(int8_store)(&job->output, sums, job->rows, col, cols);
    }
}
