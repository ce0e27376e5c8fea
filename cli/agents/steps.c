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
    const cli_options *options;
    cli_model *model;
    sn_worker *worker;
    sn_results_writer *writer;
    sn_tensor **carried; /* for each input, what the last good step left for it, or NULL */
    int64_t step;
    bool has_told_guesses;
} stepper;

static bool has_dash_operand(const cli_options *options)
{
    return options->operand_count == 2 && strcmp(options->operands[1], "-") == 0;
}

bool agents_take_run(const cli_options *options)
{
    if (options_has(options, "steps") || options_has(options, "branches"))
        return true;
    return has_dash_operand(options) && ungetc(getc(stdin), stdin) == '{';
}

static uint64_t step_seed(const stepper *run)
{
    return sn_seed_for_sample(run->options->seed, run->step);
}

/* Agents keep their rows. When there are more than before, the new ones start from zeros. */
static sn_status restore_input(stepper *run, int index, const json_t *reset, sn_fed_input *input,
                               sn_error *error)
{
    const sn_tensor *fresh = input->tensor;
    const bool has_agents =
        fresh && sn_tensor_rank(fresh) > 0 && !options_has(run->options, "state");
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

static sn_status complete_feed(stepper *run, json_t *line, cli_feed *feed, sn_error *error)
{
    const sn_model *model = run->model->model;
    const json_t *reset =
        sn_model_find_input(model, RESET_KEY) < 0 ? json_object_get(line, RESET_KEY) : NULL;
    if (reset && !json_is_boolean(reset) && !json_is_array(reset))
        return sn_fail(error, SN_BAD_VALUE, "'" RESET_KEY "' takes true, or a list of agents");
    sn_status status = line_feed(run->options, run->model, line, feed, error);
    if (status == SN_OK &&
        feed_complete(run->options, run->model, &(feed_options){ .step = run->step }, feed))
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
        if (status == SN_OK)
            status = sn_worker_set_input(run->worker, name, feed->inputs[i].tensor, error);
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

static sn_status add_choices(stepper *run, cli_feed *feed, sn_result *result, sn_error *error)
{
    const sn_model *model = run->model->model;
    const sn_tensor *values =
        sn_worker_find_output(run->worker, sn_policy_log_probabilities(model));
    sn_tensor *chosen = NULL;
    sn_status status = choose_actions(run->options, values, step_seed(run), &chosen, error);
    if (status == SN_OK)
        status = sn_result_add_output(result, CHOSEN_OUTPUT, chosen, error);
    const int index = sn_model_find_input(model, "prev_action");
    sn_tensor *previous = index >= 0 ? feed->inputs[index].tensor : NULL;
    if (status == SN_OK && previous && sn_tensor_count(previous) == sn_tensor_count(chosen)) {
        sn_tensor_write_ints(previous, 0, sn_tensor_count(chosen), sn_tensor_data(chosen));
        status = carry(run, "prev_action", previous, error);
    }
    sn_tensor_destroy(chosen);
    return status;
}

static sn_status collect(stepper *run, cli_feed *feed, sn_result **result, sn_error *error)
{
    sn_status status = sn_result_create(SN_TASK_RAW, 0, 0, result, error);
    for (int i = 0; i < sn_worker_output_count(run->worker) && status == SN_OK; i++)
        status = sn_result_add_output(*result, sn_worker_output_name(run->worker, i),
                                      sn_worker_output(run->worker, i), error);
    sn_state_pair pair;
    for (int i = 0; status == SN_OK && state_pair_at(run->options, run->model->model, i, &pair);
         i++)
        status = carry(run, pair.input, sn_worker_find_output(run->worker, pair.output), error);
    if (status == SN_OK && options_has(run->options, "branches"))
        status = add_choices(run, feed, *result, error);
    return status;
}

static sn_status run_line(stepper *run, const char *text, cli_feed *feed, sn_result **result,
                          sn_error *error)
{
    json_error_t problem;
    json_t *line = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    sn_status status = json_is_object(line)
                           ? complete_feed(run, line, feed, error)
                           : sn_fail(error, SN_BAD_VALUE, "it is not a JSON object of inputs%s%s",
                                     line ? "" : ": ", line ? "" : problem.text);
    json_decref(line);
    sn_worker_reseed(run->worker, step_seed(run));
    if (status == SN_OK)
        status = sn_worker_run(run->worker, error);
    if (status == SN_OK && run->step == 0)
        agents_check_outputs(run->model->model, run->worker);
    return status == SN_OK ? collect(run, feed, result, error) : status;
}

static exit_status write_record(stepper *run, sn_record *record)
{
    sn_error error;
    if (sn_results_writer_add(run->writer, record, &error) != SN_OK)
        return report_error(&error);
    fflush(stdout);
    return record->error ? EXIT_SOME_INPUTS_FAILED : EXIT_OK;
}

static exit_status take_step(stepper *run, const char *text)
{
    cli_feed feed;
    sn_result *result = NULL;
    sn_record record = { .input = "-", .is_frame = true, .frame = run->step };
    sn_error error;
    exit_status status = feed_read(run->options, run->model, &feed);
    if (status == EXIT_OK && run_line(run, text, &feed, &result, &error) == SN_OK) {
        record.result = result;
    } else if (status == EXIT_OK) {
        print_error("step %" PRId64 ": %s", run->step, error.message);
        record.error = error.message;
    }
    if (status == EXIT_OK)
        status = write_record(run, &record);
    sn_result_destroy(result);
    feed_release(&feed);
    run->step++;
    return status;
}

static exit_status take_steps(stepper *run)
{
    if (!options_has(run->options, "steps") && !has_dash_operand(run->options))
        return take_step(run, "{}");
    char *text = NULL;
    size_t capacity = 0;
    exit_status status = EXIT_OK;
    while ((status == EXIT_OK || status == EXIT_SOME_INPUTS_FAILED) &&
           getline(&text, &capacity, stdin) >= 0) {
        const char *line = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
        if (!line[strspn(line, " \t\r\n")])
            continue;
        const exit_status outcome = take_step(run, line);
        status = outcome == EXIT_OK ? status : outcome;
        print_set_quiet(true); /* every step would make the same notes */
    }
    free(text);
    return status;
}

static exit_status check_usage(const cli_options *options, const sn_model *model)
{
    static const char *const for_files[] = { "output", "list",   "resume", "shard", "draw",
                                             "crops",  "record", "expect", "then",  "trace" };
    for (int i = 0; i < COUNT_OF(for_files); i++)
        if (options_has(options, for_files[i]))
            return usage_error("--%s does not go with steps, whose records go to stdout",
                               for_files[i]);
    if (options->operand_count > 1 && !has_dash_operand(options))
        return usage_error("steps take no images as operands; name them in the lines, or with -i");
    if (options_has(options, "format") && !options_is(options, "format", "jsonl") &&
        !options_is(options, "format", "text"))
        return usage_error("steps are written as jsonl or text");
    return choose_check_options(options, model);
}

static exit_status create_worker(stepper *run)
{
    sn_worker_options wanted = engine_worker_options(run->options);
    wanted.tap_count = options_count(run->options, "tap");
    const char **taps = options_all(run->options, "tap");
    if (!taps)
        return report_no_memory();
    wanted.taps = taps;
    const exit_status status = engine_create_worker(run->model, &wanted, &run->worker);
    free((void *)taps);
    return status;
}

static exit_status write_steps(stepper *run)
{
    const sn_results_context context = { .task = SN_TASK_RAW, .has_frames = true };
    const sn_results_target target = { .stream = stdout };
    const bool is_text = options_is(run->options, "format", "text");
    sn_error error;
    if (sn_results_writer_create(is_text ? SN_RESULTS_TEXT : SN_RESULTS_JSONL, &context, &target,
                                 &run->writer, &error) != SN_OK)
        return report_error(&error);
    exit_status status = take_steps(run);
    if (status != EXIT_CANNOT_RUN && sn_results_writer_finish(run->writer, &error) != SN_OK)
        status = report_error(&error);
    sn_results_writer_destroy(run->writer);
    return status;
}

exit_status agents_run(const cli_options *options, cli_model *model)
{
    const int input_count = sn_model_describe(model->model)->input_count;
    stepper run = { .options = options, .model = model };
    run.carried = calloc((size_t)input_count + 1, sizeof(sn_tensor *));
    if (!run.carried)
        return report_no_memory();
    exit_status status = check_usage(options, model->model);
    if (status == EXIT_OK)
        status = create_worker(&run);
    if (status == EXIT_OK)
        status = write_steps(&run);
    sn_worker_destroy(run.worker);
    for (int i = 0; i < input_count; i++)
        sn_tensor_destroy(run.carried[i]);
    free((void *)run.carried);
    return status;
}
