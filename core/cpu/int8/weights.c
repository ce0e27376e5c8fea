#include <string.h>

#include "core/base/bytes.h"
#include "core/base/memory.h"
#include "core/cpu/int8/int8.h"

enum { STEP_BYTES = 4, SIGN_BIT = 0x80 };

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

static sn_bytes key_of(sn_arena *arena, const packer *p, bool is_depthwise)
{
    const sn_integer_product *product = p->product;
    const int64_t shape[] = { is_depthwise,        p->flip,        product->groups,
                              product->cols,       product->depth, product->col_stride,
                              product->window.taps };
    sn_bytes key = { .arena = arena };
    sn_bytes_add_address(&key, p->layout.kernels);
    sn_bytes_add_address(&key, p->source);
    sn_bytes_add(&key, shape, sizeof shape);
    sn_bytes_add(&key, product->weight_zeros, (size_t)product->cols * sizeof(int32_t));
    return key;
}

static sn_int8_weights layout_for(const sn_cpu *cpu, const packer *p, bool is_depthwise)
{
    const sn_integer_product *product = p->product;
    const sn_int8_kernels *kernels =
        sn_choose_int8_kernels(cpu, is_depthwise ? 1 : bytes_needed(p));
    const int64_t row_bytes = product->depth * product->window.taps * kernels->operand_bytes;
    const int64_t steps = sn_divide_up(row_bytes, STEP_BYTES);
    return (sn_int8_weights){
        .kernels = kernels,
        .steps = steps,
        .panels_per_group = sn_divide_up(product->cols / product->groups, kernels->panel_cols),
        .panel_bytes = steps * kernels->panel_cols * STEP_BYTES,
    };
}

sn_int8_weights sn_lower_int8_weights(sn_lowering *lowering, bool is_depthwise)
{
    const sn_value *source = lowering->node->in[1];
    sn_model *model = lowering->planning->model;
    packer p = packer_for(lowering->node);
    p.layout = layout_for(lowering->cpu, &p, is_depthwise);
    const int64_t cols = p.product->cols, panels = p.product->groups * p.layout.panels_per_group;
    const size_t sums_size =
        (size_t)sn_round_up((cols + SN_INT8_WIDEST_PANEL) * (int64_t)sizeof(int32_t), SN_ALIGNMENT);
    const size_t data_size =
        is_depthwise
            ? (size_t)(cols * p.product->window.taps + SN_INT8_WIDEST_PANEL) * sizeof(int32_t)
            : (size_t)(panels * p.layout.panel_bytes);
    const size_t size = sums_size + data_size;
    const sn_bytes key = key_of(lowering->arena, &p, is_depthwise);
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
            sn_parallel_for(lowering->cpu->pool, panels, pack_panel, &p);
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
