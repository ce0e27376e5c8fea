/* What makes two runs the same run, for resuming and merging. */
#include <inttypes.h>
#include <string.h>

#include "cli/results/generations.h"
#include "cli/run/plan.h"
#include "cli/terminal/print.h"
#include "formats/image/identify.h"

run_state plan_state(const run_plan *plan)
{
    const intake *in = plan->intake;
    return (run_state){
        .input_count = in->kind == INTAKE_NAMES ? in->names.count : -1,
        .base_length = (int)strlen(in->base.text),
        .shard = in->shard,
        .format = plan->targets->records.format,
        .extensions = in->search.wanted ? in->search.wanted : sn_image_extensions,
        .second_labels = plan->second.model ? sn_setup_recipe(plan->second.setup)->labels : (sn_labels){ 0 },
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

uint64_t plan_checksum_of_models(const run_plan *plan)
{
    /* Every version joins the two in this way. */
    checksum sum = { CHECKSUM_OF_VERSION_1, sn_model_checksum(plan->model->model) };
    if (plan->second.model) {
        const uint64_t second = sn_model_checksum(plan->second.model);
        checksum_add(&sum, &second, sizeof second);
    }
    return sum.value;
}

static phrase describe_input(const fed_input *input, checksum_kind kind)
{
    const sn_tensor *tensor = input->tensor;
    const sn_type type = sn_tensor_type(tensor);
    checksum sum = checksum_start(kind);
    checksum_add_text(&sum, sn_tensor_text(tensor).text);
    if (type == SN_STRING || type == SN_SEQUENCE)
        checksum_add_text(&sum, input->source ? input->source : "");
    else
        checksum_add(&sum, sn_tensor_data(tensor),
                     (size_t)sn_tensor_count(tensor) * sn_type_size(type));
    return phrase_format("%s with checksum %016" PRIx64, sn_tensor_text(tensor).text, sum.value);
}

static void describe_feed(json_t **choices, const cli_feed *feed, checksum_kind kind)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].tensor)
            choices_add(choices, phrase_format("--input %s", feed->info->inputs[i].name).text,
                        describe_input(&feed->inputs[i], kind).text, kind);
}

typedef struct {
    json_t **choices;
    checksum_kind kind;
} option_notes;

static void note_option(void *context, const char *flag, const char *value)
{
    const option_notes *notes = context;
    choices_add(notes->choices, flag, value, notes->kind);
}

sn_status plan_describe(const run_plan *plan, checksum_kind kind, run_state *state, sn_error *error)
{
    const cli_options *options = plan->options;
    state->checksums = kind;
    state->inputs_checksum = intake_checksum(plan->intake, kind);

    json_t **settings = &state->settings;
    json_decref(*settings);
    const inheritance *from = plan->inherited;
    *settings = choices_create(from->is_used[STAGE_FIRST] ? generation_of(from->earlier.settings)
                                                          : GENERATION);
    inherit_describe(from, STAGE_FIRST, plan->model->setup, kind, settings);
    options_describe(options, AFFECTS_RESULTS, note_option, &(option_notes){ settings, kind });
    describe_feed(settings, plan->feed, kind);
    if (plan->second.model)
        inherit_describe(from, STAGE_SECOND, plan->second.setup, kind, settings);

    json_decref(state->extras);
    state->extras = json_object();
    options_describe(options, AFFECTS_FILES, note_option, &(option_notes){ &state->extras, kind });
    return state->settings && state->extras ? SN_OK : fail_no_memory(error);
}
