/* One run for each line of stdin, with state carried from each to the next. Every line that is not
 * blank gets one record, so another program can take turns with this one over two pipes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/agents/step_parts.h"
#include "cli/terminal/print.h"
#include "formats/results/results.h"

#define CHOSEN_OUTPUT "chosen_actions"

typedef struct {
    sn_sample_source lines;
    const cli_options *options;
    cli_model *model;
    sn_pipeline pipeline;
    sn_runner *runner;
    char *text; /* the line at hand */
    size_t capacity;
    cli_feed feed; /* likewise */
    exit_status status;
    sn_results_writer *writer;
    sn_tensor **carried; /* for each input, what the last good step left for it, or NULL */
    bool has_told_guesses;
} stepper;

static bool has_dash_operand(const cli_options *options)
{
    return options->operand_count == 2 && strcmp(options->operands[1], "-") == 0;
}

bool agents_take_run(const cli_options *options)
{
    if (options->steps || options->branches)
        return true;
    return has_dash_operand(options) && ungetc(getc(stdin), stdin) == '{';
}

/* Agents keep their rows. When there are more than before, the new ones start from zeros. */
static sn_status restore_input(stepper *run, int index, const json_t *reset, sn_fed_input *input,
                               sn_error *error)
{
    const sn_tensor *fresh = input->tensor;
    const bool has_agents = fresh && sn_tensor_rank(fresh) > 0 && !run->options->state.count;
    sn_tensor *state = NULL;
    sn_status status = sn_tensor_clone(NULL, run->carried[index], &state, error);
    if (status == SN_OK && has_agents)
        status = sn_tensor_resize_batch(state, sn_tensor_dims(fresh)[0], error);
    if (status == SN_OK)
        status = line_reset(reset, state, error);
    sn_tensor_destroy(input->tensor);
    input->tensor = state;
    return status;
}

static sn_status complete_feed(stepper *run, json_t *line, int64_t step, sn_error *error)
{
    cli_feed *feed = &run->feed;
    const sn_model *model = run->model->model;
    const json_t *reset =
        sn_model_find_input(model, RESET_KEY) < 0 ? json_object_get(line, RESET_KEY) : NULL;
    if (reset && !json_is_boolean(reset) && !json_is_array(reset))
        return sn_fail(error, SN_BAD_VALUE, "'" RESET_KEY "' takes true, or a list of agents");
    sn_status status = line_feed(run->options, run->model, line, feed, error);
    if (status == SN_OK &&
        feed_complete(run->options, run->model, &(feed_options){ .step = step }, feed))
        return sn_fail(error, SN_BAD_VALUE, "an input is missing or wrong; stderr has the cause");
    /* The model is set up when it is first fed an image. */
    if (run->model->setup && !run->has_told_guesses) {
        engine_print_notes(run->model, true, false);
        run->has_told_guesses = true;
    }

    for (int i = 0; i < feed->info->input_count && status == SN_OK; i++) {
        const char *name = feed->info->inputs[i].name;
        if (run->carried[i] && !json_is_true(reset) && !json_object_get(line, name))
            status = restore_input(run, i, reset, &feed->inputs[i], error);
    }
    return status;
}

static sn_status carry(stepper *run, const char *input, const sn_tensor *value, sn_error *error)
{
    sn_tensor **kept = &run->carried[sn_model_find_input(run->model->model, input)];
    sn_tensor_destroy(*kept);
    *kept = NULL;
    return value ? sn_tensor_clone(NULL, value, kept, error) : SN_OK;
}

static sn_status add_choices(stepper *run, const sn_worker *worker, const sn_sample *sample,
                             sn_error *error)
{
    const sn_model *model = run->model->model;
    const sn_tensor *values = sn_worker_find_output(worker, sn_policy_log_probabilities(model));
    sn_tensor *chosen = NULL;
    sn_status status =
        choose_actions(run->options, values, sn_seed_for_sample(run->options->seed, sample->index),
                       &chosen, error);
    if (status == SN_OK)
        status = sn_result_add_output(sample->results[0], CHOSEN_OUTPUT, chosen, error);
    const int index = sn_model_find_input(model, "prev_action");
    sn_tensor *previous = index >= 0 ? run->feed.inputs[index].tensor : NULL;
    if (status == SN_OK && previous && sn_tensor_count(previous) == sn_tensor_count(chosen)) {
        sn_tensor_write_ints(previous, 0, sn_tensor_count(chosen), sn_tensor_data(chosen));
        status = carry(run, "prev_action", previous, error);
    }
    sn_tensor_destroy(chosen);
    return status;
}

