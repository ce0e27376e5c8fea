/* Tensors from typed numbers, from images, and from the tensors of files. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/engine/tensor/convert.h"
#include "formats/jobs/feed/parts.h"

#define SEPARATORS ", \t[]"

/* Returns where the number ends, or NULL if there is none. */
static const char *next_number(const char *text, sn_typed_number *number)
{
    text += strspn(text, SEPARATORS);
    const size_t length = strcspn(text, SEPARATORS);
    const bool is_true = length == strlen("true") && strncasecmp(text, "true", length) == 0;
    if (is_true || (length == strlen("false") && strncasecmp(text, "false", length) == 0)) {
        *number = (sn_typed_number){ is_true, is_true, true };
        return text + length;
    }
    char *real_end, *whole_end;
    number->real = strtod(text, &real_end);
    number->whole = strtoll(text, &whole_end, 10);
    number->is_whole = whole_end == real_end && (double)number->whole == number->real;
    return length > 0 && real_end == text + length ? real_end : NULL;
}

int64_t sn_feed_count_numbers(const char *text)
{
    int64_t count = 0;
    sn_typed_number unused;
    for (; text[strspn(text, SEPARATORS)]; count++) {
        text = next_number(text, &unused);
        if (!text)
            return 0;
    }
    return count;
}

sn_status sn_feed_make_tensor(const sn_port *port, sn_tensor **out, sn_error *error)
{
    const sn_type type = port->type == SN_NONE ? SN_FLOAT32 : port->type;
    if (sn_tensor_create(NULL, type, port->rank, port->dims, out, error) == SN_OK)
        return SN_OK;
    return sn_error_prefix(error, "input '%s'", port->name);
}

bool sn_feed_store_number(sn_tensor *tensor, int64_t index, sn_typed_number number)
{
    if (number.is_whole)
        sn_tensor_write_ints(tensor, index, 1, &number.whole);
    else
        sn_tensor_write_doubles(tensor, index, 1, &number.real);
    double stored;
    sn_tensor_read_doubles(tensor, index, 1, &stored);
    return sn_type_is_float(sn_tensor_type(tensor)) || stored == number.real;
}

/* The last open axis takes the numbers that the others leave. Returns the count of elements. */
static double spread_over_open_axes(sn_port *port, int64_t count)
{
    if (port->rank < 0) {
        port->rank = count > 1;
        port->dims[0] = -1;
    }
    double product = 1;
    int last_open = -1;
    for (int axis = 0; axis < port->rank; axis++) {
        if (port->dims[axis] < 0) {
            port->dims[axis] = 1;
            last_open = axis;
        }
        product *= (double)port->dims[axis];
    }
    if (last_open < 0 || product < 1 || product > (double)count)
        return product;
    port->dims[last_open] = count / (int64_t)product;
    return product * (double)port->dims[last_open];
}

static sn_status make_string(const char *text, sn_port port, sn_tensor **out, sn_error *error)
{
    spread_over_open_axes(&port, 1);
    sn_status status = sn_feed_make_tensor(&port, out, error);
    for (int64_t i = 0; status == SN_OK && i < sn_tensor_count(*out); i++)
        status = sn_tensor_set_string(*out, i, text, strlen(text), error);
    return status;
}

/* One number fills the tensor, and one entry's numbers fill the batch. */
sn_status sn_feed_make_numbers(const char *text, sn_port port, sn_tensor **out, sn_error *error)
{
    if (port.type == SN_STRING)
        return make_string(text, port, out, error);
    const sn_shape_text shape = sn_dims_text(port.rank < 0 ? 0 : port.rank, port.dims);
    const int64_t count = sn_feed_count_numbers(text);
    const double needed = spread_over_open_axes(&port, count);
    const bool is_one_entry = port.rank > 1 && (double)count * (double)port.dims[0] == needed;
    if (count == 0 || (count != 1 && (double)count != needed && !is_one_entry))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%" PRId64 " numbers do not fit the input '%s', which is %s", count,
                       port.name, shape.text);

    const sn_status status = sn_feed_make_tensor(&port, out, error);
    const char *at = text;
    for (int64_t i = 0; status == SN_OK && i < sn_tensor_count(*out); i++) {
        sn_typed_number number;
        at = next_number(i % count == 0 ? text : at, &number);
        if (!sn_feed_store_number(*out, i, number))
            return sn_fail(error, SN_BAD_ARGUMENT, "the input '%s' is %s, which cannot hold %g",
                           port.name, sn_type_name(port.type), number.real);
    }
    return status;
}

