#include "formats/jobs/feed/stepper.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/jobs/feed/parts.h"
#include "formats/load/policy.h"

#define CHOSEN_OUTPUT "chosen_actions"

/* Agents keep their rows. When there are more than before, the new ones start from zeros. */
static sn_status restore_input(sn_stepper *stepper, int index, const json_t *reset, sn_error *error)
{
    sn_tensor *fresh = stepper->feed.inputs[index].tensor, *state = NULL;
    const bool has_agents =
        fresh && sn_tensor_rank(fresh) > 0 && stepper->request->states.count == 0;
    sn_status status = sn_tensor_clone(NULL, stepper->carried[index], &state, error);
    if (status == SN_OK && has_agents)
        status = sn_tensor_resize_batch(state, sn_tensor_dims(fresh)[0], error);
    if (status == SN_OK)
        status = sn_feed_reset_agents(reset, state, error);
    sn_tensor_destroy(fresh);
    stepper->feed.inputs[index].tensor = state;
    return status;
}

static sn_status feed_line(sn_stepper *stepper, int64_t step, json_t *line, sn_error *error)
{
    sn_feed *feed = &stepper->feed;
    const bool names_an_input = sn_model_find_input(stepper->request->model, SN_RESET_KEY) >= 0;
    const json_t *reset = names_an_input ? NULL : json_object_get(line, SN_RESET_KEY);
    if (reset && !json_is_boolean(reset) && !json_is_array(reset))
        return sn_fail(error, SN_BAD_VALUE, "'" SN_RESET_KEY "' takes true, or a list of agents");
    sn_feed_release(feed);
    sn_status status = sn_feed_read(stepper->request, feed, error);
    stepper->stage->inputs = feed->inputs;
    if (status == SN_OK)
        status = sn_feed_read_line(feed, line, error);
    if (status == SN_OK)
        status = sn_feed_complete(feed, &(sn_feed_options){ .step = step }, error);
    for (int i = 0; i < feed->info->input_count && status == SN_OK; i++) {
        const char *name = feed->info->inputs[i].name;
        if (stepper->carried[i] && !json_is_true(reset) && !json_object_get(line, name))
            status = restore_input(stepper, i, reset, error);
    }
    return status;
}

/* The next line that is not blank, or NULL. */
static const char *read_line(sn_stepper *stepper, int64_t step)
{
    if (!stepper->lines)
        return step == 0 ? "{}" : NULL;
    while (getline(&stepper->text, &stepper->capacity, stepper->lines) >= 0) {
        const char *line = stepper->text + (strncmp(stepper->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        if (line[strspn(line, " \t\r\n")])
            return line;
    }
    return NULL;
}

static bool next_step(sn_sample_source *source, sn_sample *sample)
{
    sn_stepper *stepper = (sn_stepper *)source;
    const char *text = read_line(stepper, sample->index);
    if (!text)
        return false;
    json_error_t problem;
    json_t *line = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (json_is_object(line))
        sample->failure.status = feed_line(stepper, sample->index, line, &sample->failure);
    else
        sn_fail(&sample->failure, SN_BAD_VALUE, "it is not a JSON object of inputs%s%s",
                line ? "" : ": ", line ? "" : problem.text);
    json_decref(line);
    return true;
}

static sn_status carry(sn_stepper *stepper, const char *input, const sn_tensor *value,
                       sn_error *error)
{
    sn_tensor **kept = &stepper->carried[sn_model_find_input(stepper->request->model, input)];
    sn_tensor_destroy(*kept);
    *kept = NULL;
    return value ? sn_tensor_clone(NULL, value, kept, error) : SN_OK;
}

static sn_status add_choices(sn_stepper *stepper, const sn_worker *worker, sn_sample *sample,
                             sn_error *error)
{
    const sn_model *model = stepper->request->model;
    const sn_tensor *values = sn_worker_find_output(worker, sn_policy_log_probabilities(model));
    const uint64_t seed = sn_seed_for_sample(stepper->request->seed, sample->index);
    sn_tensor *chosen = NULL;
    sn_status status = sn_choose_actions(&stepper->branches, values, seed,
                                         stepper->request->no_noise, &chosen, error);
    if (status == SN_OK)
        status = sn_result_add_output(sample->results[0], CHOSEN_OUTPUT, chosen, error);
    const int index = sn_model_find_input(model, "prev_action");
    sn_tensor *previous = index >= 0 ? stepper->feed.inputs[index].tensor : NULL;
    if (status == SN_OK && previous && sn_tensor_count(previous) == sn_tensor_count(chosen)) {
        sn_tensor_write_ints(previous, 0, sn_tensor_count(chosen), sn_tensor_data(chosen));
        status = carry(stepper, "prev_action", previous, error);
    }
    sn_tensor_destroy(chosen);
    return status;
}

sn_status sn_stepper_collect(sn_stepper *stepper, const sn_stage_worker *own, sn_sample *sample,
                             sn_error *error)
{
    sn_status status = sn_stage_read_raw(own, &sample->results[0], error);
    for (int i = 0; i < stepper->feed.state_count && status == SN_OK; i++) {
        const sn_state_pair pair = stepper->feed.states[i];
        status = carry(stepper, pair.input, sn_worker_find_output(own->worker, pair.output), error);
    }
    if (status == SN_OK && stepper->branches.count > 0)
        status = add_choices(stepper, own->worker, sample, error);
    return status;
}

sn_status sn_stepper_open(sn_stepper *stepper, sn_error *error)
{
    const int input_count = sn_model_describe(stepper->request->model)->input_count;
    stepper->source.next = next_step;
    stepper->carried = calloc((size_t)input_count + 1, sizeof(sn_tensor *));
    return stepper->carried ? SN_OK : sn_fail_no_memory(error);
}

void sn_stepper_close(sn_stepper *stepper)
{
    const int input_count = sn_model_describe(stepper->request->model)->input_count;
    for (int i = 0; stepper->carried && i < input_count; i++)
        sn_tensor_destroy(stepper->carried[i]);
    free((void *)stepper->carried);
    free(stepper->text);
    sn_feed_release(&stepper->feed);
}
