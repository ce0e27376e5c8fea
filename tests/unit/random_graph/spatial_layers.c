/* Convolutions, pools, resizing and sampling, with every attribute. */
#include <math.h>

#include "core/engine/ops/move/move.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/ops/window/window.h"
#include "tests/unit/random_graph/layers.h"

typedef struct {
    int rank;
    int64_t taps;
    int64_t kernel[SN_MAX_RANK], strides[SN_MAX_RANK], dilations[SN_MAX_RANK];
    int64_t pads[2 * SN_MAX_RANK];
    const char *auto_pad;
} geometry;

/* The shapes that networks are made of, and that have kernels of their own. */
static void choose_common(sn_random_graph *g, geometry *window)
{
    static const int64_t sizes[] = { 1, 1, 1, 2, 3, 3, 3, 3, 5, 7 };
    const int64_t size = SN_ANY_OF(g, sizes), stride = sn_one_in(g, 4) ? 2 : 1;
    const int64_t pad = sn_one_in(g, 5) ? 0 : (size - 1) / 2;
    for (int i = 0; i < window->rank; i++) {
        window->kernel[i] = size;
        window->strides[i] = stride;
        window->dilations[i] = 1;
        window->pads[i] = window->pads[window->rank + i] = pad;
    }
}

/* A pool's windows must each reach the input, or its maximum would be infinite. */
static void choose_odd(sn_random_graph *g, const sn_tensor *x, bool is_pool, geometry *window)
{
    for (int i = 0; i < window->rank; i++) {
        window->kernel[i] = sn_roll(g, 1, 4);
        window->strides[i] = sn_one_in(g, 2) ? 1 : sn_roll(g, 1, 3);
        window->dilations[i] = sn_one_in(g, 3) ? sn_roll(g, 2, 3) : 1;
        if (is_pool)
            window->dilations[i] = sn_min(window->dilations[i], x->dims[i + 2]);
        window->pads[i] = sn_roll(g, 0, window->kernel[i] - is_pool);
        window->pads[window->rank + i] = sn_roll(g, 0, window->kernel[i] - is_pool);
    }
}

static geometry choose_geometry(sn_random_graph *g, const sn_tensor *x, bool is_pool)
{
    geometry window = { .rank = x->rank - 2, .taps = 1 };
    if (sn_one_in(g, 3))
        choose_odd(g, x, is_pool, &window);
    else
        choose_common(g, &window);
    window.auto_pad = sn_auto_pad_names[sn_one_in(g, 6) ? sn_roll(g, 1, 3) : 0];
    for (int i = 0; i < window.rank; i++)
        window.taps *= window.kernel[i];
    return window;
}

#define GEOMETRY_ATTRIBUTES(window)                                                                \
    SN_INTS("kernel_shape", (window).kernel, (window).rank),                                       \
        SN_INTS("strides", (window).strides, (window).rank),                                       \
        SN_INTS("dilations", (window).dilations, (window).rank),                                   \
        SN_INTS("pads", (window).pads, 2 * (int64_t)(window).rank),                                \
        SN_TEXT("auto_pad", (window).auto_pad)

typedef struct {
    int64_t groups, channels, filters; /* the latter two in each group */
} grouping;

static grouping choose_grouping(sn_random_graph *g, int64_t channels)
{
    if (sn_one_in(g, 4))
        return (grouping){ channels, 1, sn_one_in(g, 4) ? sn_roll(g, 2, 3) : 1 };
    int64_t groups = sn_one_in(g, 4) ? sn_roll(g, 2, 8) : 1;
    while (channels % groups)
        groups--;
    const int64_t filters = sn_one_in(g, 3) ? channels : sn_random_channels(g);
    return (grouping){ groups, channels / groups, sn_divide_up(filters, groups) };
}

static sn_value *filters_of(sn_random_graph *g, int64_t first, int64_t second,
                            const geometry *window, int64_t channels)
{
    int64_t dims[SN_MAX_RANK] = { first, second };
    for (int i = 0; i < window->rank; i++)
        dims[i + 2] = window->kernel[i];
    const float spread = sqrtf(3 / (float)(channels * window->taps));
    return sn_random_operand(g, (sn_ints){ dims, window->rank + 2 }, spread);
}

static sn_value *bias_of(sn_random_graph *g, grouping split)
{
    return sn_one_in(g, 3) ? NULL : sn_random_operand(g, SN_DIMS(split.groups * split.filters), 1);
}

sn_value *sn_random_conv(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank < 3)
        return NULL;
    const geometry window = choose_geometry(g, &x->tensor, false);
    const grouping split = choose_grouping(g, x->tensor.dims[1]);
    sn_value *w =
        filters_of(g, split.groups * split.filters, split.channels, &window, split.channels);
    return sn_build(&g->builder, &sn_op_conv, SN_VALUES(x, w, bias_of(g, split)),
                    SN_ATTRIBUTES(GEOMETRY_ATTRIBUTES(window), SN_INT("group", split.groups)));
}

sn_value *sn_random_quantized_conv(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank < 3)
        return NULL;
    const geometry window = choose_geometry(g, &x->tensor, false);
    const grouping split = choose_grouping(g, x->tensor.dims[1]);
    int64_t dims[SN_MAX_RANK] = { split.groups * split.filters, split.channels };
    for (int i = 0; i < window.rank; i++)
        dims[i + 2] = window.kernel[i];
    /* Others would be left to floats, and so perhaps to Winograd's rounding. */
    const bool may_vary = (split.channels == 1 && split.filters == 1) || window.taps == 1;
    x = may_vary && sn_one_in(g, 3) ? sn_requantize(g, x, 1) : sn_dequantized(g, x);
    return sn_build_quantized_gemm(
        g, &sn_op_conv, x, (sn_ints){ dims, window.rank + 2 },
        SN_ATTRIBUTES(GEOMETRY_ATTRIBUTES(window), SN_INT("group", split.groups)));
}

