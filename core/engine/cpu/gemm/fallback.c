#include "core/engine/cpu/gemm/fallback.h"

#include "core/engine/passes/fused.h"

/* The scratch holds the indirection buffer, a panel of one vector, and a span's widened pixels. */
typedef struct {
    const void **pixels;
    float *panel, *widened;
} areas;

sn_fallback sn_lower_fallback(sn_lowering *lowering, const sn_image_input *image,
                              const sn_view *source, const sn_packing *joined, sn_buffer *bias,
                              int64_t *scratch_bytes)
{
    const sn_fused_gemm *gemm = lowering->node->params;
    sn_packing packing = *joined;
    packing.cols /= sn_max(packing.merged, 1);
    packing.depth /= sn_max(packing.merged, 1);
    if (packing.phased_side) {
        packing.taps = packing.phased_side * packing.phased_side;
        packing.depth /= SN_PHASES;
    }
    packing.taps *= sn_max(packing.slices, 1);
    packing.depth /= sn_max(packing.slices, 1);
    const int64_t rows =
        lowering->cpu->target.kernels.lanes + (image->type == SN_FLOAT32 ? 0 : SN_FALLBACK_ROWS);
    const int64_t bytes = packing.taps * (SN_FALLBACK_ROWS * (int64_t)sizeof(void *) +
                                          packing.depth * rows * (int64_t)sizeof(float));
    return (sn_fallback){ *image,      *source, packing,
                          gemm->scale, bias,    sn_reserve(scratch_bytes, bytes) };
}

static areas areas_of(const sn_fallback *fallback, const sn_thread *thread)
{
    const sn_packing *packing = &fallback->packing;
    areas in = { .pixels = (const void **)(thread->scratch + fallback->scratch) };
    in.panel = (float *)(in.pixels + packing->taps * SN_FALLBACK_ROWS);
    in.widened = in.panel + packing->taps * packing->depth * thread->kernels->lanes;
    return in;
}

static void pack_columns(const sn_fallback *fallback, int64_t col, int64_t cols,
                         const sn_thread *thread)
{
    const sn_packing *packing = &fallback->packing;
    const sn_pack job = {
        .cols = cols,
        .width = thread->kernels->lanes,
        .taps = packing->taps,
        .depth = packing->depth,
        .from = (const char *)sn_view_data(&fallback->source) +
                col * packing->col_stride * (int64_t)sizeof(float),
        .col_stride = packing->col_stride,
        .depth_stride = packing->depth_stride,
        .scale = fallback->scale ? fallback->scale + col : NULL,
        .to = areas_of(fallback, thread).panel,
    };
    thread->kernels->pack(&job);
}

/* Turns pointers for the taps of an image in phases into those for the convolution's own, which
 * have no weights of zero to meet a NaN. No tap comes before its square, so this works backwards.
 */
static void point_into_phases(const sn_fallback *fallback, int64_t count, const void **pixels)
{
    const int64_t side = fallback->packing.phased_side, half = sn_divide_up(side, 2);
    const int64_t phase_bytes = fallback->image.strides[SN_X] / SN_PHASES;
    for (int64_t tap = side * side - 1; tap >= 0; tap--) {
        const int64_t y = tap / side, x = tap % side, square = y / 2 * half + x / 2;
        for (int64_t i = 0; i < count; i++)
            pixels[tap * count + i] =
                (const char *)pixels[square * count + i] + (y % 2 * 2 + x % 2) * phase_bytes;
    }
}

/* Gives the job float32 copies of one group's channels of its pixels. */
static void widen_pixels(const sn_fallback *fallback, sn_gemm *job, const sn_thread *thread)
{
    const areas in = areas_of(fallback, thread);
    const int64_t count = job->taps * job->rows, depth = fallback->packing.depth;
    thread->kernels->gather(in.pixels, job->a_offset, fallback->image.type, count, depth,
                            in.widened, SN_FLOAT32, depth);
    for (int64_t i = 0; i < count; i++)
        in.pixels[i] = in.widened + i * depth;
    job->a_offset = 0;
}

void sn_run_fallback(const sn_fallback *fallback, const sn_epilogue *epilogue,
                     const sn_pixel_span *spans, int64_t span_count, int64_t end_col,
                     int64_t sum_stride, const sn_thread *thread)
{
    const sn_packing *packing = &fallback->packing;
    const sn_gemm_config *config = thread->kernels->gemm[SN_GEMM_F32];
    const areas in = areas_of(fallback, thread);
    sn_gemm job = {
        .taps = packing->taps,
        .steps = packing->depth,
        .indirection = in.pixels,
        .a_stride = 1,
        .w = in.panel,
        .c_stride = sum_stride,
        .residual_stride = epilogue->residual.row_stride,
        .low = epilogue->low,
        .high = epilogue->high,
        .sums_in_order = true,
    };
    int64_t first_col = end_col;
    for (int64_t i = 0; i < span_count; i++)
        first_col = sn_min(first_col, spans[i].col);
    for (int64_t col = first_col; col < end_col && !sn_must_stop(thread); col += job.cols) {
        const int64_t group = col / packing->cols;
        job.cols = sn_min(sn_min(end_col, (group + 1) * packing->cols) - col,
                          config->lanes - col % packing->cols % config->lanes);
        job.bias = (const float *)fallback->bias->bytes + col;
        pack_columns(fallback, col, job.cols, thread);
        for (const sn_pixel_span *span = spans; span < spans + span_count; span++) {
            if (span->col > col)
                continue;
            sn_point_at_taps(&fallback->image, span->first, span->count, in.pixels, thread);
            if (packing->phased_side)
                point_into_phases(fallback, span->count, in.pixels);
            job.rows = job.tap_stride = span->count;
            job.a_offset = group * packing->depth * (int64_t)sn_type_size(fallback->image.type);
            if (fallback->image.type != SN_FLOAT32)
                widen_pixels(fallback, &job, thread);
            job.residual = sn_matrix_at(&epilogue->residual, span->first, col, thread);
            job.c = span->sums + (col - span->col);
            config->run(config, &job);
        }
    }
}
