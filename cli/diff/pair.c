#include "cli/diff/pair.h"

#include <stdlib.h>
#include <string.h>

#include "cli/gates/gate.h"
#include "cli/terminal/print.h"

static int find_port(const sn_port *ports, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(ports[i].name, name) == 0)
            return i;
    return -1;
}

int counterpart(const sn_port *ports, int count, int index, const sn_port *others, int other_count)
{
    const int named = find_port(others, other_count, ports[index].name);
    if (named >= 0 || ports[index].has_default)
        return named;
    int place = 0;
    for (int i = 0; i < index; i++)
        place += !ports[i].has_default;
    for (int i = 0; i < other_count; i++)
        if (!others[i].has_default && place-- == 0)
            return find_port(ports, count, others[i].name) < 0 ? i : -1;
    return -1;
}

static bool same_port(const sn_port *a, const sn_port *b)
{
    if (a->rank != b->rank || sn_type_is_float(a->type) != sn_type_is_float(b->type))
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis] && b->dims[axis] >= 0)
            return false;
    return true;
}

static bool same_ports(const sn_port *a, int a_count, const sn_port *b, int b_count)
{
    for (int i = 0; i < a_count; i++) {
        const int other = counterpart(a, a_count, i, b, b_count);
        if (!a[i].has_default && (other < 0 || !same_port(&a[i], &b[other])))
            return false;
    }
    return true;
}

/* Converters often drop a model's metadata. Where the second model would have to guess, it takes
 * the first one's settings, or the two would be fed differently. */
static sn_status inherit_settings(const model_pair *pair, sn_settings **out, sn_error *error)
{
    const sn_model_info *a = pair->sides[SIDE_A].info, *b = pair->sides[SIDE_B].info;
    const bool applies[] = {
        [SN_SETTING_IMAGE] = same_ports(a->inputs, a->input_count, b->inputs, b->input_count),
        [SN_SETTING_OUTPUTS] = same_ports(a->outputs, a->output_count, b->outputs, b->output_count),
    };
    sn_status status = sn_settings_create(out, error);
    sn_setting_value setting;
    for (int i = 0;
         status == SN_OK && sn_setup_value_at(pair->sides[SIDE_A].model.setup, i, &setting); i++) {
        const bool names_something = strcmp(setting.name, "labels") == 0 ||
                                     strcmp(setting.name, "classes") == 0 ||
                                     strcmp(setting.name, "output") == 0;
        if (applies[setting.group] && !names_something)
            status = sn_settings_set(*out, setting.name, setting.value, error);
    }
    return status;
}

/* What the second model could not take from the first. */
static void print_own_guesses(const cli_model *model)
{
    sn_setup_note note;
    for (int i = 0; sn_setup_note_at(model->setup, i, &note); i++)
        if (!note.is_warning)
            print_guess("%s: %s", model->path, note.text);
}

static exit_status set_up(const cli_options *options, model_pair *pair)
{
    sn_setup_options wanted = { .lenient = true, .limits = pair->sides[SIDE_A].wanted.limits };
    exit_status status = engine_set_up(options, &wanted, &pair->sides[SIDE_A].model);
    if (status == EXIT_OK && pair->feeds_pictures)
        status = engine_check_images(&pair->sides[SIDE_A].model);
    if (status != EXIT_OK)
        return status;
    engine_print_notes(&pair->sides[SIDE_A].model, pair->feeds_pictures, pair->feeds_pictures);

    sn_settings *inherited = NULL;
    sn_error error;
    if (inherit_settings(pair, &inherited, &error) != SN_OK)
        status = report_error(&error);
    wanted.defaults = inherited;
    if (status == EXIT_OK)
        status = engine_set_up(options, &wanted, &pair->sides[SIDE_B].model);
    if (status == EXIT_OK && pair->feeds_pictures)
        status = engine_check_images(&pair->sides[SIDE_B].model);
    if (status == EXIT_OK && pair->feeds_pictures)
        print_own_guesses(&pair->sides[SIDE_B].model);
    sn_settings_destroy(inherited);
    return status;
}

