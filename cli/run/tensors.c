/* One run on tensors. Its outputs are raw, unless an option says how to read them. */
#include "cli/agents/agents.h"
#include "cli/gates/expect.h"
#include "cli/results/document.h"
#include "cli/results/takeover.h"
#include "cli/run/drawing.h"
#include "cli/run/folders.h"
#include "cli/run/raw.h"
#include "cli/run/run.h"
#include "cli/terminal/print.h"

typedef struct {
    run_request *request;
    const sn_recipe *recipe; /* NULL for raw outputs */
    sn_worker *worker;
    sn_predictor *predictor;
    sn_owner *owner;
    layout layout; /* for --record */
    placement place;
    document document;
    expectation *expected;
} tensor_run;

static bool asks_to_read_outputs(const run_request *request)
{
    const cli_options *options = request->options;
    for (int i = 0; i < options->given_count; i++)
        if (options->given[i].spec->group == GROUP_OUTPUT)
            return !options_is(options, "task", "raw");
    return request->targets.picture || options_has(options, "preset") ||
           options_has(options, "recipe");
}

static const char *first_source(const cli_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].source)
            return feed->inputs[i].source;
    return "";
}

static sn_status emit(tensor_run *run, sn_result *result, sn_error *error)
{
    const char *picture = run->request->targets.picture;
    sn_record record = { .input = first_source(&run->request->feed), .result = result };
    sn_status status =
        picture ? drawing_save_named(run->owner, picture, result->picture, error) : SN_OK;
    if (status == SN_OK && run->document.writer)
        status = document_add(&run->document, &record, NULL, error);
    if (status == SN_OK && expect_add(run->expected, &record) != EXIT_OK)
        return sn_fail(error, SN_NO_MEMORY, "cannot go on comparing with --expect");
    return status;
}

static sn_status emit_raw(tensor_run *run, sn_error *error)
{
    sn_result *result;
    sn_status status = sn_result_create(SN_TASK_RAW, 0, 0, &result, error);
    for (int i = 0; status == SN_OK && i < sn_worker_output_count(run->worker); i++)
        if (!raw_is_repeated(run->worker, run->request->targets.tap_count, i))
            status = sn_result_add_output(result, sn_worker_output_name(run->worker, i),
                                          sn_worker_output(run->worker, i), error);
    if (status == SN_OK)
        status = emit(run, result, error);
    sn_result_destroy(result);
    return status;
}

/* A record for each entry of the batch, in the coordinates of the input tensor. */
static sn_status emit_read(tensor_run *run, sn_error *error)
{
    const run_request *request = run->request;
    const int index =
        run->recipe->input ? sn_model_find_input(request->model.model, run->recipe->input) : -1;
    const sn_tensor *picture = index >= 0 ? request->feed.inputs[index].tensor : NULL;
    const sn_tensor *batched = picture ? picture : sn_worker_output(run->worker, 0);
    const int64_t *dims = sn_tensor_dims(batched);
    const int rank = sn_tensor_rank(batched);
    const int batch = rank >= (picture ? 4 : 2) ? (int)dims[0] : 1;
    const int height_axis = rank - (run->recipe->preprocess.layout == SN_IMAGE_NCHW ? 2 : 3);
    const bool has_size = picture && height_axis >= 0;

    if (request->targets.picture && batch > 1)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s holds one image, and the batch has %d; use -o NAME.npz",
                       request->targets.picture, batch);
    sn_status status = sn_predictor_create(request->model.model, run->worker, run->recipe, NULL,
                                           &run->predictor, error);
    for (int item = 0; item < batch && status == SN_OK; item++) {
        sn_result *result = NULL;
        status = sn_predictor_read(run->predictor, item, batch,
                                   has_size ? (int)dims[height_axis + 1] : 0,
                                   has_size ? (int)dims[height_axis] : 0, &result, error);
        if (status == SN_OK)
            status = emit(run, result, error);
        sn_result_destroy(result);
    }
    return status;
}

/* There are no rows to collect here, so .npy holds one output as it is. */
static sn_status save_array(const tensor_run *run, sn_error *error)
{
    const char *tap = options_text(run->request->options, "tap", NULL);
    const char *path = run->request->targets.records.path;
    if (!tap && sn_worker_output_count(run->worker) != 1)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s holds one array, but the model has %d outputs; use "
                       ".npz, or choose one with --tap",
                       path, sn_worker_output_count(run->worker));
    if (takeover_complete(run->request->options, run->owner,
                          &(destination){ path, SN_RESULTS_TEXT }, error))
        return error->status;
    return raw_save_npy(
        run->owner, path,
        tap ? sn_worker_find_output(run->worker, tap) : sn_worker_output(run->worker, 0), error);
}