sn_value *sn_random_conv_transpose(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank < 3)
        return NULL;
    geometry window = choose_geometry(g, &x->tensor, false);
    const grouping split = choose_grouping(g, x->tensor.dims[1]);
    const bool upsamples = sn_one_in(g, 3);
    int64_t extension[SN_MAX_RANK];
    for (int i = 0; i < window.rank; i++) {
        window.strides[i] = upsamples ? sn_min(window.kernel[i], 2) : window.strides[i];
        extension[i] = sn_one_in(g, 3) ? sn_roll(g, 0, window.strides[i] - 1) : 0;
    }
    sn_value *w = filters_of(g, x->tensor.dims[1], split.filters, &window, split.channels);
    return sn_build(&g->builder, &sn_op_conv_transpose, SN_VALUES(x, w, bias_of(g, split)),
                    SN_ATTRIBUTES(GEOMETRY_ATTRIBUTES(window), SN_INT("group", split.groups),
                                  SN_INTS("output_padding", extension, window.rank)));
}

sn_value *sn_random_pool(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank < 3)
        return NULL;
    const geometry window = choose_geometry(g, &x->tensor, true);
    const bool is_exact = g->kind.mix == SN_QUANTIZED_LAYERS;
    const sn_op *op = is_exact || sn_one_in(g, 2) ? &sn_op_max_pool : &sn_op_average_pool;
    const bool ceil_mode = sn_one_in(g, 3), count_include_pad = sn_one_in(g, 2);
    return sn_build(&g->builder, op, SN_VALUES(x),
                    SN_ATTRIBUTES(GEOMETRY_ATTRIBUTES(window), SN_INT("ceil_mode", ceil_mode),
                                  SN_INT("count_include_pad", count_include_pad)));
}

static sn_value *choose_target(sn_random_graph *g, const sn_tensor *x, bool as_scales)
{
    static const float factors[] = { 2, 2, 2, 3, 0.5F, 1.5F, 0.7F, 1 };
    const int first = sn_one_in(g, 10) ? 0 : (int)sn_min(2, x->rank - 1);
    const float common = sn_one_in(g, 2) ? 2 : 0;
    float scales[SN_MAX_RANK];
    int64_t sizes[SN_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++) {
        const float factor = common != 0 ? common : SN_ANY_OF(g, factors);
        scales[axis] = axis < first ? 1 : factor;
        sizes[axis] = (int64_t)ceilf(scales[axis] * (float)x->dims[axis]);
    }
    const sn_tensor list = { SN_FLOAT32, 1, { x->rank }, scales, NULL };
    return as_scales ? sn_build_constant(&g->builder, &list)
                     : sn_build_ints(&g->builder, sizes, x->rank);
}

sn_value *sn_random_resize(sn_random_graph *g, sn_value *x)
{
    static const char *const modes[] = { "nearest", "nearest", "linear", "linear", "cubic" };
    static const char *const transforms[] = { "half_pixel", "asymmetric", "align_corners",
                                              "pytorch_half_pixel", "half_pixel_symmetric" };
    static const char *const roundings[] = { "floor", "ceil", "round_prefer_floor",
                                             "round_prefer_ceil" };
    const char *mode = g->kind.mix == SN_QUANTIZED_LAYERS ? "nearest" : SN_ANY_OF(g, modes);
    const char *transform = SN_ANY_OF(g, transforms);
    const char *rounding = SN_ANY_OF(g, roundings);
    const bool as_scales = sn_one_in(g, 2), antialias = sn_one_in(g, 6);
    sn_value *target = choose_target(g, &x->tensor, as_scales);
    return sn_build(&g->builder, &sn_op_resize,
                    SN_VALUES(x, NULL, as_scales ? target : NULL, as_scales ? NULL : target),
                    SN_ATTRIBUTES(SN_TEXT("mode", mode), SN_TEXT("nearest_mode", rounding),
                                  SN_TEXT("coordinate_transformation_mode", transform),
                                  SN_INT("antialias", antialias)));
}

/* Half of the grids are transposed views, as the flow fields that networks compute are. */
sn_value *sn_random_grid_sample(sn_random_graph *g, sn_value *x)
{
    static const char *const paddings[] = { "zeros", "zeros", "border", "reflection" };
    if (x->tensor.rank != 4)
        return NULL;
    const int64_t *dims = x->tensor.dims;
    const int64_t height = sn_one_in(g, 2) ? dims[2] : sn_roll(g, 1, 20);
    const int64_t width = sn_one_in(g, 2) ? dims[3] : sn_roll(g, 1, 20);
    const bool is_planar = sn_one_in(g, 2), align_corners = sn_one_in(g, 2);
    const char *padding = SN_ANY_OF(g, paddings);
    sn_value *grid = sn_random_operand(
        g, is_planar ? SN_DIMS(dims[0], 2, height, width) : SN_DIMS(dims[0], height, width, 2),
        1.3F);
    if (is_planar)
        grid = sn_build(&g->builder, &sn_op_transpose, SN_VALUES(grid),
                        SN_ATTRIBUTES(SN_INTS("perm", ((const int64_t[]){ 0, 2, 3, 1 }), 4)));
    return sn_build(
        &g->builder, &sn_op_grid_sample, SN_VALUES(x, grid),
        SN_ATTRIBUTES(SN_TEXT("padding_mode", padding), SN_INT("align_corners", align_corners)));
}
