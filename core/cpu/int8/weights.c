#include <string.h>

#include "core/base/bytes.h"
#include "core/base/memory.h"
#include "core/cpu/int8/int8.h"

enum { STEP_BYTES = 4, SIGN_BIT = 0x80 };

/* With fewer, Winograd's transforms and larger weights cost more than it saves. */
enum { FEWEST_WINOGRAD_CHANNELS = 32, FEWEST_WINOGRAD_PIXELS = 100 };
enum { MOST_WINOGRAD_DEPTH = INT32_MAX / (4 * 9 * UINT8_MAX * UINT8_MAX) };

typedef struct {
    const sn_integer_product *product;
    const uint8_t *source;
    uint8_t flip; /* makes a level unsigned */
    sn_int8_weights layout;
    int32_t *sums;
    uint8_t *data;
} packer;

static packer packer_for(const sn_node *node)
{
    const sn_tensor *w = &node->in[1]->tensor;
    return (packer){ .product = node->params,
                     .source = w->data,
                     .flip = w->type == SN_INT8 ? SIGN_BIT : 0 };
}

static int32_t unsigned_zero(const packer *p, int64_t col)
{
    return p->product->weight_zeros[col] + p->flip;
}

/* Weights less their zero point are sure to fit a byte only if that is the middle level. */
static int bytes_needed(const packer *p)
{
    for (int64_t col = 0; col < p->product->cols; col++)
        if (unsigned_zero(p, col) != SIGN_BIT)
            return 2;
    return 1;
}

/* Returns the sum of the column's weights. */
static inline int32_t pack_column(const packer *p, int64_t col, uint8_t *to, uint64_t size)
{
    const int64_t taps = p->product->window.taps, depth = p->product->depth;
    const int64_t stride = p->product->depth_stride;
    const uint64_t step_stride = (uint64_t)p->layout.kernels->panel_cols * STEP_BYTES;
    const uint8_t *from = p->source + col * p->product->col_stride, flip = p->flip;
    const int32_t zero = unsigned_zero(p, col);
    int32_t sum = 0;
    uint64_t at = 0;
    for (int64_t tap = 0; tap < taps; tap++)
        for (int64_t k = 0; k < depth; k++, at += size) {
            const int32_t weight = (from[(k * taps + tap) * stride] ^ flip) - zero;
            memcpy(to + at / STEP_BYTES * step_stride + at % STEP_BYTES, &weight, size);
            sum += weight;
        }
    return sum;
}

/* Twice Winograd's own transform of three weights, which makes it whole. */
static inline void transform_line(const int32_t *from, int64_t step, int32_t *to)
{
    to[0] = 2 * from[0];
    to[step] = from[0] + from[step] + from[2 * step];
    to[2 * step] = from[0] - from[step] + from[2 * step];
    to[3 * step] = 2 * from[2 * step];
}

/* Returns the sum of the weights. */
static int32_t pack_winograd_filter(const packer *p, int64_t col, int64_t k, uint8_t *to)
{
    const uint8_t *from = p->source + col * p->product->col_stride + 9 * k;
    const int64_t plane_bytes = p->layout.panel_bytes / SN_INT8_PLANES;
    int32_t weights[9], rows[12], planes[SN_INT8_PLANES], sum = 0;
    for (int tap = 0; tap < 9; tap++) {
        weights[tap] = (from[tap] ^ p->flip) - unsigned_zero(p, col);
        sum += weights[tap];
    }
    for (int64_t y = 0; y < 3; y++)
        transform_line(weights + 3 * y, 1, rows + 4 * y);
    for (int x = 0; x < 4; x++)
        transform_line(rows + x, 4, planes + x);
    for (int i = 0; i < SN_INT8_PLANES; i++)
        memcpy(to + i * plane_bytes, &planes[i], sizeof(int16_t));
    return sum;
}

static void pack_winograd_panel(const void *context, int64_t panel, int thread)
{
    (void)thread;
    const packer *p = context;
    const int64_t width = p->layout.kernels->panel_cols, first = panel * width;
    uint8_t *to = memset(p->data + panel * p->layout.panel_bytes, 0, (size_t)p->layout.panel_bytes);
    for (int64_t k = 0; k < p->product->depth; k++)
        for (int64_t i = 0; i < sn_min(width, p->product->cols - first); i++)
            p->sums[first + i] += pack_winograd_filter(
                p, first + i, k, to + (k / 2 * width + i) * STEP_BYTES + k % 2 * 2);
}

static void pack_panel(const void *context, int64_t panel, int thread)
{
    (void)thread;
    const packer *p = context;
    const sn_int8_kernels *kernels = p->layout.kernels;
    const int64_t group_cols = p->product->cols / p->product->groups;
    const int64_t in_group = panel % p->layout.panels_per_group * kernels->panel_cols;
    const int64_t first = panel / p->layout.panels_per_group * group_cols + in_group;
    uint8_t *to = p->data + panel * p->layout.panel_bytes;
    memset(to, 0, (size_t)p->layout.panel_bytes);
    for (int64_t i = 0; i < sn_min(kernels->panel_cols, group_cols - in_group); i++)
        p->sums[first + i] = kernels->operand_bytes == 1
                                 ? pack_column(p, first + i, to + i * STEP_BYTES, 1)
                                 : pack_column(p, first + i, to + i * STEP_BYTES, 2);
}

