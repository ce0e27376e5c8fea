/* What `run` does differently for videos and for --track. */
#include <math.h>
#include <string.h>

#include "cli/run/run.h"
#include "cli/terminal/print.h"

void run_ask_for_videos(const run_request *run, sn_source_options *wanted)
{
    const cli_options *options = run->options;
    /* A table's columns are settled before the first name of such a list has come. */
    const bool is_live = options->list && strcmp(options->list, "-") == 0 &&
                         wanted->operand_count == 0 && !run->job.resumes;
    const bool suits_outputs =
        !is_live || (run->job.to.format != SN_RESULTS_CSV && !options->folders[SN_FOLDER_RECORD]);
    wanted->takes_videos = !options->no_videos && suits_outputs;
    wanted->fps = number_or(options->fps, 0);
    wanted->threads = options->threads > 0 ? options->threads : sn_cpu_count();
}

static exit_status check_outputs(const run_request *run)
{
    const sn_job *job = &run->job;
    const sn_image_source *source = &run->source;
    const bool is_one_video = source->video_count == 1 && source->names.count == 1;
    if (job->video && !is_one_video)
        return usage_error("-o %s is the drawing of one video file; for anything else, use --draw "
                           "DIR",
                           job->video);
    if (job->to.format == SN_RESULTS_MOT && !run->options->track)
        return usage_error("--format mot holds tracks; add --track");
    if (job->to.format == SN_RESULTS_MOT && !is_one_video && !source->kind->has_frames)
        return usage_error("--format mot holds the tracks of one video; give each its own file");
    if (source->video_count > 0 && job->image)
        return usage_error("%s holds one image; for a video, use -o NAME.mp4 or --draw DIR",
                           job->image);
    if (source->video_count > 0 && job->folders[SN_FOLDER_RECORD])
        return usage_error("--record takes images, not videos; --no-videos passes those over");
    return EXIT_OK;
}

/* A folder may happen to hold no video, and that is no mistake. */
static bool could_have_videos(const run_request *run)
{
    const sn_source_options *wanted = &run->source.wanted;
    bool could = run->source.video_count > 0 || wanted->list;
    for (int i = 0; i < wanted->operand_count; i++)
        could |= sn_path_is_folder(wanted->operands[i]);
    return could && wanted->takes_videos;
}

static exit_status set_up_tracker(run_request *run)
{
    sn_recipe *recipe = &run->recipe;
    const sn_image_source *source = &run->source;
    const bool is_semantic = sn_recipe_has_head(recipe, "semantic");
    if (!sn_task_finds_objects(recipe->task) || is_semantic)
        return usage_error("--track needs a detector, but the task is '%s'",
                           is_semantic ? "semantic" : sn_task_name(recipe->task));
    if (!source->kind->has_frames && !could_have_videos(run))
        return usage_error("--track needs a video, or frames on stdin");
    if (source->kind->has_frames && run->job.shard.count > 1)
        return usage_error("--track needs every frame of the stream, so it takes no --shard");
    if (!source->kind->is_stream && source->video_count == 0)
        print_warning("nothing is tracked, as there is no video; pipe a sequence of images to '-'");
    sn_error error;
    if (sn_tracker_create(recipe->conf, &run->job.tracker, &error) != SN_OK)
        return report_error(&error);
    recipe->conf = fminf(recipe->conf, SN_LOWEST_TRACKED_SCORE);
    return EXIT_OK;
}

exit_status run_plan_videos(run_request *run)
{
    const cli_options *options = run->options;
    if (options->fps.given && number_or(options->fps, 0) <= 0)
        return usage_error("--fps takes a number above 0");
    if (options->fps.given && !could_have_videos(run))
        return usage_error("--fps needs a video file");
    if (check_outputs(run) != EXIT_OK)
        return EXIT_USAGE;
    return options->track ? set_up_tracker(run) : EXIT_OK;
}