static int source_of(const model_pair *pair, const pair_side *side, int input)
{
    const sn_model_info *first = pair->feed.info;
    const int source = counterpart(side->info->inputs, side->info->input_count, input,
                                   first->inputs, first->input_count);
    return source >= 0 && pair->feed.inputs[source].tensor ? source : -1;
}

static exit_status create_predictor(const model_pair *pair, pair_side *side)
{
    const sn_recipe *recipe = sn_setup_recipe(side->model.setup);
    if (pair->feeds_pictures && !recipe->input)
        return usage_error("%s takes no picture; give its inputs with -i", side->model.path);
    if (!pair->feeds_pictures && (recipe->task == SN_TASK_RAW || !recipe->input))
        return EXIT_OK;
    return gate_create_predictor(&side->model, side->worker, &pair->feed, &side->predictor);
}

static exit_status open_side(const cli_options *options, const char *path, pair_side *side)
{
    exit_status status = engine_open(options, path, &side->model);
    if (status != EXIT_OK)
        return status;
    side->info = sn_model_describe(side->model.model);
    side->inputs = calloc((size_t)side->info->input_count + 1, sizeof(sn_tensor *));
    if (!side->inputs)
        return report_no_memory();
    return engine_create_worker(&side->model, &side->wanted, &side->worker);
}

exit_status pair_open(const cli_options *options, const char *const paths[SIDES],
                      bool feeds_pictures, model_pair *out)
{
    *out = (model_pair){ .feeds_pictures = feeds_pictures };
    pair_side *a = &out->sides[SIDE_A], *b = &out->sides[SIDE_B];
    a->wanted = b->wanted = engine_worker_options(options);
    /* One model on one backend would only be compared with itself. */
    sn_backend fallback = a->wanted.backend;
    if (!paths[SIDE_B])
        fallback = fallback == SN_BACKEND_REFERENCE ? SN_BACKEND_SIMD : SN_BACKEND_REFERENCE;
    b->wanted.backend = (sn_backend)options_choice(options, "backend-b", (int)fallback);

    exit_status status = open_side(options, paths[SIDE_A], a);
    if (status == EXIT_OK)
        status = open_side(options, paths[SIDE_B] ? paths[SIDE_B] : paths[SIDE_A], b);
    if (status == EXIT_OK)
        status = set_up(options, out);
    const feed_options fed = { .fill = FILL_RANDOM, .with_predictor = feeds_pictures };
    if (status == EXIT_OK)
        status = feed_create(options, &a->model, &fed, &out->feed);
    for (int side = 0; side < SIDES && status == EXIT_OK; side++)
        status = create_predictor(out, &out->sides[side]);
    return status;
}

static void destroy_tensors(sn_tensor **tensors, const sn_model_info *info)
{
    for (int i = 0; tensors && i < info->input_count; i++)
        sn_tensor_destroy(tensors[i]);
    free(tensors);
}

void pair_close(model_pair *pair)
{
    feed_release(&pair->feed);
    for (pair_side *side = pair->sides; side < pair->sides + SIDES; side++) {
        sn_result_destroy(side->result);
        sn_predictor_destroy(side->predictor);
        sn_worker_destroy(side->worker);
        destroy_tensors(side->inputs, side->info);
        engine_close(&side->model);
    }
}

/* A float16 export takes the float32 original's input, and int32 ids stand in for int64. */
static sn_status copy_as(const sn_tensor *source, sn_type type, sn_tensor **out, sn_error *error)
{
    const sn_type own = sn_tensor_type(source);
    const bool converts = (sn_type_is_float(own) && sn_type_is_float(type)) ||
                          (sn_type_is_integer(own) && sn_type_is_integer(type));
    if (own == type || !converts)
        return sn_tensor_clone(NULL, source, out, error);
    if (sn_tensor_create(NULL, type, sn_tensor_rank(source), sn_tensor_dims(source), out, error))
        return error->status;
    double block[256];
    for (int64_t first = 0, left = sn_tensor_count(source); left > 0; first += 256, left -= 256) {
        sn_tensor_read_doubles(source, first, left < 256 ? left : 256, block);
        sn_tensor_write_doubles(*out, first, left < 256 ? left : 256, block);
    }
    return SN_OK;
}