static void pack_depthwise(const packer *p, size_t size)
{
    const int64_t taps = p->product->window.taps, channels = p->product->cols;
    int32_t *to = memset(p->data, 0, size);
    for (int64_t c = 0; c < channels; c++)
        for (int64_t tap = 0; tap < taps; tap++) {
            to[tap * channels + c] = (p->source[c * taps + tap] ^ p->flip) - unsigned_zero(p, c);
            p->sums[c] += to[tap * channels + c];
        }
}

static sn_bytes key_of(sn_arena *arena, const packer *p)
{
    const sn_integer_product *product = p->product;
    const int64_t shape[] = { p->layout.method,    p->flip,        product->groups,
                              product->cols,       product->depth, product->col_stride,
                              product->window.taps };
    sn_bytes key = { .arena = arena };
    sn_bytes_add_address(&key, p->layout.kernels);
    sn_bytes_add_address(&key, p->source);
    sn_bytes_add(&key, shape, sizeof shape);
    sn_bytes_add(&key, product->weight_zeros, (size_t)product->cols * sizeof(int32_t));
    return key;
}

static bool suits_winograd(const sn_integer_product *product, const sn_int8_kernels *kernels)
{
    const sn_window *window = &product->window;
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].kernel != 3 || window->axes[i].stride != 1 ||
            window->axes[i].dilation != 1)
            return false;
    return window->rank == 2 && kernels->operand_bytes == 2 && product->groups == 1 &&
           product->depth % kernels->panel_cols == 0 && product->depth <= MOST_WINOGRAD_DEPTH &&
           sn_min(product->depth, product->cols) >= FEWEST_WINOGRAD_CHANNELS &&
           window->output_size >= FEWEST_WINOGRAD_PIXELS;
}

static sn_int8_weights layout_for(const sn_cpu *cpu, const packer *p)
{
    const sn_integer_product *product = p->product;
    if (product->groups > 1 && product->groups == product->cols && product->depth == 1)
        return (sn_int8_weights){ .method = SN_INT8_DEPTHWISE,
                                  .kernels = sn_choose_int8_kernels(cpu, 1) };
    const sn_int8_kernels *kernels = sn_choose_int8_kernels(cpu, bytes_needed(p));
    const bool is_winograd = suits_winograd(product, kernels);
    const int64_t terms = product->depth * (is_winograd ? 1 : product->window.taps);
    const int64_t steps = sn_divide_up(terms * kernels->operand_bytes, STEP_BYTES);
    return (sn_int8_weights){
        .method = is_winograd ? SN_INT8_WINOGRAD : SN_INT8_DIRECT,
        .kernels = kernels,
        .steps = steps,
        .panels_per_group = sn_divide_up(product->cols / product->groups, kernels->panel_cols),
        .panel_bytes =
            (is_winograd ? SN_INT8_PLANES : 1) * steps * kernels->panel_cols * STEP_BYTES,
    };
}

sn_int8_weights sn_lower_int8_weights(sn_lowering *lowering)
{
    const sn_value *source = lowering->node->in[1];
    sn_model *model = lowering->planning->model;
    packer p = packer_for(lowering->node);
    p.layout = layout_for(lowering->cpu, &p);
    const bool is_depthwise = p.layout.method == SN_INT8_DEPTHWISE;
    const int64_t cols = p.product->cols, panels = p.product->groups * p.layout.panels_per_group;
    const size_t sums_size =
        (size_t)sn_round_up((cols + SN_INT8_WIDEST_PANEL) * (int64_t)sizeof(int32_t), SN_ALIGNMENT);
    const size_t data_size =
        is_depthwise
            ? (size_t)(cols * p.product->window.taps + SN_INT8_WIDEST_PANEL) * sizeof(int32_t)
            : (size_t)(panels * p.layout.panel_bytes);
    const size_t size = sums_size + data_size;
    const sn_bytes key = key_of(lowering->arena, &p);
    if (lowering->arena->failed)
        return p.layout;

    uint8_t *memory = source->is_lasting ? sn_store_find(&model->store, key.data, key.size) : NULL;
    if (!memory) {
        memory = source->is_lasting ? sn_store_allocate(&model->store, size)
                                    : sn_arena_alloc(lowering->arena, size);
        lowering->arena->failed |= !memory;
        if (!memory)
            return p.layout;
        p.sums = memset(memory, 0, sums_size);
        p.data = memory + sums_size;
        if (is_depthwise)
            pack_depthwise(&p, data_size);
        else
            sn_parallel_for(lowering->cpu->pool, panels,
                            p.layout.method == SN_INT8_WINOGRAD ? pack_winograd_panel : pack_panel,
                            &p);
        if (source->is_lasting && !sn_store_add(&model->store, key.data, key.size, memory))
            lowering->arena->failed = true;
        if (source->is_lasting && sn_byte_size(&source->tensor) > SN_SMALL_CONSTANT)
            sn_model_release_pages(model, p.source, sn_byte_size(&source->tensor));
    }
    lowering->schedule->packed_bytes += size;
    p.layout.sums = (const void *)memory;
    p.layout.data = memory + sums_size;
    return p.layout;
}