static sn_status write_outputs(tensor_run *run, sn_error *error)
{
    const run_request *request = run->request;
    const run_targets *targets = &request->targets;
    sn_status status = targets->tensors ? raw_save_npz(run->owner, targets->tensors, run->worker,
                                                       targets->tap_count, error)
                                        : SN_OK;
    uint64_t file_count = 0;
    if (status == SN_OK && targets->record_folder)
        status = sn_owner_sweep(run->owner, error);
    if (status == SN_OK && targets->record_folder)
        status = raw_record(&run->layout, &run->place, &request->feed, NULL, run->worker,
                            &file_count, error);

    const sn_results_context context = {
        .task = run->recipe ? run->recipe->task : SN_TASK_RAW,
        .labels = run->recipe ? run->recipe->labels : (sn_labels){ 0 },
        .model = path_last_part(request->model.path),
    };
    if (status == SN_OK && targets->records.format == SN_RESULTS_NPY)
        status = save_array(run, error);
    else if (status == SN_OK && targets->has_records)
        status =
            document_open(&run->document, &targets->records, &context, run->owner, NULL, error);
    if (status == SN_OK && (run->document.writer || run->expected))
        status = run->recipe ? emit_read(run, error) : emit_raw(run, error);
    if (status != SN_OK || !run->document.writer)
        return status;
    if (document_end(&run->document, error) ||
        takeover_complete(request->options, run->owner, &targets->records, error))
        return error->status;
    return document_place(&run->document, error);
}

static sn_status take_paths(tensor_run *run, sn_error *error)
{
    const cli_options *options = run->request->options;
    const run_targets *targets = &run->request->targets;
    /* One array has no names of rows. */
    const destination to = { targets->records.path, SN_RESULTS_TEXT };
    const layout_options wanted = { .paths[FOLDER_RECORD] = targets->record_folder,
                                    .records_one_case = true };
    const sn_owner_job ownership = folders_job_of_stream(options, NULL);
    uint64_t unused;
    if (takeover_create_owner(options, &run->owner, error) ||
        targets_reserve_single_file(targets, run->owner, error) ||
        takeover_begin(options, run->owner, &to, &unused, error))
        return error->status;
    sn_owner_start(run->owner, &ownership);
    if (layout_open(&run->layout, &wanted, error) ||
        layout_attach(&run->layout, run->owner, error) ||
        layout_place(&run->layout, &(sn_record){ .input = "" }, 0, &run->place, error))
        return error->status;
    return layout_make_way(&run->layout, &run->place, error);
}

static sn_status run_and_write(tensor_run *run, sn_error *error)
{
    const run_request *request = run->request;
    sn_status status = take_paths(run, error);
    if (status != SN_OK)
        return status;
    status = options_has(request->options, "trace") ? raw_trace(run->worker, error)
                                                    : sn_worker_run(run->worker, error);
    if (status == SN_OK)
        agents_check_outputs(request->model.model, run->worker);
    return status == SN_OK ? write_outputs(run, error)
                           : sn_error_prefix(error, "%s", request->model.path);
}

static exit_status refuse_options_for_pictures(const run_request *request)
{
    static const char *const names[] = {
        "crops", "then", "resume", "retry-failed", "shard", "tile"
    };
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        if (options_has(request->options, names[i]))
            return usage_error("--%s needs images or a folder after the model", names[i]);
    if (request->targets.draw_folder || request->targets.records.format == SN_RESULTS_YOLO)
        return usage_error("a folder of results needs images or a folder after the model");
    return EXIT_OK;
}

static exit_status prepare(tensor_run *run)
{
    run_request *request = run->request;
    const cli_options *options = request->options;
    const bool reads_outputs = asks_to_read_outputs(request);
    sn_worker_options wanted = engine_worker_options(options);
    wanted.single_run = true;
    wanted.taps = request->targets.taps;
    wanted.tap_count = request->targets.tap_count;

    exit_status status = engine_create_worker(&request->model, &wanted, &run->worker);
    if (status == EXIT_OK && reads_outputs && !request->model.setup)
        status = plan_set_up_model(options, &request->targets, &request->feed, &request->inherited,
                                   &request->model);
    if (status == EXIT_OK)
        status = feed_complete(options, &request->model, &(feed_options){ 0 }, &request->feed);
    if (status != EXIT_OK)
        return status;
    if (reads_outputs && sn_setup_recipe(request->model.setup)->task != SN_TASK_RAW)
        run->recipe = sn_setup_recipe(request->model.setup);
    const sn_task task = run->recipe ? run->recipe->task : SN_TASK_RAW;
    if (request->targets.picture && task != SN_TASK_IMAGE)
        return usage_error("the outputs are not read as a picture; add --task image");

    bool feeds_pictures = false;
    for (int i = 0; i < request->feed.info->input_count; i++)
        feeds_pictures |= request->feed.inputs[i].is_picture;
    engine_print_notes(&request->model, feeds_pictures, reads_outputs);
    status = destination_check_task(&request->targets.records, task);
    return status == EXIT_OK ? feed_apply(&request->feed, run->worker) : status;
}

exit_status run_tensors(run_request *request)
{
    tensor_run run = { .request = request };
    exit_status status = refuse_options_for_pictures(request);
    if (status == EXIT_OK)
        status = prepare(&run);
    if (status == EXIT_OK)
        status = expect_open(request->options, run.recipe, &run.expected);
    sn_error error;
    if (status == EXIT_OK && run_and_write(&run, &error) != SN_OK && !run.document.reader_has_left)
        status = report_error(&error);
    if (status == EXIT_OK)
        status = expect_finish(run.expected);

    expect_destroy(run.expected);
    document_close(&run.document);
    layout_close(&run.layout);
    sn_owner_destroy(run.owner);
    sn_predictor_destroy(run.predictor);
    sn_worker_destroy(run.worker);
    return status;
}
