/* Everything that `run` is asked to write. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/values.h"
#include "cli/run/run.h"
#include "cli/terminal/print.h"
#include "formats/image/screen.h"

/* Returns the file that takes the records, if -o names one. */
static const char *sort_out_output(const cli_options *options, sn_job *job)
{
    const char *path = options->output;
    if (!path)
        return NULL;
    const bool names_a_folder = sn_path_is_folder(path) || sn_path_ends_with(path, "/");
    if (sn_path_ends_with(path, ".npz"))
        job->tensors = path;
    else if (sn_path_is_image(path))
        job->image = path;
    else if (names_a_video(path))
        job->video = path;
    else if (names_a_folder && !options->format.word)
        job->folders[job->folders[SN_FOLDER_DRAW] ? SN_FOLDER_TEXT : SN_FOLDER_DRAW] = path;
    else
        return path;
    return NULL;
}

static exit_status check_folder_names(const cli_options *options)
{
    for (int i = 0; i < options->given_count; i++) {
        const char *flag = options->given[i].spec->name, *name = options->given[i].text;
        if (options->given[i].spec->kind != VALUE_FOLDER)
            continue;
        if (strcmp(name, "-") == 0)
            return usage_error("--%s writes files into a folder, not to stdout; name one, as in "
                               "--%s out/",
                               flag, flag);
        if (names_a_video(name))
            return usage_error("--%s takes a folder, and %s is the name of a video", flag, name);
        if (sn_path_is_image(name) && !sn_path_is_folder(name) && strcmp(flag, "draw") == 0)
            return usage_error("--draw takes a folder; for one image, use -o %s", name);
        if (sn_file_exists(name) && !sn_path_is_folder(name))
            return usage_error("--%s takes a folder, and %s is a file", flag, name);
    }
    return EXIT_OK;
}

static exit_status check_results_are_shown(const cli_options *options, const sn_job *job)
{
    const bool shows_results =
        job->has_records || options->expect || options->crops || job->folders[SN_FOLDER_DRAW];
    for (int i = 0; i < options->given_count && !shows_results; i++) {
        const option_spec *spec = options->given[i].spec;
        /* The task and the head also say how an image is prepared. */
        if (spec->group == GROUP_OUTPUT && !sn_is_word_of(spec->name, "task head"))
            return usage_error("--%s does not change the raw outputs that %s holds; leave it out, "
                               "or add --format text to see the results too",
                               spec->name, job->tensors);
    }
    return EXIT_OK;
}

/* An option that only adjusts another does nothing without it. */
static exit_status check_companions(const cli_options *options, const sn_job *job)
{
    const char *tolerance = OPTIONS_FIRST_GIVEN(options, &options->rtol, &options->atol,
                                                &options->score_tolerance, &options->match_iou);
    if (tolerance && !options->expect)
        return usage_error("--%s needs --expect FILE", tolerance);
    if (options->null && !options->list)
        return usage_error("--null needs --list FILE");
    if (options->font && !options->show && !job->folders[SN_FOLDER_DRAW] && !job->image &&
        !job->video)
        return usage_error("--font needs something to draw on; add --draw DIR or -o NAME.png");
    if (job->resumes && sn_outlet_is_stream(&job->to))
        return usage_error(
            "--resume needs a file of records to go on with, such as -o found.jsonl");
    return check_results_are_shown(options, job);
}

static exit_status check_screen(void)
{
    sn_error error;
    if (!sn_is_terminal(stderr))
        return usage_error(
            "--show draws on stderr, which is no terminal; write files with --draw DIR");
    return sn_screen_check(&error) == SN_OK ? EXIT_OK : usage_error("--show: %s", error.message);
}

static exit_status read_shard(const char *text, sn_shard *out)
{
    char *slash;
    const long index = strtol(text, &slash, 10);
    int64_t count;
    if (slash == text || *slash != '/' || !parse_int64(slash + 1, &count) || count < 1 ||
        count > INT_MAX)
        return usage_error("--shard takes K/N, such as 0/8, not '%s'", text);
    if (index < 0 || index >= count)
        return usage_error("--shard %s: K counts from 0, so it is at most %d", text,
                           (int)count - 1);
    *out = (sn_shard){ (int)index, (int)count };
    return EXIT_OK;
}

exit_status run_read_outputs(const cli_options *options, sn_job *job)
{
    job->folders[SN_FOLDER_DRAW] = options->draw;
    job->folders[SN_FOLDER_CROPS] = options->crops;
    job->folders[SN_FOLDER_BLUR] = options->blur;
    job->folders[SN_FOLDER_CUTOUT] = options->cutout;
    job->folders[SN_FOLDER_SORTED] = options->sort_into;
    job->folders[SN_FOLDER_RECORD] = options->record;
    job->font = options->font;
    job->resumes = options->resume || options->retry_failed;
    job->retries_failed = options->retry_failed;
    const exit_status status = job_prepare(options, sort_out_output(options, job), job);
    if (status != EXIT_OK)
        return status;
    const char *image = job->image;
    if (image && !sn_path_ends_with(image, ".png") && !sn_path_ends_with(image, ".jpg") &&
        !sn_path_ends_with(image, ".jpeg"))
        return usage_error("-o %s: images are written as .png or .jpg", image);
    if (job->video && !sn_path_ends_with(job->video, ".mp4"))
        return usage_error("-o %s: videos are written as .mp4", job->video);
    if (check_folder_names(options) != EXIT_OK || check_companions(options, job) != EXIT_OK)
        return EXIT_USAGE;
    if (options->show && check_screen() != EXIT_OK)
        return EXIT_USAGE;
    return options->shard ? read_shard(options->shard, &job->shard) : EXIT_OK;
}

