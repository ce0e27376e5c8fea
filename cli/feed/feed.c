#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/agents/agents.h"
#include "cli/feed/parts.h"
#include "cli/terminal/print.h"
#include "core/sys/folder.h"

/* ---- Reading -i ---- */

static int next_unfed(const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (!feed->inputs[i].source && !feed->info->inputs[i].has_default)
            return i;
    return -1;
}

static exit_status claim(cli_feed *feed, int index, const char *source)
{
    if (index < 0)
        return usage_error("every input of the model is fed, so none is left for %s", source);
    if (feed->inputs[index].source)
        return usage_error("the input '%s' is given twice: %s and %s",
                           feed->info->inputs[index].name, feed->inputs[index].source, source);
    feed->inputs[index].source = source;
    return EXIT_OK;
}

static exit_status take_tensor(cli_feed *feed, int index, const sn_tensor *tensor, const char *path)
{
    const exit_status status = claim(feed, index, path);
    if (status != EXIT_OK)
        return status;
    return feed_make_copy(tensor, &feed->info->inputs[index], path, &feed->inputs[index].tensor);
}

static exit_status take_named_member(cli_feed *feed, int index, const sn_tensor_file *file,
                                     const char *path)
{
    const char *name = feed->info->inputs[index].name;
    const int count = sn_tensor_file_count(file);
    for (int i = 0; i < count; i++)
        if (count == 1 || strcmp(sn_tensor_file_name(file, i), name) == 0)
            return take_tensor(feed, index, sn_tensor_file_tensor(file, i), path);
    return usage_error("%s holds %d arrays, and none is named '%s'", path, count, name);
}

/* NumPy calls the arrays that it was given without names arr_0, arr_1 and so on. */
static exit_status take_members(cli_feed *feed, const sn_model *model, const sn_tensor_file *file,
                                const char *path)
{
    exit_status status = EXIT_OK;
    const int count = sn_tensor_file_count(file);
    for (int i = 0; i < count && status == EXIT_OK; i++) {
        const char *name = sn_tensor_file_name(file, i);
        const int named = sn_model_find_input(model, name);
        if (named < 0 && count > 1 && strncmp(name, "arr_", strlen("arr_")) != 0)
            return feed_refuse_name(feed->info, name);
        status = take_tensor(feed, named < 0 ? next_unfed(feed) : named,
                             sn_tensor_file_tensor(file, i), path);
    }
    return status;
}

static exit_status read_tensor_file(cli_feed *feed, const sn_model *model, int named,
                                    const char *path)
{
    const int likely = named < 0 ? next_unfed(feed) : named;
    sn_tensor_file *file;
    sn_error error;
    if (sn_tensor_file_load(path, likely < 0 ? NULL : &feed->info->inputs[likely], &file, &error))
        return report_error(&error);
    const exit_status status = named < 0 ? take_members(feed, model, file, path)
                                         : take_named_member(feed, named, file, path);
    sn_tensor_file_destroy(file);
    return status;
}

static bool is_picture(const char *path)
{
    sn_image_info info;
    sn_error error;
    return sn_path_is_image(path) ||
           (sn_file_is_regular(path) && sn_image_probe(path, &info, &error) == SN_OK);
}

static exit_status read_input(cli_feed *feed, const sn_model *model, const char *text)
{
    const char *value = text;
    const int named = feed_find_named(feed->info, text, &value);
    if (named < 0 && strchr(text, '=') && access(text, F_OK) != 0)
        return feed_refuse_name(feed->info, text);
    if (sn_path_ends_with(value, ".npy") || sn_path_ends_with(value, ".npz") ||
        sn_path_ends_with(value, ".pb"))
        return read_tensor_file(feed, model, named, value);

    const int index = named < 0 ? next_unfed(feed) : named;
    if (index < 0 || feed->info->inputs[index].type == SN_STRING || feed_count_numbers(value) > 0)
        return claim(feed, index, value);
    if (is_picture(value)) {
        feed->inputs[index].is_picture = true;
        return claim(feed, index, value);
    }
    if (access(value, F_OK) != 0)
        return usage_error("-i %s: '%s' is neither a file nor numbers such as 0.5 or 1,2,3", text,
                           value);
    return read_tensor_file(feed, model, named, value);
}