sn_status sn_feed_make_copy(const sn_feed *feed, const sn_tensor *tensor, const sn_port *port,
                            const char *path, sn_tensor **out, sn_error *error)
{
    const sn_type type = sn_tensor_type(tensor);
    if (type == port->type || !sn_type_is_number(type) || !sn_type_is_number(port->type))
        return sn_tensor_clone(NULL, tensor, out, error);

    if (sn_tensor_create(NULL, port->type, sn_tensor_rank(tensor), sn_tensor_dims(tensor), out,
                         error) != SN_OK)
        return error->status;
    for (int64_t i = 0; i < sn_tensor_count(tensor); i++) {
        sn_typed_number number = { .is_whole = sn_type_is_integer(type) && type != SN_UINT64 };
        sn_tensor_read_doubles(tensor, i, 1, &number.real);
        sn_tensor_read_ints(tensor, i, 1, &number.whole);
        if (!sn_feed_store_number(*out, i, number))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "%s holds %s, but the input '%s' is %s, which cannot hold its %g", path,
                           sn_type_name(type), port->name, sn_type_name(port->type), number.real);
    }
    feed->asked.messages->note("%s holds %s; converted to %s for the input '%s'", path,
                               sn_type_name(type), sn_type_name(port->type), port->name);
    return SN_OK;
}

void sn_feed_settle_image_axes(sn_port *port, const sn_preprocess *preprocess, int width,
                               int height)
{
    const int channels = sn_channels_count(preprocess->channels);
    const int64_t planar[] = { 1, channels, height, width };
    const int64_t interleaved[] = { 1, height, width, channels };
    if (port->rank < 0)
        *port = (sn_port){ port->name, port->type, .rank = 4, .dims = { -1, -1, -1, -1 } };
    /* A grey image may do without its channel axis. */
    const bool is_planar = preprocess->layout == SN_IMAGE_NCHW || port->rank == 2 ||
                           (channels == 1 && port->rank == 3 && port->dims[2] != 1);
    for (int axis = 0; axis < port->rank; axis++) {
        const int place = axis - port->rank + 4;
        if (port->dims[axis] < 0)
            port->dims[axis] = place < 0 ? 1 : (is_planar ? planar : interleaved)[place];
    }
}

static sn_status place_image(const sn_pixels *pixels, sn_preprocess *preprocess, sn_port *port,
                             sn_error *error)
{
    const int height_axis = port->rank - (preprocess->layout == SN_IMAGE_NCHW ? 2 : 3);
    const int64_t *size = height_axis >= 0 ? &port->dims[height_axis] : (int64_t[]){ -1, -1 };
    if (port->rank >= 4 && size[0] > 0 && size[1] > 0 && size[0] <= SN_MAX_IMAGE_SIDE &&
        size[1] <= SN_MAX_IMAGE_SIDE &&
        (size[0] != preprocess->height || size[1] != preprocess->width)) {
        preprocess->height = (int)size[0];
        preprocess->width = (int)size[1];
        if (preprocess->fit == SN_FIT_LETTERBOX_RECT)
            preprocess->fit = SN_FIT_LETTERBOX;
    }
    sn_placement placement;
    const sn_status status =
        sn_placement_compute(preprocess, pixels->width, pixels->height, &placement, error);
    if (status == SN_OK)
        sn_feed_settle_image_axes(port, preprocess, placement.width, placement.height);
    return status;
}

static sn_status convert_image(const sn_feed *feed, sn_pixels pixels, sn_preprocess *preprocess,
                               sn_port *port, sn_tensor **out, sn_error *error)
{
    if (place_image(&pixels, preprocess, port, error) != SN_OK)
        return sn_error_prefix(error, "input '%s'", port->name);
    if (sn_feed_check_size(feed, port, error) != SN_OK ||
        sn_feed_make_tensor(port, out, error) != SN_OK)
        return error->status;
    const int64_t batch = port->rank >= 4 ? port->dims[0] : 1;
    for (int64_t entry = 0; entry < batch; entry++)
        if (sn_pixels_to_tensor(NULL, &pixels, preprocess, *out, entry, NULL, error) != SN_OK)
            return sn_error_prefix(error, "input '%s'", port->name);
    return SN_OK;
}

sn_status sn_feed_make_image(sn_feed *feed, const char *path, sn_port port, sn_tensor **out,
                             sn_error *error)
{
    const sn_setup *setup;
    sn_preprocess preprocess;
    sn_image *image;
    if (feed->asked.set_up(feed->asked.context, &setup, error) != SN_OK ||
        sn_setup_check_images(setup, error) != SN_OK ||
        sn_setup_preprocess(setup, port.name, &preprocess, error) != SN_OK ||
        sn_image_create(NULL, &image, error) != SN_OK)
        return error->status;

    sn_decode_options decoding = sn_setup_decoding(setup, port.name);
    decoding.max_pixels = feed->asked.image_limits.max_pixels;
    decoding.max_jpeg_scans = feed->asked.image_limits.max_jpeg_scans;
    feed->has_unreadable_image = sn_image_read(image, path, &decoding, NULL, error) != SN_OK;
    const sn_status status =
        feed->has_unreadable_image
            ? sn_error_prefix(error, "%s", path)
            : convert_image(feed, sn_image_pixels(image), &preprocess, &port, out, error);
    sn_image_destroy(image);
    return status;
}
