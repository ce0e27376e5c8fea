#include "core/engine/cpu/gemm/indirection.h"

sn_view sn_lower_channels_last(sn_lowering *lowering)
{
    const sn_value *x = lowering->node->in[0];
    return sn_lower_contiguous(lowering, x, 1, sn_order_channels_last(x->tensor.rank));
}

sn_image_input sn_image_input_of(const sn_view *view, const sn_window *window, sn_buffer *padding)
{
    const int64_t size = (int64_t)sn_type_size(view->type);
    sn_image_input image = {
        .buffer = view->buffer,
        .type = view->type,
        .offset = view->offset * size,
        .batch = view->dims[0],
        .channels = view->dims[1],
        .batch_stride = view->strides[0] * size,
        .padding = padding,
    };
    for (int axis = 0; axis < SN_IMAGE_AXES; axis++) {
        const int own = axis - (SN_IMAGE_AXES - window->rank);
        image.axes[axis] = own < 0 ? (sn_window_axis){ 1, 1, 1, 1, 1, 0, 0 } : window->axes[own];
        image.strides[axis] = own < 0 ? 0 : view->strides[own + 2] * size;
    }
    return image;
}

sn_access sn_image_access(const sn_image_input *image)
{
    const int64_t line_bytes = image->strides[SN_Y];
    const bool is_even =
        image->batch == 1 || image->batch_stride == line_bytes * image->axes[SN_Y].input;
    return (sn_access){ image->buffer, is_even ? line_bytes : 0 };
}

sn_bands sn_image_bands(const sn_image_input *image, int64_t pitch, sn_band_fn *run)
{
    return (sn_bands){
        .run = sn_is_volume(image) ? NULL : run,
        .batch = image->batch,
        .width = image->axes[SN_X].output,
        .line_bytes = image->axes[SN_X].output * pitch,
        .halo = image->axes[SN_Y],
        .grain = 1,
    };
}

/* Entry i is pixel x + i * step of `line`, which is NULL if the whole line is padding. */
static void point_at_run(const sn_image_input *image, const char *line, int64_t x, int64_t step,
                         int64_t count, const void **pixels)
{
    const void *const padding = image->padding->bytes;
    const int64_t width = line ? image->axes[SN_X].input : 0, stride = image->strides[SN_X];
    int64_t begin = 0, end = count;
    for (; begin < end && x + begin * step < 0; begin++)
        pixels[begin] = padding;
    for (; end > begin && x + (end - 1) * step >= width; end--)
        pixels[end - 1] = padding;
    for (int64_t i = begin; i < end; i++)
        pixels[i] = line + (x + i * step) * stride;
}

static const char *line_at(const sn_image_input *image, int64_t entry, int64_t z, int64_t y,
                           const sn_thread *thread)
{
    if (z < 0 || z >= image->axes[SN_Z].input || y < 0 || y >= image->axes[SN_Y].input)
        return NULL;
    const int64_t offset = sn_pixel_offset(image, entry, y, 0) + z * image->strides[SN_Z];
    return sn_buffer_at(image->buffer, offset, thread);
}

static int64_t source_of(const sn_window_axis *axis, int64_t output, int64_t tap)
{
    return output * axis->stride + tap * axis->dilation - axis->pad_before;
}

void sn_point_at_taps(const sn_image_input *image, int64_t first, int64_t count,
                      const void **pixels, const sn_thread *thread)
{
    const sn_window_axis *z = &image->axes[SN_Z], *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    for (int64_t done = 0; done < count;) {
        const int64_t line = (first + done) / x->output, col = (first + done) % x->output;
        const int64_t plane = line / y->output, row = line % y->output;
        const int64_t entry = plane / z->output, slice = plane % z->output;
        const int64_t run = sn_min(count - done, x->output - col);
        const void **entries = pixels + done;
        for (int64_t kz = 0; kz < z->kernel; kz++)
            for (int64_t ky = 0; ky < y->kernel; ky++) {
                const char *source =
                    line_at(image, entry, source_of(z, slice, kz), source_of(y, row, ky), thread);
                for (int64_t kx = 0; kx < x->kernel; kx++, entries += count)
                    point_at_run(image, source, source_of(x, col, kx), x->stride, run, entries);
            }
        done += run;
    }
}

void sn_point_at_patch(const sn_image_input *image, const sn_patch *patch, const void **pixels,
                       const sn_thread *thread)
{
    const int64_t top = patch->top - image->axes[SN_Y].pad_before;
    const int64_t left = patch->left - image->axes[SN_X].pad_before;
    const sn_window_axis *z = &image->axes[SN_Z];
    const int64_t entry = patch->entry / z->output;
    const int64_t slice = source_of(z, patch->entry % z->output, patch->z_tap);
    for (int64_t y = 0; y < patch->height; y++)
        point_at_run(image, line_at(image, entry, slice, top + y, thread), left, 1, patch->width,
                     pixels + y * patch->width);
}
