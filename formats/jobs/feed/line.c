/* One line of JSON: an object that gives inputs as numbers, nested lists, or the names of files. */
#include <inttypes.h>
#include <string.h>

#include "formats/jobs/feed/parts.h"

/* The shape that the first entries of nested lists suggest. */
static int nested_shape(const json_t *value, int64_t *dims)
{
    int rank = 0;
    for (; json_is_array(value) && rank < SN_MAX_RANK; value = json_array_get(value, 0))
        dims[rank++] = (int64_t)json_array_size(value);
    return rank;
}

static sn_typed_number number_of(const json_t *value)
{
    if (json_is_real(value))
        return (sn_typed_number){ .real = json_real_value(value) };
    const int64_t whole = json_is_true(value) ? 1 : json_integer_value(value);
    return (sn_typed_number){ (double)whole, whole, true };
}

/* Returns the count of numbers, or -1 unless they fill the shape and `tensor` can hold them.
 * `tensor` may be NULL. */
static int64_t store_nested(const json_t *value, int rank, const int64_t *dims, sn_tensor *tensor,
                            int64_t first)
{
    if (rank == 0) {
        if (!json_is_number(value) && !json_is_boolean(value))
            return -1;
        return !tensor || sn_feed_store_number(tensor, first, number_of(value)) ? 1 : -1;
    }
    if (!json_is_array(value) || (int64_t)json_array_size(value) != dims[0])
        return -1;
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(value); i++) {
        const int64_t stored =
            store_nested(json_array_get(value, i), rank - 1, dims + 1, tensor, first + count);
        if (stored < 0)
            return -1;
        count += stored;
    }
    return count;
}

/* Lists of another rank than the input's may leave out its axes of size 1, or be flat. The first
 * open axis, which is the agents', takes the numbers that the others leave. */
static bool fit_to_port(sn_port *port, int rank, const int64_t *dims, int64_t count)
{
    if (port->rank < 0 || port->rank == rank) {
        port->rank = rank;
        memcpy(port->dims, dims, (size_t)rank * sizeof *dims);
        return true;
    }
    double fixed = 1;
    int first_open = -1;
    for (int axis = port->rank - 1; axis >= 0; axis--) {
        first_open = port->dims[axis] < 0 ? axis : first_open;
        port->dims[axis] = port->dims[axis] < 0 ? 1 : port->dims[axis];
        fixed *= (double)port->dims[axis];
    }
    if (first_open < 0 || fixed < 1 || fixed > (double)count)
        return fixed == (double)count;
    port->dims[first_open] = count / (int64_t)fixed;
    const bool keeps_its_agents = rank < 2 || dims[0] == port->dims[0] || port->dims[0] == 1;
    return count % (int64_t)fixed == 0 && keeps_its_agents;
}

static sn_status make_numbers(const json_t *value, sn_port port, sn_tensor **out, sn_error *error)
{
    const sn_shape_text wanted = sn_dims_text(port.rank, port.dims);
    int64_t dims[SN_MAX_RANK];
    const int rank = nested_shape(value, dims);
    const int64_t count = store_nested(value, rank, dims, NULL, 0);
    if (count < 0 || port.type == SN_STRING || port.is_sequence)
        return sn_fail(error, SN_BAD_VALUE,
                       "it must be numbers in lists of equal lengths, or a file");
    if (!fit_to_port(&port, rank, dims, count))
        return sn_fail(error, SN_BAD_SHAPE, "numbers of shape %s do not fit %s",
                       sn_dims_text(rank, dims).text, wanted.text);
    const sn_status status = sn_tensor_create(NULL, port.type == SN_NONE ? SN_FLOAT32 : port.type,
                                              port.rank, port.dims, out, error);
    if (status == SN_OK && store_nested(value, rank, dims, *out, 0) < 0)
        return sn_fail(error, SN_BAD_VALUE, "it is %s, which cannot hold one of these numbers",
                       sn_type_name(port.type));
    return status;
}

static sn_status read_file(sn_feed *feed, const char *path, sn_port port, sn_tensor **out,
                           sn_error *error)
{
    if (sn_path_is_image(path))
        return sn_feed_make_image(feed, path, port, out, error);
    sn_tensor_file *file = NULL;
    sn_status status = sn_tensor_file_load(path, &port, &file, error);
    if (status == SN_OK && sn_tensor_file_count(file) != 1)
        status = sn_fail(error, SN_BAD_FILE, "%s must hold one array", path);
    if (status == SN_OK)
        status = sn_feed_make_copy(feed, sn_tensor_file_tensor(file, 0), &port, path, out, error);
    sn_tensor_file_destroy(file);
    return status;
}

