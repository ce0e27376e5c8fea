/* Finding inputs by name, and settling their dynamic sizes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/phrase.h"
#include "core/base/suggest.h"
#include "core/sys/machine.h"
#include "formats/jobs/feed/parts.h"

static const char *value_after(const char *text, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(text, name, length) == 0 && text[length] == '=' ? text + length + 1 : NULL;
}

int sn_feed_find_named(const sn_model_info *info, const char *text, const char **value)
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

void sn_feed_describe_port(const sn_port *port, char *text, size_t size)
{
    sn_text_append(text, size, "%s'%s' %s", *text ? ", " : "", port->name,
                   sn_type_name(port->type));
    if (port->rank >= 0)
        sn_text_append(text, size, "%s", sn_dims_text(port->rank, port->dims).text);
}

sn_status sn_feed_refuse_name(const sn_model_info *info, const char *text, sn_error *error)
{
    char name[256], inputs[1024] = "";
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "="), text);
    sn_suggestion nearest = { .typed = name };
    for (int i = 0; i < info->input_count; i++) {
        sn_suggestion_offer(&nearest, info->inputs[i].name);
        if (!info->inputs[i].has_default)
            sn_feed_describe_port(&info->inputs[i], inputs, sizeof inputs);
    }
    if (nearest.best)
        return sn_fail(error, SN_BAD_ARGUMENT, "the model has no input '%s'; did you mean '%s'?",
                       name, nearest.best);
    return sn_fail(error, SN_BAD_ARGUMENT, "the model has no input '%s'; it takes %s", name,
                   *inputs ? inputs : "none");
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
        return sn_feed_find_named(info, text, shape);
    for (int i = 0; i < info->input_count; i++)
        if (!info->inputs[i].has_default)
            return i;
    return -1;
}

static sn_status check_shape(const sn_model_info *info, const char *text, sn_error *error)
{
    const char *shape;
    const int index = find_shaped_input(info, text, &shape);
    if (index < 0)
        return sn_feed_refuse_name(info, text, error);
    const sn_port *port = &info->inputs[index];
    sn_port given;
    if (!parse_shape(shape, &given))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--shape takes sizes such as %s=1,3,640,640, not '%s'", port->name, text);
    bool fits = port->rank < 0 || port->rank == given.rank;
    for (int axis = 0; fits && axis < port->rank; axis++)
        fits = port->dims[axis] < 0 || port->dims[axis] == given.dims[axis];
    if (!fits)
        return sn_fail(error, SN_BAD_ARGUMENT, "--shape gives '%s' %s, but the model takes %s",
                       port->name, sn_dims_text(given.rank, given.dims).text,
                       sn_dims_text(port->rank, port->dims).text);
    return SN_OK;
}

/* Negative unless the whole text is a size. */
static int64_t parse_size(const char *text)
{
    char *end;
    errno = 0;
    const int64_t size = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0 ? size : -1;
}

static sn_status check_dim(const sn_model_info *info, const char *text, sn_error *error)
{
    const char *equals = strrchr(text, '=');
    if (!equals || parse_size(equals + 1) < 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--dim takes a name and a size, such as batch=4, not '%s'", text);
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    sn_suggestion nearest = { .typed = name };
    for (int i = 0; i < info->input_count; i++) {
        for (int axis = 0; axis < info->inputs[i].rank; axis++) {
            const char *dim_name = info->inputs[i].dim_names[axis];
            if (dim_name && value_after(text, dim_name))
                return SN_OK;
            if (dim_name)
                sn_suggestion_offer(&nearest, dim_name);
        }
    }
    if (nearest.best)
        return sn_fail(error, SN_BAD_ARGUMENT, "no input has a size named '%s'; did you mean '%s'?",
                       name, nearest.best);
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "no input has a size named '%s'; 'sennet info' shows their shapes", name);
}

