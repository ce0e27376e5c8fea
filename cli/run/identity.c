/* What makes two runs the same run, for resuming and merging. */
#include <inttypes.h>
#include <string.h>

#include "cli/common/checksum.h"
#include "cli/run/plan.h"

static const char *const deciding[] = { "no-noise", "fast-decode", "tap", "then-classes", NULL };
static const char *const extras[] = { "draw", "crops", "record", "yolo-scores", NULL };

run_state plan_state(const run_plan *plan)
{
    const intake *in = plan->intake;
    return (run_state){
        .inputs_checksum = in->checksum,
        .input_count = in->kind == INTAKE_NAMES ? in->names.count : -1,
        .base_length = (int)strlen(in->base.text),
        .shard = in->shard,
        .format = plan->targets->records.format,
        .context = {
            .task = plan->recipe.task,
            .labels = plan->recipe.labels,
            .model = path_last_part(plan->model->path),
            .base = in->base.text,
            .classes_are_ids = plan->recipe.classes_are_ids,
            .has_frames = in->kind == INTAKE_FRAMES,
            .has_second_stage = plan->second.model != NULL,
            .yolo_scores = options_has(plan->options, "yolo-scores"),
        },
    };
}

static uint64_t add_options(uint64_t sum, const cli_options *options, const char *const *names)
{
    for (; *names; names++) {
        const char *text;
        for (int i = 0; (text = options_nth(options, *names, i)); i++)
            sum = checksum_text(checksum_text(sum, *names), text);
    }
    return sum;
}

static uint64_t add_input(uint64_t sum, const fed_input *input)
{
    const sn_tensor *tensor = input->tensor;
    const sn_type type = sn_tensor_type(tensor);
    sum = checksum_text(sum, sn_tensor_text(tensor).text);
    if (type == SN_STRING || type == SN_SEQUENCE)
        return checksum_text(sum, input->source ? input->source : "");
    return checksum_bytes(sum, sn_tensor_data(tensor),
                          (size_t)sn_tensor_count(tensor) * sn_type_size(type));
}

static uint64_t add_feed(uint64_t sum, const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].tensor)
            sum = add_input(checksum_number(sum, (uint64_t)i), &feed->inputs[i]);
    return sum;
}

static void describe_options(json_t **choices, const cli_options *options, const char *const *names)
{
    for (; *names; names++) {
        const char *text;
        for (int i = 0; (text = options_nth(options, *names, i)); i++)
            choices_add(choices, phrase_format("--%s", *names).text, *text ? text : "true");
    }
}

/* A setup shows only the first few of its labels. */
static phrase describe_labels(const sn_labels *labels)
{
    uint64_t sum = CHECKSUM_START;
    for (int i = 0; i < labels->count; i++)
        sum = checksum_text(sum, labels->names[i] ? labels->names[i] : "");
    return phrase_format("%d with checksum %016" PRIx64, labels->count, sum);
}

static void describe_setup(json_t **choices, const sn_setup *setup, const char *prefix)
{
    sn_setting_value setting;
    for (int i = 0; sn_setup_value_at(setup, i, &setting); i++) {
        const phrase flag = phrase_format("%s%s", prefix, setting.name);
        if (strcmp(setting.name, "labels") == 0)
            choices_add(choices, flag.text, describe_labels(sn_setup_labels(setup)).text);
        else
            choices_add(choices, flag.text, setting.value);
    }
}

static void describe_feed(json_t **choices, const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++) {
        const fed_input *input = &feed->inputs[i];
        if (!input->tensor)
            continue;
        const phrase value =
            phrase_format("%s with checksum %016" PRIx64, sn_tensor_text(input->tensor).text,
                          add_input(CHECKSUM_START, input));
        choices_add(choices, phrase_format("--input %s", feed->info->inputs[i].name).text,
                    value.text);
    }
}

static void describe(const run_plan *plan, run_state *state)
{
    const cli_options *options = plan->options;
    const char *backend = options_text(options, "backend", "auto");
    json_t **settings = &state->settings;
    *settings = json_object();
    describe_setup(settings, plan->model->setup, "--");
    choices_add(settings, "--backend", strcmp(backend, "auto") == 0 ? "simd" : backend);
    choices_add(settings, "--seed", phrase_format("%" PRIu64, plan->worker.seed).text);
    describe_options(settings, options, deciding);
    describe_feed(settings, plan->feed);
    if (plan->second.model)
        describe_setup(settings, plan->second.setup, "--then-set ");

    state->extras = json_object();
    describe_options(&state->extras, options, extras);
}

/* Threads, workers, batches and limits change no result. The instruction set changes the last
 * digits, but is left out so that a job can be requeued on another kind of node. */
void plan_identify(const run_plan *plan, run_state *state)
{
    const sn_backend backend = plan->worker.backend;
    uint64_t sum = checksum_number(CHECKSUM_START, sn_setup_fingerprint(plan->model->setup));
    sum = checksum_number(sum, backend == SN_BACKEND_AUTO ? SN_BACKEND_SIMD : backend);
    sum = checksum_number(sum, plan->worker.seed);
    sum = checksum_number(sum, (uint64_t)plan->recipe.preprocess.width);
    sum = checksum_number(sum, (uint64_t)plan->recipe.preprocess.height);
    sum = add_feed(add_options(sum, plan->options, deciding), plan->feed);

    state->model_checksum = sn_model_checksum(plan->model->model);
    if (plan->second.model) {
        state->model_checksum =
            checksum_number(state->model_checksum, sn_model_checksum(plan->second.model));
        sum = checksum_number(sum, sn_setup_fingerprint(plan->second.setup));
    }
    state->settings_checksum = sum;
    state->extras_checksum = add_options(CHECKSUM_START, plan->options, extras);
    describe(plan, state);
}
