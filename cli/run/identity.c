/* What makes two runs the same run, for resuming and merging. */
#include <string.h>

#include "cli/common/checksum.h"
#include "cli/run/plan.h"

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

static uint64_t add_feed(uint64_t sum, const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (!tensor)
            continue;
        const sn_type type = sn_tensor_type(tensor);
        sum = checksum_text(checksum_number(sum, (uint64_t)i), sn_tensor_text(tensor).text);
        if (type == SN_STRING || type == SN_SEQUENCE)
            sum = checksum_text(sum, feed->inputs[i].source ? feed->inputs[i].source : "");
        else
            sum = checksum_bytes(sum, sn_tensor_data(tensor),
                                 (size_t)sn_tensor_count(tensor) * sn_type_size(type));
    }
    return sum;
}

/* Threads, workers, batches and limits change no result. The instruction set changes the last
 * digits, but is left out so that a job can be requeued on another kind of node. */
void plan_identify(const run_plan *plan, run_state *state)
{
    static const char *const deciding[] = { "no-noise", "fast-decode", "tap", "then-classes",
                                            NULL };
    static const char *const extras[] = { "draw", "crops", "record", "yolo-scores", NULL };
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
}