static sn_status check_batch(const sn_model_info *info, int batch, sn_error *error)
{
    const sn_port *fixed = NULL;
    for (int i = 0; i < info->input_count; i++) {
        const sn_port *port = &info->inputs[i];
        if (port->has_default || port->rank == 0)
            continue;
        if (port->rank < 0 || port->dims[0] < 0)
            return SN_OK;
        if (!fixed || port->rank > fixed->rank)
            fixed = port;
    }
    if (!fixed || fixed->dims[0] == batch)
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "--batch %d does not fit '%s', whose shape is fixed at %s; leave it out, or "
                   "export the model with an open batch",
                   batch, fixed->name, sn_dims_text(fixed->rank, fixed->dims).text);
}

sn_status sn_feed_check_shapes(const sn_feed *feed, sn_error *error)
{
    sn_status status = SN_OK;
    if (feed->asked.batch > 0)
        status = check_batch(feed->info, feed->asked.batch, error);
    for (int i = 0; i < feed->asked.shapes.count && status == SN_OK; i++)
        status = check_shape(feed->info, feed->asked.shapes.values[i], error);
    for (int i = 0; i < feed->asked.dims.count && status == SN_OK; i++)
        status = check_dim(feed->info, feed->asked.dims.values[i], error);
    return status;
}

static int64_t size_from_dims(sn_texts dims, const char *dim_name)
{
    for (int i = dims.count - 1; dim_name && i >= 0; i--)
        if (value_after(dims.values[i], dim_name))
            return parse_size(value_after(dims.values[i], dim_name));
    return -1;
}

/* An open first axis is taken for the batch, whatever it is called. */
static int64_t size_from_tensors(const sn_feed *feed, const char *dim_name, bool is_first_axis)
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

sn_port sn_feed_settled_port(const sn_feed *feed, int index)
{
    sn_port port = feed->info->inputs[index];
    const char *shape;
    for (int i = 0; i < feed->asked.shapes.count; i++)
        if (find_shaped_input(feed->info, feed->asked.shapes.values[i], &shape) == index)
            parse_shape(shape, &port);
    for (int axis = 0; axis < port.rank; axis++) {
        if (port.dims[axis] < 0)
            port.dims[axis] = size_from_dims(feed->asked.dims, port.dim_names[axis]);
        if (port.dims[axis] < 0 && axis == 0 && feed->asked.batch > 0)
            port.dims[axis] = feed->asked.batch;
        if (port.dims[axis] < 0)
            port.dims[axis] = size_from_tensors(feed, port.dim_names[axis], axis == 0);
    }
    return port;
}

sn_status sn_feed_check_size(const sn_feed *feed, const sn_port *port, sn_error *error)
{
    const double mebibyte = 1 << 20;
    double bytes = (double)sn_type_size(port->type == SN_NONE ? SN_FLOAT32 : port->type);
    for (int axis = 0; axis < port->rank; axis++)
        bytes *= port->dims[axis] < 0 ? 1 : (double)port->dims[axis];
    double held = bytes;
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_tensor *made = feed->inputs[i].tensor;
        if (made)
            held += (double)sn_tensor_count(made) * (double)sn_type_size(sn_tensor_type(made));
    }

    /* A limit of 0 stands for the default, as it does for a worker. */
    const sn_limits limits = feed->asked.limits;
    const double largest =
        (double)(limits.max_tensor_bytes ? limits.max_tensor_bytes : SN_DEFAULT_MAX_TENSOR_BYTES);
    const double memory = (double)(limits.max_memory ? limits.max_memory : sn_memory_bytes());
    if (bytes <= largest && held <= memory)
        return SN_OK;
    const sn_shape_text shape = sn_dims_text(port->rank < 0 ? 0 : port->rank, port->dims);
    if (bytes > largest)
        return sn_fail(error, SN_LIMIT,
                       "input '%s': a tensor of %s is past the limit of %.6g MiB; raise it with "
                       "--max-tensor-size",
                       port->name, shape.text, largest / mebibyte);
    return sn_fail(
        error, SN_LIMIT,
        "input '%s': with a tensor of %s, the inputs are past the limit of %.6g MiB; raise "
        "it with --max-memory",
        port->name, shape.text, memory / mebibyte);
}