static sn_status collect(stepper *run, sn_sample *sample, sn_error *error)
{
    const sn_stage_worker *own = sn_runner_stages(run->runner);
    if (sample->index == 0)
        agents_check_outputs(run->model->model, own->worker);
    sn_status status = sn_stage_read_raw(own, &sample->results[0], error);
    sn_state_pair pair;
    for (int i = 0; status == SN_OK && state_pair_at(run->options, run->model->model, i, &pair);
         i++)
        status = carry(run, pair.input, sn_worker_find_output(own->worker, pair.output), error);
    if (status == SN_OK && run->options->branches)
        status = add_choices(run, own->worker, sample, error);
    return status;
}

/* The next line that is not blank, or NULL. Without lines, there is one step on the options. */
static const char *read_line(stepper *run, int64_t step)
{
    if (!run->options->steps && !has_dash_operand(run->options))
        return step == 0 ? "{}" : NULL;
    while (getline(&run->text, &run->capacity, stdin) >= 0) {
        const char *line = strncmp(run->text, "\xef\xbb\xbf", 3) == 0 ? run->text + 3 : run->text;
        if (line[strspn(line, " \t\r\n")])
            return line;
    }
    return NULL;
}

static bool next_step(sn_sample_source *lines, sn_sample *sample)
{
    stepper *run = (stepper *)lines;
    const char *text = read_line(run, sample->index);
    if (!text)
        return false;
    feed_release(&run->feed);
    const exit_status status = feed_read(run->options, run->model, &run->feed);
    if (status != EXIT_OK) {
        run->status = status;
        return false;
    }
    run->pipeline.stages[0].inputs = run->feed.inputs;
    json_error_t problem;
    json_t *line = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    sample->failure.status =
        json_is_object(line)
            ? complete_feed(run, line, sample->index, &sample->failure)
            : sn_fail(&sample->failure, SN_BAD_VALUE, "it is not a JSON object of inputs%s%s",
                      line ? "" : ": ", line ? "" : problem.text);
    json_decref(line);
    return true;
}

static sn_status answer(void *context, sn_sample *sample, sn_error *error)
{
    stepper *run = context;
    sn_record record = { .input = "-", .is_frame = true, .frame = sample->index };
    if (sample->failure.status == SN_OK && collect(run, sample, &sample->failure) == SN_OK) {
        record.result = sample->results[0];
    } else {
        print_error("step %" PRId64 ": %s", sample->index, sample->failure.message);
        record.error = sample->failure.message;
        run->status = EXIT_SOME_INPUTS_FAILED;
    }
    print_set_quiet(true); /* every step would make the same notes */
    const sn_status status = sn_results_writer_add(run->writer, &record, error);
    fflush(stdout);
    return status;
}

static exit_status check_usage(const cli_options *options, const sn_model *model)
{
    const char *refused =
        OPTIONS_FIRST_GIVEN(options, &options->output, &options->list, &options->resume,
                            &options->shard, &options->draw, &options->crops, &options->record,
                            &options->expect, &options->then, &options->trace);
    if (refused)
        return usage_error("--%s does not go with steps, whose records go to stdout", refused);
    if (options->operand_count > 1 && !has_dash_operand(options))
        return usage_error("steps take no images as operands; name them in the lines, or with -i");
    if (options->format.word && !choice_is(options->format, "jsonl") &&
        !choice_is(options->format, "text"))
        return usage_error("steps are written as jsonl or text");
    return choose_check_options(options, model);
}

static sn_status take_steps(stepper *run, sn_error *error)
{
    run->pipeline =
        (sn_pipeline){ &run->lines, { engine_stage(run->options, run->model) }, .stage_count = 1 };
    run->pipeline.stages[0].worker.taps = run->options->tap.values;
    run->pipeline.stages[0].worker.tap_count = run->options->tap.count;
    const sn_results_context context = { .task = SN_TASK_RAW, .has_frames = true };
    const sn_results_target target = { .stream = stdout };
    const bool is_text = choice_is(run->options->format, "text");
    if (sn_runner_create(&run->pipeline, &run->runner, error) ||
        sn_results_writer_create(is_text ? SN_RESULTS_TEXT : SN_RESULTS_JSONL, &context, &target,
                                 &run->writer, error) ||
        sn_runner_run(run->runner, &(sn_sample_sink){ run, .deliver = answer }, 1, error))
        return error->status;
    return sn_results_writer_finish(run->writer, error);
}

exit_status agents_run(const cli_options *options, cli_model *model)
{
    const int input_count = sn_model_describe(model->model)->input_count;
    stepper run = { .lines.next = next_step, .options = options, .model = model };
    run.carried = calloc((size_t)input_count + 1, sizeof(sn_tensor *));
    if (!run.carried)
        return report_no_memory();
    run.status = check_usage(options, model->model);
    sn_error error;
    if (run.status == EXIT_OK && take_steps(&run, &error) != SN_OK)
        run.status = report_error(&error);
    sn_results_writer_destroy(run.writer);
    sn_runner_destroy(run.runner);
    feed_release(&run.feed);
    for (int i = 0; i < input_count; i++)
        sn_tensor_destroy(run.carried[i]);
    free((void *)run.carried);
    free(run.text);
    return run.status;
}