static sn_status feed_side(const model_pair *pair, pair_side *side, sn_error *error)
{
    for (int i = 0; i < side->info->input_count; i++) {
        const sn_port *port = &side->info->inputs[i];
        const int source = source_of(pair, side, i);
        if (source < 0)
            continue;
        sn_tensor *copy = NULL;
        sn_status status = copy_as(pair->feed.inputs[source].tensor, port->type, &copy, error);
        if (status == SN_OK)
            status = sn_worker_set_input(side->worker, port->name, copy, error);
        if (status != SN_OK) {
            sn_tensor_destroy(copy);
            return status;
        }
        sn_tensor_destroy(side->inputs[i]);
        side->inputs[i] = copy;
    }
    return SN_OK;
}

/* Reads the first entry of the batch. Outputs that make no sense as a task are still compared. */
static void read_result(pair_side *side)
{
    const sn_recipe *recipe = sn_setup_recipe(side->model.setup);
    const sn_tensor *picture = side->inputs[sn_model_find_input(side->model.model, recipe->input)];
    if (!picture || sn_tensor_rank(picture) != 4)
        return;
    const int64_t *dims = sn_tensor_dims(picture);
    const int rows = recipe->preprocess.layout == SN_IMAGE_NCHW ? 2 : 1;
    sn_error error;
    if (sn_predictor_read(side->predictor, 0, (int)dims[0], (int)dims[rows + 1], (int)dims[rows],
                          &side->result, &error) != SN_OK)
        side->result = NULL;
}

exit_status pair_run(model_pair *pair, const sn_pixels *images, uint64_t seed)
{
    for (pair_side *side = pair->sides; side < pair->sides + SIDES; side++) {
        sn_result_destroy(side->result);
        side->result = NULL;
        sn_worker_reseed(side->worker, seed);
        sn_error error;
        sn_status status = feed_side(pair, side, &error);
        if (status == SN_OK && images)
            status = sn_predictor_run(side->predictor, &images[side - pair->sides], 1,
                                      &side->result, &error);
        else if (status == SN_OK)
            status = sn_worker_run(side->worker, &error);
        if (status != SN_OK) {
            print_error("%s: %s", side->model.path, error.message);
            return EXIT_CANNOT_RUN;
        }
        if (!images && side->predictor)
            read_result(side);
    }
    return EXIT_OK;
}

const sn_tensor *pair_input(const pair_side *side, int input)
{
    if (side->inputs[input] || !side->predictor)
        return side->inputs[input];
    return sn_predictor_input(side->predictor, side->info->inputs[input].name);
}

exit_status sample_capture(pair_sample *sample, const model_pair *pair, const char *name,
                           uint64_t seed)
{
    sample_release(sample, pair);
    sample->seed = seed;
    snprintf(sample->name, sizeof sample->name, "%s", name);
    for (int s = 0; s < SIDES; s++) {
        const pair_side *side = &pair->sides[s];
        sample->inputs[s] = calloc((size_t)side->info->input_count + 1, sizeof(sn_tensor *));
        if (!sample->inputs[s])
            return report_no_memory();
        for (int i = 0; i < side->info->input_count; i++) {
            const sn_tensor *input = pair_input(side, i);
            sn_error error;
            if (input && sn_tensor_clone(NULL, input, &sample->inputs[s][i], &error) != SN_OK)
                return report_error(&error);
        }
    }
    return EXIT_OK;
}

void sample_release(pair_sample *sample, const model_pair *pair)
{
    for (int s = 0; s < SIDES; s++) {
        destroy_tensors(sample->inputs[s], pair->sides[s].info);
        sample->inputs[s] = NULL;
    }
}
