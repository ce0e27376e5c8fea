#include "core/cpu/image.h"

#include <string.h>

#include "core/cpu/int8/int8.h"

sn_int8_image sn_lower_int8_image(sn_lowering *lowering, const sn_window *window)
{
    sn_int8_image image = { .view = sn_lower_channels_last(lowering), .taps = window->taps };
    const int missing = SN_IMAGE_AXES - window->rank;
    for (int axis = 0; axis < missing; axis++)
        image.axes[axis] = (sn_window_axis){ 1, 1, 1, 1, 1, 0, 0 };
    for (int axis = 0; axis < window->rank; axis++) {
        image.axes[missing + axis] = window->axes[axis];
        image.strides[missing + axis] = image.view.strides[2 + axis];
    }
    return image;
}

bool sn_row_stride(const sn_view *view, sn_axis_order order, int64_t *stride)
{
    const sn_view rows = sn_view_permute(view, order);
    *stride = 0;
    const bool is_even = sn_view_merges(&rows, 0, view->rank - 1, stride);
    *stride *= (int64_t)sn_type_size(view->type);
    return is_even;
}

/* The input under one row of the windows of neighbouring output pixels. */
typedef struct {
    const uint8_t *line; /* NULL if it is all padding */
    int64_t x;           /* of the first pixel's first tap */
    int64_t count;
} strip;

/* The strip for as many of the pixels as lie in one output row. `tap_row` counts through z and y.
 */
static strip strip_under(const sn_int8_image *image, sn_pixel_run run, int64_t tap_row)
{
    const sn_window_axis *x = &image->axes[SN_X];
    const int64_t col = run.first % x->output;
    strip result = { NULL, col * x->stride - x->pad_before, sn_min(run.count, x->output - col) };
    int64_t rest = run.first / x->output, offset = 0;
    for (int i = SN_Y; i >= SN_Z; i--) {
        const sn_window_axis *axis = &image->axes[i];
        const int64_t at = rest % axis->output * axis->stride +
                           tap_row % axis->kernel * axis->dilation - axis->pad_before;
        if (at < 0 || at >= axis->input)
            return result;
        offset += at * image->strides[i];
        rest /= axis->output;
        tap_row /= axis->kernel;
    }
    result.line =
        (const uint8_t *)sn_view_data(&image->view) + offset + rest * image->view.strides[0];
    return result;
}

void sn_point_at_taps(const sn_int8_image *image, sn_pixel_run run, const uint8_t *padding,
                      const uint8_t **pixels)
{
    const sn_window_axis x = image->axes[SN_X];
    const int64_t pitch = image->strides[SN_X];
    for (int64_t tap_row = 0; tap_row * x.kernel < image->taps; tap_row++)
        for (int64_t done = 0; done < run.count;) {
            const strip s =
                strip_under(image, (sn_pixel_run){ run.first + done, run.count - done }, tap_row);
            const int64_t width = s.line ? x.input : 0;
            for (int64_t tap = 0; tap < x.kernel; tap++) {
                const uint8_t **entries = pixels + (tap_row * x.kernel + tap) * run.count + done;
                for (int64_t i = 0, at = s.x + tap * x.dilation; i < s.count; i++, at += x.stride)
                    entries[i] = at >= 0 && at < width ? s.line + at * pitch : padding;
            }
            done += s.count;
        }
}

void sn_point_at_lines(const sn_int8_image *image, int64_t first, int64_t row_step,
                       const uint8_t *padding, const uint8_t **pixels)
{
    const int64_t pitch = image->strides[SN_X];
    for (int64_t tap_row = 0; tap_row * image->axes[SN_X].kernel < image->taps; tap_row++) {
        const strip s = strip_under(image, (sn_pixel_run){ first, 1 }, tap_row);
        const int64_t width = s.line ? image->axes[SN_X].input : 0;
        const int64_t end = s.x + row_step;
        int64_t at = s.x;
        for (; at < sn_min(0, end); at++)
            *pixels++ = padding;
        for (; at < sn_min(width, end); at++)
            *pixels++ = s.line + at * pitch;
        for (; at < end; at++)
            *pixels++ = padding;
    }
}

/* The first layer's runs are too short to be worth a call each. */
static inline void copy_run(uint8_t *to, const uint8_t *from, int64_t size)
{
    enum { WORD = 8, LONGEST_BY_WORDS = 32 };
    if (size < WORD || size > LONGEST_BY_WORDS) {
        memcpy(to, from, (size_t)size);
        return;
    }
    for (int64_t at = 0; at < size; at += WORD)
        memcpy(to + sn_min(at, size - WORD), from + sn_min(at, size - WORD), WORD);
}

static void gather_strip(const sn_int8_image *image, strip s, int64_t depth, uint8_t padding,
                         uint8_t *to)
{
    const sn_window_axis x = image->axes[SN_X];
    const int64_t pitch = image->strides[SN_X], width = s.line ? x.input : 0;
    const bool taps_adjoin = s.line && x.dilation == 1 && pitch == depth;
    for (int64_t i = 0; i < s.count; i++) {
        const int64_t left = s.x + i * x.stride;
        uint8_t *row = to + i * image->taps * depth;
        if (taps_adjoin && left >= 0 && left + x.kernel <= width) {
            copy_run(row, s.line + left * pitch, x.kernel * depth);
            continue;
        }
        for (int64_t tap = 0, at = left; tap < x.kernel; tap++, at += x.dilation)
            if (s.line && at >= 0 && at < width)
                memcpy(row + tap * depth, s.line + at * pitch, (size_t)depth);
            else
                memset(row + tap * depth, padding, (size_t)depth);
    }
}

void sn_gather_taps(const sn_int8_image *image, sn_pixel_run run, int64_t channel, int64_t depth,
                    uint8_t padding, uint8_t *to)
{
    const int64_t kernel_width = image->axes[SN_X].kernel;
    for (int64_t tap_row = 0; tap_row * kernel_width < image->taps; tap_row++)
        for (int64_t done = 0; done < run.count;) {
            strip s =
                strip_under(image, (sn_pixel_run){ run.first + done, run.count - done }, tap_row);
            if (s.line)
                s.line += channel;
            gather_strip(image, s, depth, padding,
                         to + (done * image->taps + tap_row * kernel_width) * depth);
            done += s.count;
        }
}
