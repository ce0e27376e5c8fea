/* Everything that `run` is asked to write. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/values.h"
#include "cli/run/run.h"
#include "cli/terminal/print.h"
#include "formats/image/screen.h"
#include "formats/jobs/sinks/sinks.h"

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
    const bool shows_results = job->has_records || options->expect ||
                               options->folders[SN_FOLDER_CROPS] || job->folders[SN_FOLDER_DRAW];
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
    memcpy(job->folders, options->folders, sizeof job->folders);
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

const char *run_first_folder(const cli_options *options, bool of_images)
{
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        if (options->folders[kind] && (sn_folder_sinks[kind]->writes_images || !of_images))
            return sn_folder_sinks[kind]->flag + strlen("--");
    return NULL;
}

void run_adapt_outputs(run_request *run)
{
    const char **folders = run->job.folders;
    if (!run->options->folders[SN_FOLDER_DRAW] &&
        sn_recipe_reads_pages(sn_setup_recipe(run->model.setup))) {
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
        !run->options->folders[SN_FOLDER_RECORD] && !run->options->expect)
        return usage_error("--format %s has no room for --tap beside the task '%s'; use jsonl, "
                           "or add --task raw",
                           sn_results_format_name(job->to.format), sn_task_name(task));
    if (task == SN_TASK_RAW &&
        (job->image || job->video || run->options->show || job->folders[SN_FOLDER_DRAW]))
        return usage_error("raw outputs make no image; say what they are with --task");
    sn_error error;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++) {
        const sn_folder_sink *sink = sn_folder_sinks[kind];
        if (job->folders[kind] && sink->check && sink->check(&run->recipe, &error) != SN_OK)
            return report_error(&error);
    }
    return job_check_task(job, task);
}
