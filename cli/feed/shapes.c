/* Finding inputs by name, and settling their dynamic sizes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/feed/parts.h"
#include "cli/options/values.h"
#include "cli/terminal/print.h"
#include "core/base/phrase.h"
#include "core/base/suggest.h"
#include "core/sys/machine.h"

static const char *value_after(const char *text, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(text, name, length) == 0 && text[length] == '=' ? text + length + 1 : NULL;
}

int feed_find_named(const sn_model_info *info, const char *text, const char **value)
{
    int found = -1;
    for (int i = 0; i < info->input_count; i++) {
        const char *rest = value_after(text, info->inputs[i].name);
        if (rest && (found < 0 || rest > *value)) {
            found = i;
            *value = rest;
        }
    }
    return found;
}

void feed_describe_port(const sn_port *port, char *text, size_t size)
{
    sn_text_append(text, size, "%s'%s' %s", *text ? ", " : "", port->name,
                   sn_type_name(port->type));
    if (port->rank >= 0)
        sn_text_append(text, size, "%s", sn_dims_text(port->rank, port->dims).text);
}

exit_status feed_refuse_name(const sn_model_info *info, const char *text)
{
    char name[256], inputs[1024] = "";
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "="), text);
    sn_suggestion nearest = { .typed = name };
    for (int i = 0; i < info->input_count; i++) {
        sn_suggestion_offer(&nearest, info->inputs[i].name);
        if (!info->inputs[i].has_default)
            feed_describe_port(&info->inputs[i], inputs, sizeof inputs);
    }
    if (nearest.best)
        return usage_error("the model has no input '%s'; did you mean '%s'?", name, nearest.best);
    return usage_error("the model has no input '%s'; it takes %s", name, *inputs ? inputs : "none");
}

/* "1,3,640,640", "1x3x640x640" or "[1, 3, 640, 640]". */
static bool parse_shape(const char *text, sn_port *port)
{
    port->rank = 0;
    for (text += strspn(text, "[( "); *text && !strchr("])", *text); text += strspn(text, ",x ")) {
        char *end;
        errno = 0;
        const long long size = strtoll(text, &end, 10);
        if (end == text || size < 0 || errno != 0 || port->rank == SN_MAX_RANK)
            return false;
        port->dims[port->rank++] = size;
        text = end;
    }
    return true;
}

/* A shape without a name is that of the first input that must be fed. */
static int find_shaped_input(const sn_model_info *info, const char *text, const char **shape)
{
    *shape = text;
    if (strchr(text, '='))
        return feed_find_named(info, text, shape);
    for (int i = 0; i < info->input_count; i++)
        if (!info->inputs[i].has_default)
            return i;
    return -1;
}

static exit_status check_shape(const sn_model_info *info, const char *text)
{
    const char *shape;
    const int index = find_shaped_input(info, text, &shape);
    if (index < 0)
        return feed_refuse_name(info, text);
    const sn_port *port = &info->inputs[index];
    sn_port given;
    if (!parse_shape(shape, &given))
        return usage_error("--shape takes sizes such as %s=1,3,640,640, not '%s'", port->name,
                           text);
    bool fits = port->rank < 0 || port->rank == given.rank;
    for (int axis = 0; fits && axis < port->rank; axis++)
        fits = port->dims[axis] < 0 || port->dims[axis] == given.dims[axis];
    if (!fits)
        return usage_error("--shape gives '%s' %s, but the model takes %s", port->name,
                           sn_dims_text(given.rank, given.dims).text,
                           sn_dims_text(port->rank, port->dims).text);
    return EXIT_OK;
}

static exit_status check_dim(const sn_model_info *info, const char *text)
{
    const char *equals = strrchr(text, '=');
    int64_t size;
    if (!equals || !parse_int64(equals + 1, &size) || size < 0)
        return usage_error("--dim takes a name and a size, such as batch=4, not '%s'", text);
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    sn_suggestion nearest = { .typed = name };
    for (int i = 0; i < info->input_count; i++) {
        for (int axis = 0; axis < info->inputs[i].rank; axis++) {
            const char *dim_name = info->inputs[i].dim_names[axis];
            if (dim_name && value_after(text, dim_name))
                return EXIT_OK;
            if (dim_name)
                sn_suggestion_offer(&nearest, dim_name);
        }
    }
    if (nearest.best)
        return usage_error("no input has a size named '%s'; did you mean '%s'?", name,
                           nearest.best);
    return usage_error("no input has a size named '%s'; 'sennet info' shows their shapes", name);
}

