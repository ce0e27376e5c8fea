#include "cli/results/destination.h"

#include <string.h>

#include "cli/results/state.h"
#include "cli/terminal/print.h"
#include "core/base/numbers.h"
#include "sennet_codec.h"

static sn_results_format format_by_extension(const char *path)
{
    if (has_extension(path, ".jsonl") || has_extension(path, ".ndjson"))
        return SN_RESULTS_JSONL;
    if (has_extension(path, ".json"))
        return SN_RESULTS_JSON;
    if (has_extension(path, ".csv"))
        return SN_RESULTS_CSV;
    return has_extension(path, ".npy") ? SN_RESULTS_NPY : SN_RESULTS_TEXT;
}

/* Whoever asks for found.xlsx does not expect plain text in it. */
static void warn_of_misleading_extension(const destination *to)
{
    if (to->format != SN_RESULTS_TEXT || destination_is_stream(to))
        return;
    const bool promises_a_format = strchr(path_last_part(to->path), '.') &&
                                   !has_extension(to->path, ".txt") &&
                                   !has_extension(to->path, ".log");
    if (promises_a_format)
        print_warning("%s gets plain text; for a table or records, end its name in .csv, .json or "
                      ".jsonl, or give --format",
                      to->path);
}

bool names_a_video(const char *path)
{
    static const char *const extensions[] = { ".mp4", ".m4v",  ".mov",  ".mkv", ".webm",
                                              ".avi", ".mpg",  ".mpeg", ".wmv", ".flv",
                                              ".mts", ".m2ts", ".ts",   ".ogv", ".3gp" };
    for (int i = 0; i < SN_COUNT_OF(extensions); i++)
        if (has_extension(path, extensions[i]))
            return !is_folder(path);
    return false;
}

static exit_status check_name(const char *path)
{
    if (names_a_video(path))
        return usage_error("-o %s: sennet does not write videos; write the frames with --draw DIR, "
                           "and join them with ffmpeg",
                           path);
    if (state_is_side_file(path))
        return usage_error("-o %s: that is the name of a side file; choose another", path);
    if (!is_folder(path) && (sn_path_is_image(path) || has_extension(path, ".npz")))
        return usage_error("-o %s: records are not written as an image or as .npz; end the name "
                           "in .csv, .json or .jsonl",
                           path);
    return EXIT_OK;
}

exit_status destination_choose(const cli_options *options, const char *path, destination *out)
{
    if (path && check_name(path) != EXIT_OK)
        return EXIT_USAGE;
    out->path = path && strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0 ? path : NULL;
    out->format = (sn_results_format)options_choice(
        options, "format", (int)(path ? format_by_extension(path) : SN_RESULTS_TEXT));
    if (out->format == SN_RESULTS_YOLO && (destination_is_stream(out) || is_regular_file(path)))
        return usage_error("--format yolo writes a file for each image; name a folder with -o");
    if (out->format == SN_RESULTS_NPY && destination_is_stream(out))
        return usage_error("--format npy needs a file; add -o NAME.npy");
    if (out->format != SN_RESULTS_YOLO && out->path &&
        (is_folder(path) || has_extension(path, "/")))
        return usage_error("-o %s is a folder; name a file, or use --draw or --format yolo", path);
    if (options_has(options, "yolo-scores") && out->format != SN_RESULTS_YOLO)
        return usage_error("--yolo-scores is for label files; add --format yolo");
    if (!options_has(options, "format"))
        warn_of_misleading_extension(out);
    return EXIT_OK;
}

exit_status destination_check_task(const destination *to, sn_task task)
{
    if (sn_results_format_holds(to->format, task))
        return EXIT_OK;
    return usage_error("--format %s cannot hold the results of the task '%s'; jsonl and csv can",
                       sn_results_format_name(to->format), sn_task_name(task));
}

bool destination_is_stream(const destination *to)
{
    return !to->path ||
           (path_exists(to->path) && !is_regular_file(to->path) && !is_folder(to->path));
}

int destination_files(const destination *to, sn_path paths[MOST_DOCUMENT_FILES])
{
    if (destination_is_stream(to) || to->format == SN_RESULTS_YOLO)
        return 0;
    paths[0] = path_format("%s", to->path);
    if (to->format != SN_RESULTS_NPY)
        return 1;
    /* "vectors.npy" has "vectors.files.txt". */
    const size_t cut = has_extension(to->path, ".npy") ? strlen(".npy") : 0;
    paths[1] = path_format("%.*s.files.txt", (int)(strlen(to->path) - cut), to->path);
    return 2;
}
