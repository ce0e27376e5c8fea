#include "core/engine/ops/doubles.h"

#include "core/engine/ops/support.h"

enum { TILE_HEIGHT = 2, TILE_WIDTH = 4 };

double *sn_doubles(sn_call *call, int64_t rows, int64_t columns)
{
    int64_t count = 0;
    if (!sn_checked_multiply(rows, columns, &count))
        count = INT64_MAX;
    return sn_scratch(call, count, sizeof(double));
}

const double *sn_doubles_or(sn_call *call, const sn_tensor *tensor, int64_t count, double fallback)
{
    if (tensor)
        return sn_widen_doubles(call, tensor);
    double *values = sn_doubles(call, 1, count);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = fallback;
    return values;
}

/* Rows past the end repeat the last one, so that a tile at the edge needs no loop of its own. */
static const double *row_at(sn_rows rows, int64_t index, int64_t depth)
{
    return rows.values + sn_min(index, rows.count - 1) * depth;
}

/* Eight independent sums keep the processor busy, where one would wait on every addition. */
static void dot_tile(sn_rows a, sn_rows b, int64_t depth, double sums[TILE_HEIGHT][TILE_WIDTH])
{
    const double *upper = row_at(a, 0, depth), *lower = row_at(a, 1, depth);
    const double *b0 = row_at(b, 0, depth), *b1 = row_at(b, 1, depth);
    const double *b2 = row_at(b, 2, depth), *b3 = row_at(b, 3, depth);
    for (int64_t k = 0; k < depth; k++) {
        sums[0][0] += upper[k] * b0[k];
        sums[0][1] += upper[k] * b1[k];
        sums[0][2] += upper[k] * b2[k];
        sums[0][3] += upper[k] * b3[k];
        sums[1][0] += lower[k] * b0[k];
        sums[1][1] += lower[k] * b1[k];
        sums[1][2] += lower[k] * b2[k];
        sums[1][3] += lower[k] * b3[k];
    }
}

void sn_dot_rows(sn_rows a, sn_rows b, int64_t depth, double *products)
{
    for (int64_t i = 0; i < a.count; i += TILE_HEIGHT)
        for (int64_t j = 0; j < b.count; j += TILE_WIDTH) {
            const sn_rows a_tile = { a.values + i * depth, sn_min(TILE_HEIGHT, a.count - i) };
            const sn_rows b_tile = { b.values + j * depth, sn_min(TILE_WIDTH, b.count - j) };
            double sums[TILE_HEIGHT][TILE_WIDTH] = { { 0 } };
            dot_tile(a_tile, b_tile, depth, sums);
            for (int64_t row = 0; row < a_tile.count; row++)
                for (int64_t column = 0; column < b_tile.count; column++)
                    products[(i + row) * b.count + j + column] = sums[row][column];
        }
}

void sn_read_transposed(const sn_tensor *tensor, int64_t first, int64_t pitch, int64_t rows,
                        int64_t columns, double *transposed)
{
    double block[SN_BLOCK];
    for (int64_t left = 0; left < columns; left += SN_BLOCK) {
        const int64_t width = sn_min(SN_BLOCK, columns - left);
        for (int64_t row = 0; row < rows; row++) {
            sn_tensor_read_doubles(tensor, first + row * pitch + left, width, block);
            for (int64_t column = 0; column < width; column++)
                transposed[(left + column) * rows + row] = block[column];
        }
    }
}
