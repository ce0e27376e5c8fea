#include "core/cpu/image.h"

enum {
    WIDEST_BAND = 36 * SN_DEPTHWISE_RUN,
    TALLEST_BAND = 16,
    FARTHEST_REACH = 256, /* of a window, or a stride, in pixels */
};

sn_view sn_lower_channels_last(sn_lowering *lowering)
{
    const sn_value *x = lowering->node->in[0];
    return sn_lower_contiguous(lowering, x, 1, sn_order_channels_last(x->tensor.rank));
}

sn_image_input sn_lower_image(sn_lowering *lowering, const sn_view *view, const sn_window *window,
                              float padding)
{
    sn_image_input image = {
        .buffer = view->buffer,
        .offset = view->offset,
        .batch = view->dims[0],
        .channels = view->dims[1],
        .batch_stride = view->strides[0],
    };
    for (int axis = 0; axis < SN_IMAGE_AXES; axis++) {
        const int own = axis - (SN_IMAGE_AXES - window->rank);
        image.axes[axis] = own < 0 ? (sn_window_axis){ 1, 1, 1, 1, 1, 0, 0 } : window->axes[own];
        image.strides[axis] = own < 0 ? 0 : view->strides[own + 2];
    }
    float *pixel = sn_arena_array(lowering->arena, image.channels, sizeof *pixel);
    for (int64_t c = 0; pixel && padding != 0 && c < image.channels; c++)
        pixel[c] = padding;
    image.padding = pixel;
    return image;
}

/* Entry i is pixel x + i * step of `line`, which is NULL if the whole line is padding. */
static void fill_run(const sn_image_input *image, const float *line, int64_t x, int64_t step,
                     int64_t count, const float **table)
{
    const float *const padding = image->padding;
    const int64_t width = line ? image->axes[SN_X].input : 0, stride = image->strides[SN_X];
    int64_t begin = 0, end = count;
    for (; begin < end && x + begin * step < 0; begin++)
        table[begin] = padding;
    for (; end > begin && x + (end - 1) * step >= width; end--)
        table[end - 1] = padding;
    for (int64_t i = begin; i < end; i++)
        table[i] = line + (x + i * step) * stride;
}

static const float *line_at(const sn_image_input *image, int64_t entry, int64_t z, int64_t y)
{
    if (z < 0 || z >= image->axes[SN_Z].input || y < 0 || y >= image->axes[SN_Y].input)
        return NULL;
    return (const float *)image->buffer->bytes + image->offset + entry * image->batch_stride +
           z * image->strides[SN_Z] + y * image->strides[SN_Y];
}

static int64_t source_of(const sn_window_axis *axis, int64_t output, int64_t tap)
{
    return output * axis->stride + tap * axis->dilation - axis->pad_before;
}

void sn_fill_tap_table(const sn_image_input *image, int64_t first, int64_t count,
                       const float **table)
{
    const sn_window_axis *z = &image->axes[SN_Z], *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    for (int64_t done = 0; done < count;) {
        const int64_t line = (first + done) / x->output, col = (first + done) % x->output;
        const int64_t plane = line / y->output, row = line % y->output;
        const int64_t entry = plane / z->output, slice = plane % z->output;
        const int64_t run = sn_min(count - done, x->output - col);
        const float **entries = table + done;
        for (int64_t kz = 0; kz < z->kernel; kz++)
            for (int64_t ky = 0; ky < y->kernel; ky++) {
                const float *source =
                    line_at(image, entry, source_of(z, slice, kz), source_of(y, row, ky));
                for (int64_t kx = 0; kx < x->kernel; kx++, entries += count)
                    fill_run(image, source, source_of(x, col, kx), x->stride, run, entries);
            }
        done += run;
    }
}

void sn_fill_pixel_table(const sn_image_input *image, const sn_patch *patch, const float **table)
{
    const int64_t top = patch->top - image->axes[SN_Y].pad_before;
    const int64_t left = patch->left - image->axes[SN_X].pad_before;
    for (int64_t y = 0; y < patch->height; y++)
        fill_run(image, line_at(image, patch->entry, 0, top + y), left, 1, patch->width,
                 table + y * patch->width);
}

/* The input pixels under `outputs` neighbouring windows. */
static int64_t reach(const sn_window_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
}

bool sn_can_band(const sn_window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (reach(&window->axes[i], 1) > FARTHEST_REACH || window->axes[i].stride > FARTHEST_REACH)
            return false;
    return window->rank <= 2;
}

sn_banding sn_plan_bands(const sn_cpu *cpu, const sn_image_input *image)
{
    return sn_plan_bands_within(cpu, image, (sn_band_limits){ WIDEST_BAND, 1, TALLEST_BAND });
}

sn_banding sn_plan_bands_within(const sn_cpu *cpu, const sn_image_input *image,
                                sn_band_limits limits)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t rows = image->batch * y->output;
    const int64_t work = 4 * rows * x->output * image->channels * sn_image_taps(image);
    sn_banding banding = { .band_cols = sn_min(x->output, limits.widest) };
    const int64_t wanted =
        sn_clamp(rows / sn_tasks_wanted(cpu, work), sn_divide_up(limits.shortest, y->stride),
                 sn_divide_up(limits.tallest, y->stride));
    banding.band_rows = sn_min(wanted, y->output);
    banding.task_count = image->batch * sn_divide_up(y->output, banding.band_rows) *
                         sn_divide_up(x->output, banding.band_cols);
    banding.table_width = reach(x, sn_round_up(banding.band_cols, SN_DEPTHWISE_RUN));
    banding.table_size = reach(y, banding.band_rows) * banding.table_width;
    return banding;
}

sn_band sn_open_band(const sn_image_input *image, const sn_banding *banding, int64_t task,
                     const float **table)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t across = sn_divide_up(x->output, banding->band_cols);
    const int64_t down = sn_divide_up(y->output, banding->band_rows);
    sn_band band = { .row = task / across % down * banding->band_rows,
                     .col = task % across * banding->band_cols };
    band.rows = sn_min(banding->band_rows, y->output - band.row);
    band.cols = sn_min(banding->band_cols, x->output - band.col);
    band.patch =
        (sn_patch){ task / across / down, band.row * y->stride, band.col * x->stride,
                    reach(y, band.rows), reach(x, sn_round_up(band.cols, SN_DEPTHWISE_RUN)) };
    band.first_pixel = (band.patch.entry * y->output + band.row) * x->output + band.col;
    band.job = (sn_window_row){
        .pixels = table,
        .row_step = y->dilation * band.patch.width,
        .kernel_height = y->kernel,
        .kernel_width = x->kernel,
        .stride = x->stride,
        .dilation = x->dilation,
        .count = band.cols,
        .channels = image->channels,
    };
    sn_fill_pixel_table(image, &band.patch, table);
    return band;
}
