#include "core/cpu/fallback.h"

#include "core/cpu/multiply.h"
#include "core/passes/fused.h"

sn_fallback sn_lower_fallback(sn_lowering *lowering, const sn_image_input *image,
                              const sn_view *source, const sn_packing *packing)
{
    const sn_product *product = lowering->node->params;
    sn_fallback fallback = { *image, *source, *packing, product->scale };
    const int64_t merged = sn_max(packing->merged, 1);
    fallback.packing.cols /= merged;
    fallback.packing.depth /= merged;
    return fallback;
}

/* A panel of one vector, the rows that OpenBLAS gathers, and the indirection buffer. */
int64_t sn_fallback_bytes(const sn_fallback *fallback)
{
    const sn_packing *packing = &fallback->packing;
    const int64_t floats = packing->taps * packing->depth * (packing->lanes + SN_FALLBACK_ROWS);
    return floats * (int64_t)sizeof(float) +
           packing->taps * SN_FALLBACK_ROWS * (int64_t)sizeof(float *);
}

void sn_run_fallback(const sn_cpu *cpu, const sn_fallback *fallback, const sn_epilogue *epilogue,
                     const sn_pixel_span *spans, int64_t span_count, int64_t end_col, void *scratch)
{
    const sn_packing *packing = &fallback->packing;
    const float **table = (const float **)scratch;
    float *panel = (float *)(table + packing->taps * SN_FALLBACK_ROWS);
    sn_pack pack = {
        .width = packing->lanes,
        .taps = packing->taps,
        .depth = packing->depth,
        .col_stride = packing->col_stride,
        .depth_stride = packing->depth_stride,
        .to = panel,
    };
    sn_gemm job = {
        .taps = packing->taps,
        .depth = packing->depth,
        .table = table,
        .w = panel,
        .residual_stride = epilogue->residual.row_stride,
        .c_stride = epilogue->inputs[0].row_stride,
        .low = epilogue->low,
        .high = epilogue->high,
        .scratch = panel + packing->taps * packing->depth * packing->lanes,
    };
    int64_t first_col = end_col;
    for (int64_t i = 0; i < span_count; i++)
        first_col = sn_min(first_col, spans[i].col);
    for (int64_t col = first_col; col < end_col && !sn_must_stop(cpu); col += job.cols) {
        const int64_t group = col / packing->cols;
        job.cols = sn_min(sn_min(end_col, (group + 1) * packing->cols) - col,
                          packing->lanes - col % packing->cols % packing->lanes);
        pack.cols = job.cols;
        pack.from = (const char *)sn_view_data(&fallback->source) +
                    col * packing->col_stride * (int64_t)sizeof(float);
        pack.scale = fallback->scale ? fallback->scale + col : NULL;
        cpu->kernels.pack(&pack);
        job.a_offset = group * packing->depth;
        job.bias = epilogue->bias + col;
        for (const sn_pixel_span *span = spans; span < spans + span_count; span++) {
            if (span->col > col)
                continue;
            sn_fill_tap_table(&fallback->image, span->first, span->count, table);
            job.rows = job.a_stride = span->count;
            job.residual = sn_matrix_at(&epilogue->residual, span->first, col);
            job.c = sn_matrix_at(&epilogue->inputs[0], span->first, col);
            sn_run_gemm(cpu, &job);
        }
    }
}
