#include "core/cpu/blas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/library.h"
#include "core/sys/machine.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111 };
/* OpenBLAS packs both sides anew on every call, which only large blocks repay. */
enum { BLAS_TILE_ROWS = 48, BLAS_PANEL_COLS = 256, BLAS_MOST_THREADS = 64 };

sn_status sn_blas_open(sn_cpu *cpu, const char **core_name, sn_error *error)
{
    if (cpu->threads > BLAS_MOST_THREADS)
        return sn_fail(error, SN_BAD_ARGUMENT, "OpenBLAS serves at most %d threads; set --threads",
                       BLAS_MOST_THREADS);
    /* It would wait for ever for the 128 MiB that it reserves for each caller. */
    if (sn_address_space_bytes() < (uint64_t)(cpu->threads + 4) * (128 << 20))
        return sn_fail(error, SN_LIMIT,
                       "OpenBLAS needs more address space than `ulimit -v` allows; raise that, or "
                       "use --backend simd");
    /* Our own threads call it. Its threads would start, and spin, as soon as it is loaded. */
    sn_library_preset("OPENBLAS_NUM_THREADS", "1");
    const char *given = getenv("SENNET_OPENBLAS");
    const char *name = given ? given : "libopenblas.so.0";
    void *library = sn_library_open(name);
    const char *(*get_core_name)(void) = NULL;
    if (!library || !sn_library_function(library, "cblas_sgemm", &cpu->sgemm) ||
        !sn_library_function(library, "openblas_get_corename", &get_core_name))
        return sn_fail(error, SN_UNSUPPORTED,
                       "the blas backend cannot load OpenBLAS (%s); install it (on Debian and "
                       "Ubuntu: apt install libopenblas0), or use --backend simd",
                       name);
    *core_name = get_core_name();
    cpu->kernels.tile_rows = BLAS_TILE_ROWS;
    cpu->kernels.panel_cols = BLAS_PANEL_COLS;
    cpu->kernels.has_winograd = false;
    return SN_OK;
}

static void gather_taps(const sn_gemm *job)
{
    for (int64_t row = 0; row < job->rows; row++)
        for (int64_t tap = 0; tap < job->taps; tap++)
            memcpy(job->scratch + (row * job->taps + tap) * job->depth,
                   job->table[tap * job->a_stride + row] + job->a_offset,
                   (size_t)job->depth * sizeof(float));
}

static void apply(const sn_cpu *cpu, const sn_gemm *job, sn_term term, sn_operand a, sn_operand b)
{
    const sn_term_block block = { &term, job->rows, job->cols, { a, b, a }, job->c, job->c_stride };
    cpu->kernels.term(&block);
}

static void multiply_rows(const sn_cpu *cpu, const sn_gemm *job, int64_t row, int64_t rows,
                          const float *a, int64_t a_stride)
{
    const int64_t depth = job->taps * job->depth;
    for (int64_t col = 0; col < job->cols; col += BLAS_PANEL_COLS) {
        const int64_t cols = sn_min(BLAS_PANEL_COLS, job->cols - col);
        cpu->sgemm(CBLAS_ROW_MAJOR, CBLAS_NO_TRANSPOSE, CBLAS_NO_TRANSPOSE, (int)rows, (int)cols,
                   (int)depth, 1, a + row * a_stride, (int)(rows > 1 ? a_stride : depth),
                   job->w + col * depth, (int)sn_round_up(cols, cpu->kernels.lanes), 1,
                   job->c + row * job->c_stride + col, (int)(rows > 1 ? job->c_stride : cols));
    }
}

void sn_blas_gemm(const sn_cpu *cpu, const sn_gemm *job)
{
    static const float zero = 0;
    const sn_operand zeros = { &zero, 0, 0 }, sums = { job->c, job->c_stride, 1 };
    const sn_operand bias = { job->bias, 0, 1 },
                     residual = { job->residual, job->residual_stride, 1 };
    apply(cpu, job, (sn_term){ SN_TERM_ADD, { 0 }, -INFINITY, INFINITY }, job->bias ? bias : zeros,
          job->residual ? residual : zeros);

    if (job->table)
        gather_taps(job);
    const int64_t depth = job->taps * job->depth;
    const int64_t a_stride = job->table ? depth : job->a_stride;
    /* BLAS takes no rows that overlap, run backwards or lie more than an int apart. */
    const bool is_regular = a_stride >= depth && a_stride <= INT_MAX &&
                            job->c_stride >= job->cols && job->c_stride <= INT_MAX &&
                            job->rows <= INT_MAX;
    const int64_t rows = is_regular ? job->rows : 1;
    for (int64_t row = 0; row < job->rows; row += rows)
        multiply_rows(cpu, job, row, rows, job->table ? job->scratch : job->a, a_stride);

    if (job->low != -INFINITY || job->high != INFINITY)
        apply(cpu, job, (sn_term){ SN_TERM_CLAMP, { 0 }, job->low, job->high }, sums, sums);
}