static sn_status append_batch(sn_tensor *batch, const sn_tensor *more, sn_error *error)
{
    const int rank = sn_tensor_rank(batch);
    const int64_t *dims = sn_tensor_dims(batch), *added = sn_tensor_dims(more);
    if (rank == 0 || rank != sn_tensor_rank(more) ||
        sn_tensor_type(batch) != sn_tensor_type(more) ||
        memcmp(dims + 1, added + 1, (size_t)(rank - 1) * sizeof *dims) != 0)
        return sn_fail(error, SN_BAD_SHAPE, "its files hold %s and %s", sn_tensor_text(batch).text,
                       sn_tensor_text(more).text);
    const size_t element_size = sn_type_size(sn_tensor_type(batch));
    const size_t used = (size_t)sn_tensor_count(batch) * element_size;
    const sn_status status = sn_tensor_resize_batch(batch, dims[0] + added[0], error);
    if (status == SN_OK)
        memcpy((char *)sn_tensor_mutable_data(batch) + used, sn_tensor_data(more),
               (size_t)sn_tensor_count(more) * element_size);
    return status;
}

/* One file for each agent. */
static sn_status read_files(sn_feed *feed, const json_t *paths, sn_port port, sn_tensor **out,
                            sn_error *error)
{
    port.dims[0] = 1;
    sn_status status = SN_OK;
    for (size_t i = 0; i < json_array_size(paths) && status == SN_OK; i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        if (!path)
            return sn_fail(error, SN_BAD_VALUE, "it mixes file names and numbers");
        sn_tensor *more = NULL;
        status = read_file(feed, path, port, i == 0 ? out : &more, error);
        if (status == SN_OK && more)
            status = append_batch(*out, more, error);
        sn_tensor_destroy(more);
    }
    return status;
}

static sn_status make_input(sn_feed *feed, const json_t *value, sn_port port, sn_tensor **out,
                            sn_error *error)
{
    if (json_is_string(value))
        return read_file(feed, json_string_value(value), port, out, error);
    if (json_is_string(json_array_get(value, 0)))
        return read_files(feed, value, port, out, error);
    return make_numbers(value, port, out, error);
}

sn_status sn_feed_read_line(sn_feed *feed, json_t *line, sn_error *error)
{
    for (void *entry = json_object_iter(line); entry; entry = json_object_iter_next(line, entry)) {
        const char *name = json_object_iter_key(entry);
        const int index = sn_model_find_input(feed->asked.model, name);
        if (index < 0 && strcmp(name, SN_RESET_KEY) == 0)
            continue;
        if (index < 0)
            return sn_fail(error, SN_BAD_VALUE,
                           "the model has no input '%s'; 'sennet info' lists them", name);
        sn_fed_input *input = &feed->inputs[index];
        sn_tensor_destroy(input->tensor);
        *input = (sn_fed_input){ .source = name };
        if (make_input(feed, json_object_iter_value(entry), feed->info->inputs[index],
                       &input->tensor, error) != SN_OK)
            return sn_error_prefix(error, "input '%s'", name);
    }
    return SN_OK;
}

sn_status sn_feed_reset_agents(const json_t *agents, sn_tensor *state, sn_error *error)
{
    const int64_t count = sn_tensor_rank(state) > 0 ? sn_tensor_dims(state)[0] : 0;
    const double zero = 0;
    for (size_t i = 0; i < json_array_size(agents); i++) {
        const json_t *entry = json_array_get(agents, i);
        const int64_t agent = json_is_integer(entry) ? json_integer_value(entry) : -1;
        if (agent < 0 || agent >= count)
            return sn_fail(error, SN_BAD_VALUE,
                           "'" SN_RESET_KEY "' takes the numbers of agents, from 0 to %" PRId64,
                           count - 1);
        const int64_t width = sn_tensor_count(state) / count;
        for (int64_t k = 0; k < width; k++)
            sn_tensor_write_doubles(state, agent * width + k, 1, &zero);
    }
    return SN_OK;
}