/* The stage that reads a text detector's lines, and drops those that it cannot read. */
static const sn_later_stage *find_line_reader(const sn_recipe *first)
{
    const sn_recipe *detector = first;
    for (int i = 0; i < first->stage_count; i++) {
        const sn_recipe *later = first->stages[i].recipe;
        if (later->task == SN_TASK_TEXT && detector->head && strcmp(detector->head, "db") == 0)
            return &first->stages[i];
        if (sn_field_of_stage(later) == SN_FIELD_DETECTIONS)
            detector = later;
    }
    return NULL;
}

static exit_status check_folders_suit(const cli_options *options, const sn_recipe *recipe)
{
    const char *task = sn_task_name(recipe->task);
    const bool finds_objects = sn_task_finds_objects(recipe->task);
    const char *needs_objects = OPTIONS_FIRST_GIVEN(options, &options->crops, &options->blur);
    if (needs_objects && !finds_objects)
        return usage_error("--%s needs a detector, but the task is '%s'", needs_objects, task);
    const sn_later_stage *reader = options->blur ? find_line_reader(recipe) : NULL;
    if (reader)
        return usage_error("--blur would leave in view the lines that %s cannot read; leave that "
                           "model out to hide every line",
                           reader->path);
    const bool is_class_map = recipe->head && strcmp(recipe->head, "semantic") == 0;
    if (options->sort_into && recipe->task != SN_TASK_CLASSIFY && (!finds_objects || is_class_map))
        return usage_error("--sort-into needs a classifier or a detector, but the %s is '%s'",
                           is_class_map ? "head" : "task", is_class_map ? recipe->head : task);
    const bool is_matte = recipe->head && strcmp(recipe->head, "matte") == 0;
    if (options->cutout && !is_matte && !sn_recipe_gives_masks(recipe))
        return usage_error("--cutout needs a matte or masks, but the task is '%s'; give --head "
                           "matte if the model makes one, or add one with --then",
                           task);
    return EXIT_OK;
}

void run_adapt_outputs(run_request *run)
{
    const char **folders = run->job.folders;
    if (!run->options->draw && sn_recipe_reads_pages(sn_setup_recipe(run->model.setup))) {
        folders[SN_FOLDER_TEXT] = folders[SN_FOLDER_DRAW];
        folders[SN_FOLDER_DRAW] = NULL;
    }
}

exit_status run_check_outputs(const run_request *run)
{
    const sn_job *job = &run->job;
    const sn_task task = run->recipe.task;
    const int64_t size = run->pipeline.sample_count;
    const bool reads_pages = sn_recipe_reads_pages(&run->recipe);
    if (job->folders[SN_FOLDER_TEXT] && !reads_pages)
        return usage_error("-o %s is a folder; name a file, or use --draw or --format yolo",
                           job->folders[SN_FOLDER_TEXT]);
    if (job->to.format == SN_RESULTS_HOCR && !reads_pages)
        return usage_error("hOCR holds the lines of pages; give a detector of text, and --then its "
                           "recogniser");
    if (job->tensors && size != 1)
        return usage_error("%s holds the outputs of one image; for many, use -o NAME.npy or "
                           "--record DIR",
                           job->tensors);
    if (job->image && size > 1)
        return usage_error("%s holds one image; for many, use --draw DIR", job->image);
    if (run->recipe.tile_width > 0 &&
        (job->tensors || job->folders[SN_FOLDER_RECORD] || run->options->tap.count > 0))
        return usage_error("--tile runs the model many times, so there is no one set of raw values "
                           "for --tap, --record or .npz");
    const bool shows_taps =
        sn_is_word_of(sn_results_format_name(job->to.format), "text jsonl json npy");
    if (run->options->tap.count > 0 && task != SN_TASK_RAW && !shows_taps && !job->tensors &&
        !run->options->record && !run->options->expect)
        return usage_error("--format %s has no room for --tap beside the task '%s'; use jsonl, "
                           "or add --task raw",
                           sn_results_format_name(job->to.format), sn_task_name(task));
    if (task == SN_TASK_RAW &&
        (job->image || job->video || run->options->show || job->folders[SN_FOLDER_DRAW]))
        return usage_error("raw outputs make no image; say what they are with --task");
    if (check_folders_suit(run->options, &run->recipe) != EXIT_OK)
        return EXIT_USAGE;
    return job_check_task(job, task);
}
