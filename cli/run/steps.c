/* run --steps. Every line of stdin that is not blank gets one record at once, so another program
 * can take turns with this one over two pipes. */
#include <inttypes.h>
#include <string.h>

#include "cli/run/run.h"
#include "cli/terminal/print.h"
#include "formats/jobs/feed/stepper.h"
#include "formats/load/policy.h"

typedef struct {
    run_request *request;
    sn_stepper stepper;
    sn_results_writer *writer;
    bool has_told_guesses, has_failures;
} step_run;

static bool has_dash_operand(const cli_options *options)
{
    return options->operand_count == 2 && strcmp(options->operands[1], "-") == 0;
}

bool run_takes_steps(const cli_options *options)
{
    if (options->steps || options->branches)
        return true;
    return has_dash_operand(options) && ungetc(getc(stdin), stdin) == '{';
}

void run_check_policy(const sn_model *model, const sn_worker *worker)
{
    const sn_tensor *action = sn_worker_find_output(worker, "action");
    if (!action || sn_tensor_rank(action) == 0)
        return;
    const int64_t width = sn_tensor_dims(action)[sn_tensor_rank(action) - 1];
    const int64_t declared = sn_policy_constant(model, "action_output_shape", width);
    if (width != declared)
        print_warning("the policy declares %" PRId64 " actions, but 'action' has %" PRId64
                      "; converters of early 2019 broke policies with several branches, so export "
                      "it again",
                      declared, width);
}

static sn_status answer(void *context, sn_sample *sample, sn_error *error)
{
    step_run *run = context;
    const cli_model *model = &run->request->model;
    const sn_stage_worker *own = sn_runner_stages(run->request->runner);
    /* The model is set up when it is first fed an image. */
    if (model->setup && !run->has_told_guesses) {
        engine_print_notes(model, true, false);
        run->has_told_guesses = true;
    }
    if (sample->index == 0)
        run_check_policy(model->model, own->worker);

    sn_record record = { .input = "-", .is_frame = true, .frame = sample->index };
    sn_error *failure = &sample->failure;
    if (failure->status == SN_OK &&
        sn_stepper_collect(&run->stepper, own, sample, failure) == SN_OK) {
        record.result = sample->results[0];
    } else {
        print_error("step %" PRId64 ": %s", sample->index, failure->message);
        record.error = failure->message;
        run->has_failures = true;
    }
    print_set_quiet(true); /* every step would make the same notes */
    const sn_status status = sn_results_writer_add(run->writer, &record, error);
    fflush(stdout);
    return status;
}

static exit_status check_usage(const cli_options *options, const sn_model *model)
{
    const char *for_files = OPTIONS_FIRST_GIVEN(options, &options->output, &options->list,
                                                &options->resume, &options->shard, &options->show,
                                                &options->expect, &options->then, &options->trace);
    for_files = for_files ? for_files : run_first_folder(options, false);
    if (for_files)
        return usage_error("--%s does not go with steps, whose records go to stdout", for_files);
    if (options->operand_count > 1 && !has_dash_operand(options))
        return usage_error("steps take no images as operands; name them in the lines, or with -i");
    if (options->format.word && !sn_is_word_of(options->format.word, "jsonl text"))
        return usage_error("steps are written as jsonl or text");

    const char *branches = options->branches;
    if (!branches && sn_model_is_policy(model) && sn_model_find_input(model, "prev_action") >= 0)
        print_note("'prev_action' is zeros unless a line gives it; --branches fills it in");
    if (branches && sn_branches_parse(branches).count == 0)
        return usage_error("--branches takes the size of each branch, such as 3,2, not '%s'",
                           branches);
    if (branches && !sn_policy_log_probabilities(model))
        return usage_error("--branches is for policies whose actions are log-probabilities, and "
                           "this model has none");
    return EXIT_OK;
}

exit_status run_steps(run_request *request)
{
    const cli_options *options = request->options;
    if (check_usage(options, request->model.model) != EXIT_OK)
        return EXIT_USAGE;
    sn_stage *stage = &request->pipeline.stages[request->pipeline.stage_count++];
    *stage = engine_stage(options, &request->model);
    stage->worker.taps = options->tap.values;
    stage->worker.tap_count = options->tap.count;
    step_run run = { .request = request };
    run.stepper = (sn_stepper){
        .request = &request->feed.asked,
        .lines = options->steps || has_dash_operand(options) ? stdin : NULL,
        .stage = stage,
        .branches = sn_branches_parse(options->branches ? options->branches : ""),
    };
    request->pipeline.source = &run.stepper.source;

    const sn_results_context context = { .task = SN_TASK_RAW, .has_frames = true };
    const sn_results_target target = { .stream = stdout };
    const sn_results_format format =
        choice_is(options->format, "text") ? SN_RESULTS_TEXT : SN_RESULTS_JSONL;
    const sn_sample_sink sink = { &run, .deliver = answer };
    sn_error error;
    const bool has_failed =
        sn_stepper_open(&run.stepper, &error) ||
        sn_runner_create(&request->pipeline, &request->runner, &error) ||
        sn_results_writer_create(format, &context, &target, &run.writer, &error) ||
        sn_runner_run(request->runner, &sink, 1, &error) ||
        sn_results_writer_finish(run.writer, &error);
    sn_results_writer_destroy(run.writer);
    sn_stepper_close(&run.stepper);
    if (has_failed)
        return report_error(&error);
    return run.has_failures ? EXIT_SOME_INPUTS_FAILED : EXIT_OK;
}
