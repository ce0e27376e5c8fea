/* Tensors from typed numbers, from pictures, and from the tensors of files. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/feed/parts.h"
#include "cli/terminal/print.h"

#define SEPARATORS ", \t[]"

/* Returns where the number ends, or NULL if there is none. */
static const char *next_number(const char *text, typed_number *number)
{
    text += strspn(text, SEPARATORS);
    const size_t length = strcspn(text, SEPARATORS);
    const bool is_true = length == strlen("true") && strncasecmp(text, "true", length) == 0;
    if (is_true || (length == strlen("false") && strncasecmp(text, "false", length) == 0)) {
        *number = (typed_number){ is_true, is_true, true };
        return text + length;
    }
    char *real_end, *whole_end;
    number->real = strtod(text, &real_end);
    number->whole = strtoll(text, &whole_end, 10);
    number->is_whole = whole_end == real_end && (double)number->whole == number->real;
    return length > 0 && real_end == text + length ? real_end : NULL;
}

int64_t feed_count_numbers(const char *text)
{
    int64_t count = 0;
    typed_number unused;
    for (; text[strspn(text, SEPARATORS)]; count++) {
        text = next_number(text, &unused);
        if (!text)
            return 0;
    }
    return count;
}

exit_status feed_make_tensor(const sn_port *port, sn_tensor **out)
{
    sn_error error;
    const sn_type type = port->type == SN_NONE ? SN_FLOAT32 : port->type;
    if (sn_tensor_create(NULL, type, port->rank, port->dims, out, &error) == SN_OK)
        return EXIT_OK;
    sn_error_prefix(&error, "input '%s'", port->name);
    return report_error(&error);
}

bool feed_store_number(sn_tensor *tensor, int64_t index, typed_number number)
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

static exit_status make_string(const char *text, sn_port port, sn_tensor **out)
{
    spread_over_open_axes(&port, 1);
    const exit_status status = feed_make_tensor(&port, out);
    sn_error error;
    for (int64_t i = 0; status == EXIT_OK && i < sn_tensor_count(*out); i++)
        if (sn_tensor_set_string(*out, i, text, strlen(text), &error) != SN_OK)
            return report_error(&error);
    return status;
}

/* One number fills the tensor, and one entry's numbers fill the batch. */
exit_status feed_make_numbers(const char *text, sn_port port, sn_tensor **out)
{
    if (port.type == SN_STRING)
        return make_string(text, port, out);
    const sn_shape_text shape = sn_dims_text(port.rank < 0 ? 0 : port.rank, port.dims);
    const int64_t count = feed_count_numbers(text);
    const double needed = spread_over_open_axes(&port, count);
    const bool is_one_entry = port.rank > 1 && (double)count * (double)port.dims[0] == needed;
    if (count == 0 || (count != 1 && (double)count != needed && !is_one_entry))
        return usage_error("%" PRId64 " numbers do not fit the input '%s', which is %s", count,
                           port.name, shape.text);

    const exit_status status = feed_make_tensor(&port, out);
    const char *at = text;
    for (int64_t i = 0; status == EXIT_OK && i < sn_tensor_count(*out); i++) {
        typed_number number;
        at = next_number(i % count == 0 ? text : at, &number);
        if (!feed_store_number(*out, i, number))
            return usage_error("the input '%s' is %s, which cannot hold %g", port.name,
                               sn_type_name(port.type), number.real);
    }
    return status;
}

static bool is_numeric(sn_type type)
{
    return sn_type_is_float(type) || sn_type_is_integer(type) || type == SN_BOOL;
}