exit_status feed_read(const cli_options *options, const cli_model *model, cli_feed *out)
{
    const sn_model_info *info = sn_model_describe(model->model);
    *out = (cli_feed){ info, calloc((size_t)info->input_count + 1, sizeof(sn_fed_input)) };
    if (!out->inputs)
        return report_no_memory();
    exit_status status = feed_check_shape_options(options, info);
    /* Those with a name go first, so that the others fill what is left. */
    for (int pass = 0; pass < 2; pass++) {
        const char *text, *value;
        for (int i = 0; status == EXIT_OK && (text = options_nth(options, "input", i)); i++)
            if ((feed_find_named(info, text, &value) >= 0) == (pass == 0))
                status = read_input(out, model->model, text);
    }
    return status;
}

/* ---- Filling ---- */

static void fill_with(sn_tensor *tensor, fill_kind fill, uint64_t seed)
{
    const sn_type type = sn_tensor_type(tensor);
    if (fill == FILL_ZEROS ||
        !(sn_type_is_float(type) || sn_type_is_integer(type) || type == SN_BOOL))
        return;
    /* Integers other than bytes are often indices or masks, for which 0 and 1 are safe. */
    const double span = sn_type_is_float(type) ? 1 : type == SN_UINT8 ? 256 : 2;
    unsigned short state[3] = { (unsigned short)(seed >> 32 ^ seed >> 48),
                                (unsigned short)(seed >> 16), (unsigned short)seed };
    enum { BLOCK = 512 };
    const int64_t count = sn_tensor_count(tensor);
    for (int64_t first = 0; first < count; first += BLOCK) {
        double values[BLOCK];
        for (int i = 0; i < BLOCK; i++) {
            const double value = fill == FILL_ONES ? 1 : erand48(state) * span;
            values[i] = sn_type_is_float(type) ? value : (int)value;
        }
        sn_tensor_write_doubles(tensor, first, count - first < BLOCK ? count - first : BLOCK,
                                values);
    }
}

static uint64_t seed_of_input(uint64_t seed, int index)
{
    return (seed * 0x9e3779b97f4a7c15U + (uint64_t)index + 1) * 0xbf58476d1ce4e5b9U;
}

void feed_randomise(cli_feed *feed, uint64_t seed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].is_filled)
            fill_with(feed->inputs[i].tensor, FILL_RANDOM, seed_of_input(seed, i));
}

static bool has_open_size(const sn_port *port)
{
    for (int axis = 1; axis < port->rank; axis++)
        if (port->dims[axis] < 0)
            return true;
    return false;
}

/* An input that takes pictures gets the size that a picture would be given. */
static exit_status settle_as_picture(const cli_options *options, cli_model *model, sn_port *port)
{
    const exit_status status =
        engine_set_up(options, &(sn_setup_options){ .lenient = true }, model);
    sn_preprocess preprocess;
    sn_error error;
    if (status == EXIT_OK &&
        sn_setup_preprocess(model->setup, port->name, &preprocess, &error) == SN_OK) {
        enum { USUAL_SIDE = 224 };
        feed_settle_picture_axes(port, &preprocess,
                                 preprocess.width ? preprocess.width : USUAL_SIDE,
                                 preprocess.height ? preprocess.height : USUAL_SIDE);
    }
    return status;
}

static exit_status fill_input(const cli_options *options, cli_model *model, cli_feed *feed,
                              int index, fill_kind fill, int64_t step)
{
    sn_port port = feed_settled_port(options, feed, index);
    if (port.is_sequence)
        return usage_error("the input '%s' is a sequence; give it with -i and a .pb file",
                           port.name);
    if (port.rank < 0)
        return usage_error("the model gives the input '%s' no shape; add --shape", port.name);
    const bool was_open = has_open_size(&port);
    exit_status status =
        was_open && port.rank == 4 ? settle_as_picture(options, model, &port) : EXIT_OK;
    for (int axis = 0; axis < port.rank; axis++)
        port.dims[axis] = port.dims[axis] < 0 ? 1 : port.dims[axis];
    if (status == EXIT_OK)
        status = feed_check_size(options, feed, &port);
    if (status == EXIT_OK)
        status = feed_make_tensor(&port, &feed->inputs[index].tensor);
    if (status != EXIT_OK)
        return status;
    if (was_open && step == 0)
        print_guess("assuming %s for the input '%s'; --dim or --shape changes that",
                    sn_dims_text(port.rank, port.dims).text, port.name);
    feed->inputs[index].is_filled = true;
    fill_with(feed->inputs[index].tensor, fill,
              seed_of_input(options_uint64(options, "seed", 0), index));
    return EXIT_OK;
}

