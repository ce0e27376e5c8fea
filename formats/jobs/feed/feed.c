#include <string.h>

#include "core/base/memory.h"
#include "core/sys/files.h"
#include "core/sys/path.h"
#include "formats/jobs/feed/parts.h"

static int next_unfed(const sn_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (!feed->inputs[i].source && !feed->info->inputs[i].has_default)
            return i;
    return -1;
}

static sn_status claim(sn_feed *feed, int index, const char *source, sn_error *error)
{
    if (index < 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "every input of the model is fed, so none is left for %s", source);
    if (feed->inputs[index].source)
        return sn_fail(error, SN_BAD_ARGUMENT, "the input '%s' is given twice: %s and %s",
                       feed->info->inputs[index].name, feed->inputs[index].source, source);
    feed->inputs[index].source = source;
    return SN_OK;
}

static sn_status take_tensor(sn_feed *feed, int index, const sn_tensor *tensor, const char *path,
                             sn_error *error)
{
    const sn_status status = claim(feed, index, path, error);
    if (status != SN_OK)
        return status;
    return sn_feed_make_copy(feed, tensor, &feed->info->inputs[index], path,
                             &feed->inputs[index].tensor, error);
}

static sn_status take_named_member(sn_feed *feed, int index, const sn_tensor_file *file,
                                   const char *path, sn_error *error)
{
    const char *name = feed->info->inputs[index].name;
    const int count = sn_tensor_file_count(file);
    for (int i = 0; i < count; i++)
        if (count == 1 || strcmp(sn_tensor_file_name(file, i), name) == 0)
            return take_tensor(feed, index, sn_tensor_file_tensor(file, i), path, error);
    return sn_fail(error, SN_BAD_ARGUMENT, "%s holds %d arrays, and none is named '%s'", path,
                   count, name);
}

/* NumPy calls the arrays that it was given without names arr_0, arr_1 and so on. */
static sn_status take_members(sn_feed *feed, const sn_tensor_file *file, const char *path,
                              sn_error *error)
{
    sn_status status = SN_OK;
    const int count = sn_tensor_file_count(file);
    for (int i = 0; i < count && status == SN_OK; i++) {
        const char *name = sn_tensor_file_name(file, i);
        const int named = sn_model_find_input(feed->asked.model, name);
        if (named < 0 && count > 1 && strncmp(name, "arr_", strlen("arr_")) != 0)
            return sn_feed_refuse_name(feed->info, name, error);
        status = take_tensor(feed, named < 0 ? next_unfed(feed) : named,
                             sn_tensor_file_tensor(file, i), path, error);
    }
    return status;
}

static sn_status read_tensor_file(sn_feed *feed, int named, const char *path, sn_error *error)
{
    const int likely = named < 0 ? next_unfed(feed) : named;
    sn_tensor_file *file;
    if (sn_tensor_file_load(path, likely < 0 ? NULL : &feed->info->inputs[likely], &file, error))
        return error->status;
    const sn_status status = named < 0 ? take_members(feed, file, path, error)
                                       : take_named_member(feed, named, file, path, error);
    sn_tensor_file_destroy(file);
    return status;
}

static bool is_image(const char *path)
{
    sn_image_info info;
    sn_error ignored;
    return sn_path_is_image(path) ||
           (sn_file_is_regular(path) && sn_image_probe(path, &info, &ignored) == SN_OK);
}

static sn_status read_input(sn_feed *feed, const char *text, sn_error *error)
{
    const char *value = text;
    const int named = sn_feed_find_named(feed->info, text, &value);
    if (named < 0 && strchr(text, '=') && !sn_file_exists(text))
        return sn_feed_refuse_name(feed->info, text, error);
    if (sn_path_ends_with(value, ".npy") || sn_path_ends_with(value, ".npz") ||
        sn_path_ends_with(value, ".pb"))
        return read_tensor_file(feed, named, value, error);

    const int index = named < 0 ? next_unfed(feed) : named;
    if (index < 0 || feed->info->inputs[index].type == SN_STRING ||
        sn_feed_count_numbers(value) > 0)
        return claim(feed, index, value, error);
    if (is_image(value)) {
        feed->inputs[index].is_image = true;
        return claim(feed, index, value, error);
    }
    if (!sn_file_exists(value))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "-i %s: '%s' is neither a file nor numbers such as 0.5 or 1,2,3", text,
                       value);
    return read_tensor_file(feed, named, value, error);
}

sn_status sn_feed_read(const sn_feed_request *request, sn_feed *out, sn_error *error)
{
    *out = (sn_feed){ .asked = *request, .info = sn_model_describe(request->model) };
    out->inputs = sn_arena_array(&out->arena, out->info->input_count, sizeof *out->inputs);
    if (!out->inputs)
        return sn_fail_no_memory(error);
    sn_status status = sn_feed_read_states(out, error);
    if (status == SN_OK)
        status = sn_feed_check_shapes(out, error);
    /* Those with a name go first, so that the others fill what is left. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < request->inputs.count && status == SN_OK; i++) {
            const char *text = request->inputs.values[i], *value;
            if ((sn_feed_find_named(out->info, text, &value) >= 0) == (pass == 0))
                status = read_input(out, text, error);
        }
    }
    return status;
}

sn_status sn_feed_complete(sn_feed *feed, const sn_feed_options *options, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < feed->info->input_count && status == SN_OK; i++) {
        sn_fed_input *input = &feed->inputs[i];
        if (!input->source || input->tensor)
            continue;
        const sn_port port = sn_feed_settled_port(feed, i);
        status = sn_feed_check_size(feed, &port, error);
        if (status == SN_OK && input->is_image)
            status = sn_feed_make_image(feed, input->source, port, &input->tensor, error);
        else if (status == SN_OK)
            status = sn_feed_make_numbers(input->source, port, &input->tensor, error);
    }
    return status == SN_OK ? sn_feed_fill_the_rest(feed, options, error) : status;
}

void sn_feed_release(sn_feed *feed)
{
    for (int i = 0; feed->inputs && i < feed->info->input_count; i++)
        sn_tensor_destroy(feed->inputs[i].tensor);
    sn_arena_clear(&feed->arena);
    *feed = (sn_feed){ 0 };
}

sn_status sn_feed_apply(const sn_feed *feed, sn_worker *worker, sn_error *error)
{
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_fed_input *input = &feed->inputs[i];
        if (sn_worker_set_input(worker, feed->info->inputs[i].name, input->tensor, error) != SN_OK)
            return input->source ? sn_error_prefix(error, "%s", input->source) : error->status;
    }
    return SN_OK;
}
