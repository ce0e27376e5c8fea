#include "core/engine/cpu/gemm/blas.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/sys/environment.h"
#include "core/sys/library.h"
#include "core/sys/machine.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111 };
/* OpenBLAS packs both sides anew on every call, which only large blocks repay. */
enum { BLAS_TILE_ROWS = 48, BLAS_PANEL_COLS = 256, BLAS_MOST_THREADS = 64 };

static void apply(const sn_blas *blas, const sn_gemm *job, sn_term term, sn_operand a, sn_operand b)
{
    const sn_elementwise block = {
        job->rows, job->cols, { a, b }, job->c, SN_FLOAT32, job->c_stride
    };
    blas->kernels->term(&term, &block);
}

static void multiply_rows(const sn_blas *blas, const sn_gemm *job, int64_t row, int64_t rows)
{
    const int64_t depth = job->steps, a_stride = job->a_stride / (int64_t)sizeof(float);
    for (int64_t col = 0; col < job->cols; col += BLAS_PANEL_COLS) {
        const int64_t cols = sn_min(BLAS_PANEL_COLS, job->cols - col);
        blas->sgemm(CBLAS_ROW_MAJOR, CBLAS_NO_TRANSPOSE, CBLAS_NO_TRANSPOSE, (int)rows, (int)cols,
                    (int)depth, 1, (const float *)job->a + row * a_stride,
                    (int)(rows > 1 ? a_stride : depth), (const float *)job->w + col * depth,
                    (int)sn_round_up(cols, blas->config.lanes), 1,
                    (float *)job->c + row * job->c_stride + col,
                    (int)(rows > 1 ? job->c_stride : cols));
    }
}

static void run_gemm(const sn_gemm_config *config, const sn_gemm *job)
{
    static const float zero = 0;
    assert(job->taps == 1 && !job->indirection);
    const sn_blas *blas = (const sn_blas *)config;
    const sn_operand zeros = { &zero, 0, 0, SN_FLOAT32 }, bias = { job->bias, 0, 1, SN_FLOAT32 };
    const sn_operand sums = { job->c, job->c_stride, 1, SN_FLOAT32 };
    const sn_operand residual = { job->residual, job->residual_stride, 1, SN_FLOAT32 };
    apply(blas, job, (sn_term){ SN_TERM_ADD, { 0 }, -INFINITY, INFINITY }, job->bias ? bias : zeros,
          job->residual ? residual : zeros);

    /* BLAS takes no rows that overlap, run backwards or lie more than an int apart. */
    const bool is_regular = job->a_stride >= job->steps * SN_STEP_BYTES &&
                            job->a_stride <= INT_MAX && job->c_stride >= job->cols &&
                            job->c_stride <= INT_MAX && job->rows <= INT_MAX;
    const int64_t rows = is_regular ? job->rows : 1;
    for (int64_t row = 0; row < job->rows; row += rows)
        multiply_rows(blas, job, row, rows);

    if (job->low != -INFINITY || job->high != INFINITY)
        apply(blas, job, (sn_term){ SN_TERM_CLAMP, { 0 }, job->low, job->high }, sums, sums);
}

sn_status sn_blas_open(sn_blas *blas, const sn_kernels *kernels, int threads, sn_error *error)
{
    if (threads > BLAS_MOST_THREADS)
        return sn_fail(error, SN_BAD_ARGUMENT, "OpenBLAS serves at most %d threads; set --threads",
                       BLAS_MOST_THREADS);
    /* It would wait for ever for the 128 MiB that it reserves for each caller. */
    if (sn_address_space_bytes() < (uint64_t)(threads + 4) * (128 << 20))
        return sn_fail(error, SN_LIMIT,
                       "OpenBLAS needs more address space than `ulimit -v` allows; raise that, or "
                       "use --backend simd");
    /* Our own threads call it. Its threads would start, and spin, as soon as it is loaded. */
    sn_environment_preset("OPENBLAS_NUM_THREADS", "1");
    const char *given = sn_environment_get("SENNET_OPENBLAS");
    const char *name = given ? given : "libopenblas.so.0";
    void *library = sn_library_open(name);
    const char *(*get_core_name)(void) = NULL;
    if (!library || !sn_library_function(library, "cblas_sgemm", &blas->sgemm) ||
        !sn_library_function(library, "openblas_get_corename", &get_core_name))
        return sn_fail(error, SN_UNSUPPORTED,
                       "the blas backend cannot load OpenBLAS (%s); %s, or use --backend simd",
                       sn_library_file(name).text, sn_library_advice("libopenblas0").text);
    blas->core_name = get_core_name();
    blas->kernels = kernels;
    blas->config = (sn_gemm_config){
        .name = "openblas",
        .operand_type = SN_FLOAT32,
        .depth_multiple = 1,
        .lanes = kernels->lanes,
        .tile_rows = BLAS_TILE_ROWS,
        .panel_cols = BLAS_PANEL_COLS,
        .needs_matrix = true,
        .run = run_gemm,
    };
    return SN_OK;
}