exit_status feed_make_copy(const sn_tensor *tensor, const sn_port *port, const char *path,
                           sn_tensor **out)
{
    const sn_type type = sn_tensor_type(tensor);
    sn_error error;
    if (type == port->type || !is_numeric(type) || !is_numeric(port->type))
        return sn_tensor_clone(NULL, tensor, out, &error) == SN_OK ? EXIT_OK : report_error(&error);

    if (sn_tensor_create(NULL, port->type, sn_tensor_rank(tensor), sn_tensor_dims(tensor), out,
                         &error) != SN_OK)
        return report_error(&error);
    for (int64_t i = 0; i < sn_tensor_count(tensor); i++) {
        typed_number number = { .is_whole = sn_type_is_integer(type) && type != SN_UINT64 };
        sn_tensor_read_doubles(tensor, i, 1, &number.real);
        sn_tensor_read_ints(tensor, i, 1, &number.whole);
        if (!feed_store_number(*out, i, number))
            return usage_error("%s holds %s, but the input '%s' is %s, which cannot hold its %g",
                               path, sn_type_name(type), port->name, sn_type_name(port->type),
                               number.real);
    }
    print_note("%s holds %s; converted to %s for the input '%s'", path, sn_type_name(type),
               sn_type_name(port->type), port->name);
    return EXIT_OK;
}

void feed_settle_picture_axes(sn_port *port, const sn_preprocess *preprocess, int width, int height)
{
    const int channels = sn_channels_count(preprocess->channels);
    const int64_t planar[] = { 1, channels, height, width };
    const int64_t interleaved[] = { 1, height, width, channels };
    if (port->rank < 0)
        *port = (sn_port){ port->name, port->type, .rank = 4, .dims = { -1, -1, -1, -1 } };
    /* A grey picture may do without its channel axis. */
    const bool is_planar = preprocess->layout == SN_IMAGE_NCHW || port->rank == 2 ||
                           (channels == 1 && port->rank == 3 && port->dims[2] != 1);
    for (int axis = 0; axis < port->rank; axis++) {
        const int place = axis - port->rank + 4;
        if (port->dims[axis] < 0)
            port->dims[axis] = place < 0 ? 1 : (is_planar ? planar : interleaved)[place];
    }
}

static sn_status place_picture(const sn_pixels *pixels, sn_preprocess *preprocess, sn_port *port,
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
        feed_settle_picture_axes(port, preprocess, placement.width, placement.height);
    return status;
}

static exit_status convert_picture(const cli_options *options, const sn_pixels *pixels,
                                   sn_preprocess *preprocess, sn_port *port, sn_tensor **out)
{
    sn_error error;
    if (place_picture(pixels, preprocess, port, &error) != SN_OK) {
        sn_error_prefix(&error, "input '%s'", port->name);
        return report_error(&error);
    }
    exit_status status = feed_check_size(options, NULL, port);
    if (status == EXIT_OK)
        status = feed_make_tensor(port, out);
    const int64_t batch = port->rank >= 4 ? port->dims[0] : 1;
    for (int64_t entry = 0; status == EXIT_OK && entry < batch; entry++) {
        if (sn_pixels_to_tensor(NULL, pixels, preprocess, *out, entry, NULL, &error) != SN_OK) {
            sn_error_prefix(&error, "input '%s'", port->name);
            return report_error(&error);
        }
    }
    return status;
}

exit_status feed_make_picture(const cli_options *options, const cli_model *model, const char *path,
                              sn_port port, sn_tensor **out)
{
    sn_error error;
    sn_preprocess preprocess;
    sn_image *image;
    if (sn_setup_check_images(model->setup, &error) != SN_OK ||
        sn_setup_preprocess(model->setup, port.name, &preprocess, &error) != SN_OK ||
        sn_image_create(NULL, &image, &error) != SN_OK)
        return report_error(&error);

    const sn_decode_options decoding = engine_decode_options(options, model, port.name);
    exit_status status = EXIT_SOME_INPUTS_FAILED;
    if (sn_image_read(image, path, &decoding, NULL, &error) == SN_OK) {
        const sn_pixels pixels = sn_image_pixels(image);
        status = convert_picture(options, &pixels, &preprocess, &port, out);
    } else {
        print_error("%s: %s", path, error.message);
    }
    sn_image_destroy(image);
    return status;
}
