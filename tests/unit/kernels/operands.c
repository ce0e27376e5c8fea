/* The kernels that rearrange: packing, gathering and transposing. */
#include <string.h>

#include "tests/unit/kernels/trial.h"

static sn_pack random_packing(sn_trial *trial)
{
    const int64_t panel_cols = trial->kernels->gemm[SN_GEMM_F32]->panel_cols;
    sn_pack job = { .cols = panel_cols - trial->number % panel_cols };
    /* A tier can keep the GEMM of an earlier one, with fewer lanes. */
    job.width = sn_round_up(job.cols, sn_trial_one_in(trial, 3) ? 4 : trial->kernels->lanes);
    job.taps = sn_trial_between(trial, 1, 9, 9);
    job.depth = sn_trial_between(trial, 1, 11, 64);
    const int64_t step = sn_trial_one_in(trial, 4) ? 2 : 1;
    if (sn_trial_one_in(trial, 2)) {
        job.col_stride = step;
        job.depth_stride = sn_trial_stride(trial, step * job.cols);
    } else {
        job.depth_stride = step;
        job.col_stride = sn_trial_stride(trial, step * job.taps * job.depth);
    }
    job.scale = sn_trial_one_in(trial, 2) ? sn_trial_floats(trial, job.cols) : NULL;
    return job;
}

static void pack_fills_a_panel_from_any_strides_and_alignment(sn_trial *trial)
{
    sn_pack job = random_packing(trial);
    const int64_t positions = job.taps * job.depth;
    const int64_t count = (job.cols - 1) * job.col_stride + (positions - 1) * job.depth_stride + 1;
    const float *from = sn_trial_floats(trial, count);
    const int64_t size = count * (int64_t)sizeof(float);
    job.from =
        memcpy(sn_trial_bytes(trial, size + sn_trial_between(trial, 0, 3, 0)), from, (size_t)size);
    sn_trial_output to = sn_trial_add_output(trial, SN_FLOAT32, positions * job.width);
    job.to = to.got;
    for (int64_t at = 0; at < to.count; at++) {
        const int64_t col = at % job.width, row = at / job.width;
        const int64_t position = row % job.depth * job.taps + row / job.depth;
        float want = 0;
        if (col < job.cols)
            want = from[col * job.col_stride + position * job.depth_stride] *
                   (job.scale ? job.scale[col] : 1);
        sn_trial_want(&to, at, want, 0);
    }
    for (sn_trial_start(trial, to.count, "pack"); sn_trial_repeat(trial);)
        trial->kernels->pack(&job);
    sn_trial_compare(trial, &to);
}

static void gather_copies_and_converts_runs_of_every_length(sn_trial *trial)
{
    static const sn_type types[][2] = {
        { SN_FLOAT32, SN_FLOAT32 },  { SN_UINT8, SN_UINT8 },      { SN_UINT8, SN_INT16 },
        { SN_FLOAT32, SN_BFLOAT16 }, { SN_BFLOAT16, SN_FLOAT32 }, { SN_BFLOAT16, SN_BFLOAT16 },
    };
    const sn_type type = SN_TRIAL_VARIANT(trial, types)[0];
    const sn_type to_type = SN_TRIAL_VARIANT(trial, types)[1];
    const int64_t count = 64 - trial->number / SN_COUNT_OF(types) % 64;
    const int64_t rows = sn_trial_between(trial, 1, 5, 64), stride = sn_trial_stride(trial, count);
    const int64_t skipped = sn_trial_between(trial, 0, 5, 0);
    const void **from = sn_trial_pixels(trial, type, rows, skipped + count);
    /* Half of these are ties for a bfloat16. */
    for (int64_t i = 0; type == SN_FLOAT32 && i < skipped + count; i++)
        ((float *)from[0])[i] = (float)sn_trial_between(trial, 256, 512, 1);
    sn_trial_spoil(trial, type, (void *)from[0], skipped + count);
    sn_trial_output to = sn_trial_add_output(trial, to_type, sn_matrix_span(rows, count, stride));
    for (int64_t at = 0; at < rows * count; at++)
        sn_trial_want(&to, at / count * stride + at % count,
                      sn_get(type, from[at / count], skipped + at % count), 0);
    for (sn_trial_start(trial, rows * count, "gather %s to %s", sn_type_name(type),
                        sn_type_name(to_type));
         sn_trial_repeat(trial);)
        trial->kernels->gather(from, skipped * (int64_t)sn_type_size(type), type, rows, count,
                               to.got, to_type, stride);
    sn_trial_compare(trial, &to);
}

/* As floats, many of these integers would be signalling NaNs and denormals. */
static void transpose_keeps_the_bits_of_every_element(sn_trial *trial)
{
    static const sn_type types[] = { SN_INT32, SN_INT16, SN_UINT8 };
    const sn_type type = SN_TRIAL_VARIANT(trial, types);
    const bool has_planes = trial->number / SN_COUNT_OF(types) % 2 == 1;
    const int64_t rows =
        has_planes ? sn_trial_between(trial, 2, 4, 3) : sn_trial_between(trial, 1, 35, 64);
    const int64_t cols = sn_trial_between(trial, 1, 35, 224);
    const int64_t from_stride = sn_trial_stride(trial, cols);
    const int64_t to_stride = sn_trial_stride(trial, rows);
    const void *from = sn_trial_values(trial, type, sn_matrix_span(rows, cols, from_stride));
    sn_trial_output to = sn_trial_add_output(trial, type, sn_matrix_span(cols, rows, to_stride));
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++)
            sn_trial_want(&to, col * to_stride + row, sn_get(type, from, row * from_stride + col),
                          0);
    for (sn_trial_start(trial, rows * cols, "transpose %s, %" PRId64 " x %" PRId64,
                        sn_type_name(type), rows, cols);
         sn_trial_repeat(trial);)
        trial->kernels->transpose(from, rows, cols, from_stride, to.got, to_stride,
                                  (int64_t)sn_type_size(type));
    sn_trial_compare(trial, &to);
}

const sn_kernel_check sn_operands_checks[] = {
    SN_KERNEL_CHECK(pack_fills_a_panel_from_any_strides_and_alignment, pack, 256, 1),
    SN_KERNEL_CHECK(gather_copies_and_converts_runs_of_every_length, gather, 6 * 64, 6),
    SN_KERNEL_CHECK(transpose_keeps_the_bits_of_every_element, transpose, 600, 6),
    { 0 },
};
