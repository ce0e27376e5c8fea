/* The loops of a GEMM kernel, for any arithmetic. A tile's rows of `a` stay in the first-level
 * cache while the weights stream past from the second, so the caller blocks by columns and never by
 * depth.
 *
 * A kernel's file includes vector.h, and then defines:
 *   dot(sums, a, w)   adds to each lane the products of its step of `a` and of `w`
 *   OPERAND_TYPE      as in its config
 * It then includes this file, which gives it `run_gemm` for its config. It may also define:
 *   HAS_DOT_FROM_MEMORY, and dot_from_memory(sums, a, w), where `a` points at one step
 *   TILE_HEIGHT or TALLEST_TILE, if it needs more registers beside its sums
 *   HAS_EVERY_HEIGHT, if tiles of every height up to the tallest are worth their code
 *   HAS_THIN_TILES, for float32 with AVX-512
 *   HAS_OWN_SUMS, and after this file `sum_tile` and `sum_row_of_panels`
 *   HAS_LEAN_TILES, and after this file what lean_tiles.h asks for; only if it is optimised, as
 *     the assembly needs constants */
#include "core/engine/kernels/gemm_tile.h"

/* Beyond this height there is only the tallest tile of each width. */
#ifdef HAS_EVERY_HEIGHT
enum { TALLEST_EVEN_TILE = TALLEST_TILE };
#else
enum { TALLEST_EVEN_TILE = TILE_HEIGHT };
#endif

/* Tiles of one size that cover a part of `c`. */
typedef struct {
    int64_t row, end_row, col, end_col;
    int64_t last_lanes; /* of each tile's last vector */
} tile_range;

#ifdef HAS_LEAN_TILES
enum { FEWEST_LEAN_ROWS = 4 };
__attribute__((noinline)) static bool try_lean_tiles(const sn_gemm *job, int rows,
                                                     const tile_range *range, prefetcher *ahead);
#endif

INLINE bool is_thin(const sn_gemm *job, const int64_t vectors, const tile_range *range)
{
#ifdef HAS_THIN_TILES
    const bool ends_in_half = range->last_lanes <= LANES / 2 && job->steps % 2 == 0;
    return !job->sums_in_order && (vectors == 1 || (vectors == 2 && ends_in_half));
#else
    (void)job;
    (void)vectors;
    (void)range;
    return false;
#endif
}

INLINE void cover_with_tiles(const sn_gemm *job, const tile_shape shape, const tile_range *range,
                             prefetcher *shared)
{
    prefetcher ahead = *shared;
    for (int64_t row = range->row; row < range->end_row; row += shape.rows)
        for (int64_t col = range->col; col < range->end_col; col += PANEL_COLS)
            run_tile(job, shape, row, col, range->last_lanes, &ahead);
    *shared = ahead;
}

/* A function for each size, so that each gets the registers to itself. Those of sizes that this
 * instruction set does not use are left empty. */
INLINE void run_tiles(const sn_gemm *job, const int rows, const int vectors,
                      const tile_range *range, prefetcher *shared)
{
    const int tall = TALL_ROWS(vectors);
    if (vectors > PANEL_VECTORS || rows > tall || (rows > TALLEST_EVEN_TILE && rows < tall))
        return;
#ifdef HAS_LEAN_TILES
    if (vectors == PANEL_VECTORS && rows >= FEWEST_LEAN_ROWS &&
        try_lean_tiles(job, rows, range, shared))
        return;
#endif
    if (rows <= TALL_ROWS(vectors + 1) && is_thin(job, vectors, range))
        cover_with_tiles(job, (tile_shape){ rows, vectors, true }, range, shared);
    else
        cover_with_tiles(job, (tile_shape){ rows, vectors, false }, range, shared);
}

typedef void tiles_fn(const sn_gemm *job, const tile_range *range, prefetcher *ahead);

#define DEFINE_TILES(name, rows, vectors)                                                          \
    static void name(const sn_gemm *job, const tile_range *range, prefetcher *ahead)               \
    {                                                                                              \
        run_tiles(job, rows, vectors, range, ahead);                                               \
    }