exit_status feed_check_shape_options(const cli_options *options, const sn_model_info *info)
{
    exit_status status = EXIT_OK;
    const char *text;
    for (int i = 0; status == EXIT_OK && (text = options_nth(options, "shape", i)); i++)
        status = check_shape(info, text);
    for (int i = 0; status == EXIT_OK && (text = options_nth(options, "dim", i)); i++)
        status = check_dim(info, text);
    return status;
}

static int64_t size_from_dim_option(const cli_options *options, const char *dim_name)
{
    int64_t size = -1;
    const char *text;
    for (int i = 0; dim_name && (text = options_nth(options, "dim", i)); i++)
        if (value_after(text, dim_name))
            parse_int64(value_after(text, dim_name), &size);
    return size;
}

/* An open first axis is taken for the batch, whatever it is called. */
static int64_t size_from_tensors(const cli_feed *feed, const char *dim_name, bool is_first_axis)
{
    int64_t batch = -1;
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_port *port = &feed->info->inputs[i];
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (!tensor || port->is_sequence || sn_tensor_rank(tensor) != port->rank)
            continue;
        for (int axis = 0; dim_name && axis < port->rank; axis++)
            if (port->dim_names[axis] && strcmp(port->dim_names[axis], dim_name) == 0)
                return sn_tensor_dims(tensor)[axis];
        if (is_first_axis && batch < 0 && port->rank > 0 && port->dims[0] < 0)
            batch = sn_tensor_dims(tensor)[0];
    }
    return batch;
}

sn_port feed_settled_port(const cli_options *options, const cli_feed *feed, int index)
{
    sn_port port = feed->info->inputs[index];
    const char *text, *shape;
    for (int i = 0; (text = options_nth(options, "shape", i)); i++)
        if (find_shaped_input(feed->info, text, &shape) == index)
            parse_shape(shape, &port);
    for (int axis = 0; axis < port.rank; axis++) {
        if (port.dims[axis] < 0)
            port.dims[axis] = size_from_dim_option(options, port.dim_names[axis]);
        if (port.dims[axis] < 0 && axis == 0)
            port.dims[axis] = options_int(options, "batch", -1);
        if (port.dims[axis] < 0)
            port.dims[axis] = size_from_tensors(feed, port.dim_names[axis], axis == 0);
    }
    return port;
}

exit_status feed_check_size(const cli_options *options, const cli_feed *feed, const sn_port *port)
{
    const double mebibyte = 1 << 20;
    double bytes = (double)sn_type_size(port->type == SN_NONE ? SN_FLOAT32 : port->type);
    for (int axis = 0; axis < port->rank; axis++)
        bytes *= port->dims[axis] < 0 ? 1 : (double)port->dims[axis];
    double held = bytes;
    for (int i = 0; feed && i < feed->info->input_count; i++) {
        const sn_tensor *made = feed->inputs[i].tensor;
        if (made)
            held += (double)sn_tensor_count(made) * (double)sn_type_size(sn_tensor_type(made));
    }

    /* A limit of 0 stands for the default, as it does for a worker. */
    const sn_limits limits = engine_load_options(options).limits;
    const double largest =
        (double)(limits.max_tensor_bytes ? limits.max_tensor_bytes : SN_DEFAULT_MAX_TENSOR_BYTES);
    const double memory = (double)(limits.max_memory ? limits.max_memory : sn_memory_bytes());
    if (bytes <= largest && held <= memory)
        return EXIT_OK;
    const sn_shape_text shape = sn_dims_text(port->rank < 0 ? 0 : port->rank, port->dims);
    if (bytes > largest)
        print_error("input '%s': a tensor of %s is past the limit of %.6g MiB; raise it with "
                    "--max-tensor-size",
                    port->name, shape.text, largest / mebibyte);
    else
        print_error(
            "input '%s': with a tensor of %s, the inputs are past the limit of %.6g MiB; raise "
            "it with --max-memory",
            port->name, shape.text, memory / mebibyte);
    return EXIT_CANNOT_RUN;
}