static exit_status give_default(const cli_options *options, cli_model *model, cli_feed *feed,
                                int index, int64_t step)
{
    const exit_status status = fill_input(options, model, feed, index, FILL_ZEROS, step);
    feed->inputs[index].is_filled = false;
    if (status == EXIT_OK)
        agents_fill_default(options, model->model, feed, index,
                            sn_seed_for_sample(options->seed, step));
    return status;
}

static exit_status fill_the_rest(const cli_options *options, cli_model *model,
                                 const feed_options *wanted, cli_feed *feed)
{
    const fill_kind fill = options_has(options, "fill")
                               ? (fill_kind)(FILL_ZEROS + options_choice(options, "fill", 0))
                               : wanted->fill;
    char missing[1024] = "";
    bool lacks_a_mask = false;
    exit_status status = EXIT_OK;
    for (int i = 0; i < feed->info->input_count && status == EXIT_OK; i++) {
        const sn_port *port = &feed->info->inputs[i];
        if (feed->inputs[i].tensor || port->has_default || port->is_optional)
            continue;
        if (agents_default(options, model->model, port->name) != SN_POLICY_OBSERVATION) {
            status = give_default(options, model, feed, i, wanted->step);
            continue;
        }
        if (wanted->with_predictor && sn_recipe_feeds(sn_setup_recipe(model->setup), port))
            continue;
        lacks_a_mask |= strcasestr(port->name, "mask") != NULL;
        if (fill == FILL_NOTHING)
            feed_describe_port(port, missing, sizeof missing);
        else
            status = fill_input(options, model, feed, i, fill, wanted->step);
    }
    /* A mask of zeros hides everything from attention, and a random one hides half. */
    if (*missing)
        return usage_error("nothing feeds %s; give %s-i NAME=FILE, or --fill %s", missing,
                           wanted->with_predictor ? "" : "an image, ",
                           lacks_a_mask ? "ones" : "zeros|ones|random");
    return status;
}

/* ---- The whole ---- */

exit_status feed_complete(const cli_options *options, cli_model *model, const feed_options *wanted,
                          cli_feed *feed)
{
    exit_status status = EXIT_OK;
    for (int i = 0; i < feed->info->input_count && status == EXIT_OK; i++) {
        sn_fed_input *input = &feed->inputs[i];
        if (!input->source || input->tensor)
            continue;
        const sn_port port = feed_settled_port(options, feed, i);
        status = feed_check_size(options, feed, &port);
        if (status == EXIT_OK && input->is_picture)
            status = engine_set_up(options, &(sn_setup_options){ .lenient = true }, model);
        if (status == EXIT_OK)
            status = input->is_picture
                         ? feed_make_picture(options, model, input->source, port, &input->tensor)
                         : feed_make_numbers(input->source, port, &input->tensor);
    }
    return status == EXIT_OK ? fill_the_rest(options, model, wanted, feed) : status;
}

exit_status feed_create(const cli_options *options, cli_model *model, const feed_options *wanted,
                        cli_feed *out)
{
    const exit_status status = feed_read(options, model, out);
    return status == EXIT_OK ? feed_complete(options, model, wanted, out) : status;
}

void feed_release(cli_feed *feed)
{
    for (int i = 0; feed->inputs && i < feed->info->input_count; i++)
        sn_tensor_destroy(feed->inputs[i].tensor);
    free(feed->inputs);
    *feed = (cli_feed){ 0 };
}

exit_status feed_apply(const cli_feed *feed, sn_worker *worker)
{
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_fed_input *input = &feed->inputs[i];
        sn_error error;
        if (input->tensor &&
            sn_worker_set_input(worker, feed->info->inputs[i].name, input->tensor, &error)) {
            if (input->source)
                sn_error_prefix(&error, "%s", input->source);
            return report_error(&error);
        }
    }
    return EXIT_OK;
}