#define DEFINE_WIDTH(v)                                                                            \
    DEFINE_TILES(tiles_1x##v, 1, v)                                                                \
    DEFINE_TILES(tiles_2x##v, 2, v)                                                                \
    DEFINE_TILES(tiles_3x##v, 3, v)                                                                \
    DEFINE_TILES(tiles_4x##v, 4, v)                                                                \
    DEFINE_TILES(tiles_5x##v, 5, v)                                                                \
    DEFINE_TILES(tiles_6x##v, 6, v)                                                                \
    DEFINE_TILES(tiles_7x##v, 7, v)                                                                \
    DEFINE_TILES(tiles_8x##v, 8, v)                                                                \
    DEFINE_TILES(tiles_9x##v, 9, v)                                                                \
    DEFINE_TILES(tiles_10x##v, 10, v)                                                              \
    DEFINE_TILES(tiles_11x##v, 11, v)                                                              \
    DEFINE_TILES(tiles_12x##v, 12, v)                                                              \
    static tiles_fn *const tiles_x##v[] = { NULL,        tiles_1x##v, tiles_2x##v,  tiles_3x##v,   \
                                            tiles_4x##v, tiles_5x##v, tiles_6x##v,  tiles_7x##v,   \
                                            tiles_8x##v, tiles_9x##v, tiles_10x##v, tiles_11x##v,  \
                                            tiles_12x##v };
DEFINE_WIDTH(1)
DEFINE_WIDTH(2)
DEFINE_WIDTH(3)
DEFINE_WIDTH(4)

/* A tile of few rows waits on its own sums, so the last rows are shared out evenly. */
INLINE void run_columns(const sn_gemm *job, int64_t vectors, tile_range range, prefetcher *ahead)
{
    static tiles_fn *const *const by_width[] = { tiles_x1, tiles_x2, tiles_x3, tiles_x4 };
    static const uint8_t tall_rows[] = { TALL_ROWS(1), TALL_ROWS(2), TALL_ROWS(3), TALL_ROWS(4) };
    tiles_fn *const *by_height = by_width[vectors - 1];
    /* A thin tile has one more vector of sums in each row. */
    const int64_t tall = tall_rows[vectors - 1 + is_thin(job, vectors, &range)];
    int64_t height = sn_min(tall, TALLEST_EVEN_TILE);
    if (tall > height && job->rows >= tall) {
        /* A last tile of a row or two would wait on its own sums. */
        const int64_t rest = job->rows % tall;
        range.end_row = job->rows - rest - (vectors > 1 && rest > 0 && rest < 3 ? tall : 0);
        by_height[tall](job, &range, ahead);
        range.row = range.end_row;
    }
    const int64_t rows = job->rows - range.row, tiles = sn_divide_up(rows, height);
    if (rows == 0)
        return;
    while ((height - 1) * tiles >= rows) /* a second division would keep the first tile waiting */
        height--;
    range.end_row = job->rows - (tiles * height - rows) * (height - 1);
    by_height[height](job, &range, ahead);
    range.row = range.end_row;
    range.end_row = job->rows;
    if (range.row < range.end_row)
        by_height[height - 1](job, &range, ahead);
}

/* One row spends its time waiting for weights, and several streams of them arrive half as fast
 * again as one. Returns how many columns it did. */
static int64_t run_one_row(const sn_gemm *job)
{
    enum { WIDTH = SN_ROW_PANELS * PANEL_COLS };
    tile sums[SN_ROW_PANELS];
    int64_t col = 0;
    for (; col + WIDTH <= job->cols && sum_row_of_panels(job, sums, col); col += WIDTH) {
        UNROLL
        for (int64_t panel = 0; panel < SN_ROW_PANELS; panel++)
            finish_tile(job, sums[panel], 1, PANEL_VECTORS, 0, col + panel * PANEL_COLS, LANES);
    }
    return col;
}

/* What to fetch in each turn of the inner loops. Thin layers make many short calls, so this is not
 * worked out where it is not needed. */
static uintptr_t share_of_turn(const sn_gemm *job, int64_t size, int64_t most)
{
    const int64_t row_tiles = sn_min(job->cols, PANEL_COLS) <= TILE_VECTORS * LANES / 2
                                  ? sn_divide_up(job->rows, 2L * TILE_HEIGHT)
                                  : sn_divide_up(job->rows, TILE_HEIGHT);
    const int64_t tiles = row_tiles * sn_divide_up(job->cols, PANEL_COLS);
    const int64_t turns = sn_max(tiles * job->taps * (job->steps / STEP_UNROLL), 1);
    return (uintptr_t)sn_min(sn_divide_up(size, turns), most);
}

/* A stream with nothing to fetch keeps asking for the weights, which are there already. */
INLINE prefetcher plan_prefetching(const sn_gemm *job)
{
    prefetcher ahead = { (uintptr_t)job->w, 0, (uintptr_t)job->w, 0 };
    if (job->next_weights.size > 0) {
        ahead.weights = job->next_weights.start;
        ahead.weights_step = share_of_turn(job, job->next_weights.size, CACHE_LINE);
    }
    if (job->next_input.step > 0) {
        ahead.input = job->next_input.start;
        ahead.input_step = (uintptr_t)job->next_input.step;
    } else if (job->next_input.size > 0) {
        ahead.input = job->next_input.start;
        ahead.input_step = share_of_turn(job, job->next_input.size, 2L * CACHE_LINE);
    } else if (ahead.weights_step == CACHE_LINE) {
        /* With few rows, a line for each turn is too little, so the idle stream helps. */
        ahead.weights_step = share_of_turn(job, job->next_weights.size, 3L * CACHE_LINE);
        if (ahead.weights_step > CACHE_LINE) {
            ahead.input = ahead.weights + CACHE_LINE;
            ahead.input_step = ahead.weights_step;
        }
    }
    return ahead;
}

/* The sum of a row's operands, as the kernel reads them. */
static uint32_t sum_row(const sn_gemm *job, int64_t row)
{
    const bits ones = splat_bits(0x01010101);
    bits sums = splat_bits(0);
    for (int64_t tap = 0; tap < job->taps; tap++) {
        const char *a = row_of(job, tap, row);
        int64_t at = 0;
        for (; at + LANES <= job->steps; at += LANES)
            sums = dot(sums, load_bits(a + at * SN_STEP_BYTES), ones);
        if (at == job->steps)
            continue;
        bits rest = splat_bits(0);
        memcpy(&rest, a + at * SN_STEP_BYTES, (size_t)(job->steps - at) * SN_STEP_BYTES);
        sums = dot(sums, rest, (bits)keep_first((floats)ones, job->steps - at, 0));
    }
    uint32_t sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static void add_weight_offsets(const sn_gemm *job)
{
    for (int64_t row = 0; row < job->rows; row++) {
        const uint32_t sum = sum_row(job, row);
        float *c = (float *)job->c + row * job->c_stride;
        for (int64_t col = 0; col < job->cols; col += LANES) {
            const bits sums = (bits)load_up_to(c + col, job->cols - col);
            store_up_to(c + col, (floats)(sums + sum * load_bits(job->weight_offsets + col)),
                        job->cols - col);
        }
    }
}

static void run_gemm(const sn_gemm_config *config, const sn_gemm *job)
{
    assert(job->rows > 0 && job->cols > 0 && job->taps > 0 && job->steps > 0);
    assert((job->indirection || (job->a && !job->zeros)) && job->w && job->c);
    assert(config->operand_type == SN_FLOAT32 || config->operand_type == SN_BFLOAT16 ||
           !job->residual || job->requantization);
    assert(!job->requantization || (config->requantizes && !job->weight_offsets));
    assert(config->operand_type == SN_BFLOAT16 || !(job->is_c_narrow || job->is_residual_narrow));
    assert(config->operand_type == (sn_type)OPERAND_TYPE);
    assert(!job->weight_offsets || config->operand_type == SN_UINT8);
    prefetcher ahead = plan_prefetching(job);
    const int64_t whole = job->cols / PANEL_COLS * PANEL_COLS, rest = job->cols - whole;
    const bool is_one_row = HAS_FLOAT_SUMS && job->rows == 1 && job->taps == 1 && !job->indirection;
    const int64_t done = is_one_row ? run_one_row(job) : 0;
    if (whole > done)
        run_columns(job, PANEL_VECTORS, (tile_range){ 0, 0, done, whole, LANES }, &ahead);
    if (rest > 0)
        run_columns(job, sn_divide_up(rest, LANES),
                    (tile_range){ 0, 0, whole, job->cols, (rest - 1) % LANES + 1 }, &ahead);
    if (!HAS_FLOAT_SUMS && job->weight_offsets)
        add_weight_offsets(job);
}
