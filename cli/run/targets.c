#include "cli/run/targets.h"

#include <stdlib.h>
#include <string.h>

#include "cli/terminal/print.h"
#include "sennet_codec.h"

/* Returns the file that takes the records, if -o names one. */
static const char *sort_out_output(const cli_options *options, run_targets *targets)
{
    const char *path = options_text(options, "output", NULL);
    if (!path)
        return NULL;
    const bool names_a_folder = is_folder(path) || has_extension(path, "/");
    if (has_extension(path, ".npz"))
        targets->tensors = path;
    else if (sn_path_is_image(path))
        targets->picture = path;
    else if (names_a_folder && !options_has(options, "format") && !targets->draw_folder)
        targets->draw_folder = path;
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
            return usage_error("--%s %s: sennet does not write videos; name a folder", flag, name);
        if (sn_path_is_image(name) && !is_folder(name) && strcmp(flag, "draw") == 0)
            return usage_error("--draw takes a folder; for one picture, use -o %s", name);
        if (path_exists(name) && !is_folder(name))
            return usage_error("--%s takes a folder, and %s is a file", flag, name);
    }
    return EXIT_OK;
}

/* An option that only adjusts another does nothing without it. */
static exit_status check_companions(const cli_options *options, const run_targets *targets)
{
    static const char *const needs[][2] = {
        { "rtol", "expect" },      { "atol", "expect" }, { "score-tolerance", "expect" },
        { "match-iou", "expect" }, { "null", "list" },
    };
    for (int i = 0; i < COUNT_OF(needs); i++)
        if (options_has(options, needs[i][0]) && !options_has(options, needs[i][1]))
            return usage_error("--%s needs --%s FILE", needs[i][0], needs[i][1]);
    if (options_has(options, "font") && !targets->draw_folder && !targets->picture)
        return usage_error("--font needs something to draw on; add --draw DIR or -o NAME.png");
    return EXIT_OK;
}

exit_status targets_read(const cli_options *options, run_targets *out)
{
    *out = (run_targets){
        .draw_folder = options_text(options, "draw", NULL),
        .crops_folder = options_text(options, "crops", NULL),
        .record_folder = options_text(options, "record", NULL),
        .taps = options_all(options, "tap"),
        .tap_count = options_count(options, "tap"),
    };
    if (!out->taps)
        return report_no_memory();

    const exit_status status =
        destination_choose(options, sort_out_output(options, out), &out->records);
    if (status != EXIT_OK)
        return status;
    out->has_records = !out->tensors || options_has(options, "format");
    const char *picture = out->picture;
    if (picture && !has_extension(picture, ".png") && !has_extension(picture, ".jpg") &&
        !has_extension(picture, ".jpeg"))
        return usage_error("-o %s: pictures are written as .png or .jpg", picture);
    if (check_folder_names(options) != EXIT_OK || check_companions(options, out) != EXIT_OK)
        return EXIT_USAGE;
    const bool resumes = options_has(options, "resume") || options_has(options, "retry-failed");
    if (resumes && destination_is_stream(&out->records))
        return usage_error(
            "--resume needs a file of records to go on with, such as -o found.jsonl");
    return EXIT_OK;
}

void targets_release(run_targets *targets)
{
    free(targets->taps);
    *targets = (run_targets){ 0 };
}

sn_status targets_reserve_single_file(const run_targets *targets, sn_owner *owner, sn_error *error)
{
    const char *path = targets->tensors ? targets->tensors : targets->picture;
    if (path && (sn_owner_reserve(owner, path, error) || sn_owner_check_free(owner, path, error)))
        return error->status;
    return SN_OK;
}
