#include "cli/common/job.h"

#include <string.h>

#include "cli/common/models.h"
#include "cli/terminal/print.h"

sn_source_options job_inputs(const cli_options *options, int first_operand)
{
    return (sn_source_options){
        .operands = options->operands + first_operand,
        .operand_count = options->operand_count - first_operand,
        .list = options->list,
        .ends_with_nul = options->null,
        .messages = &terminal_messages,
    };
}

static sn_results_format format_by_extension(const char *path)
{
    if (sn_path_ends_with(path, ".jsonl") || sn_path_ends_with(path, ".ndjson"))
        return SN_RESULTS_JSONL;
    if (sn_path_ends_with(path, ".json"))
        return SN_RESULTS_JSON;
    if (sn_path_ends_with(path, ".hocr"))
        return SN_RESULTS_HOCR;
    if (sn_path_ends_with(path, ".csv"))
        return SN_RESULTS_CSV;
    return sn_path_ends_with(path, ".npy") ? SN_RESULTS_NPY : SN_RESULTS_TEXT;
}

/* Whoever asks for found.xlsx does not expect plain text in it. */
static void warn_of_misleading_extension(const sn_outlet *to)
{
    if (to->format != SN_RESULTS_TEXT || sn_outlet_is_stream(to))
        return;
    const bool promises_a_format = strchr(sn_path_name(to->path), '.') &&
                                   !sn_path_ends_with(to->path, ".txt") &&
                                   !sn_path_ends_with(to->path, ".log");
    if (promises_a_format)
        print_warning("%s gets plain text; for a table or records, end its name in .csv, .json or "
                      ".jsonl, or give --format",
                      to->path);
}

bool names_a_video(const char *path)
{
    return sn_path_is_video(path) && !sn_path_is_folder(path);
}

static exit_status check_name(const char *path)
{
    if (names_a_video(path))
        return usage_error("-o %s: records are not written as a video; end the name in .csv, .json "
                           "or .jsonl",
                           path);
    if (sn_state_is_side_file(path))
        return usage_error("-o %s: that is the name of a side file; choose another", path);
    if (!sn_path_is_folder(path) && (sn_path_is_image(path) || sn_path_ends_with(path, ".npz")))
        return usage_error("-o %s: records are not written as an image or as .npz; end the name "
                           "in .csv, .json or .jsonl",
                           path);
    return EXIT_OK;
}

static exit_status choose_outlet(const cli_options *options, const char *path, sn_outlet *out)
{
    if (path && check_name(path) != EXIT_OK)
        return EXIT_USAGE;
    out->path = path && strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0 ? path : NULL;
    if (options->format.word)
        out->format = (sn_results_format)options->format.index;
    else
        out->format = path ? format_by_extension(path) : SN_RESULTS_TEXT;
    if (out->format == SN_RESULTS_YOLO && (sn_outlet_is_stream(out) || sn_file_is_regular(path)))
        return usage_error("--format yolo writes a file for each image; name a folder with -o");
    if (out->format == SN_RESULTS_NPY && sn_outlet_is_stream(out))
        return usage_error("--format npy needs a file; add -o NAME.npy");
    if (out->format != SN_RESULTS_YOLO && out->path &&
        (sn_path_is_folder(path) || sn_path_ends_with(path, "/")))
        return usage_error("-o %s is a folder; name a file, or use --draw or --format yolo", path);
    if (options->yolo_scores && out->format != SN_RESULTS_YOLO)
        return usage_error("--yolo-scores is for label files; add --format yolo");
    if (!options->format.word)
        warn_of_misleading_extension(out);
    return EXIT_OK;
}

exit_status job_check_task(const sn_job *job, sn_task task)
{
    if (sn_results_format_holds(job->to.format, task))
        return EXIT_OK;
    return usage_error("--format %s cannot hold the results of the task '%s'; jsonl and csv can",
                       sn_results_format_name(job->to.format), sn_task_name(task));
}

sn_status job_protect_inputs(const cli_options *options, sn_owner *owner, sn_error *error)
{
    sn_status status = sn_owner_protect(owner, "/dev/stdin", error);
    const sn_listing *found = &models_finder()->files;
    for (int i = 0; i < found->count && status == SN_OK; i++)
        status = sn_owner_protect(owner, found->files[i], error);
    for (int i = 0; i < options->operand_count && status == SN_OK; i++)
        status = sn_owner_protect(owner, options->operands[i], error);
    for (int i = 0; i < options->given_count && status == SN_OK; i++) {
        const given_option *given = &options->given[i];
        if (sn_is_word_of(given->spec->name, "output junit markdown"))
            continue;
        if (given->spec->kind == VALUE_FILE)
            status = sn_owner_protect(owner, given->text, error);
        if (status == SN_OK && strchr(given->text, '='))
            status = sn_owner_protect(owner, strchr(given->text, '=') + 1, error);
    }
    return status;
}

exit_status job_prepare(const cli_options *options, const char *path, sn_job *job)
{
    job->has_records = !job->tensors || options->format.word;
    job->shard = (sn_shard){ 0, 1 };
    job->overwrites = options->overwrite;
    job->yolo_scores = options->yolo_scores;
    job->messages = &terminal_messages;
    if (choose_outlet(options, path, &job->to) != EXIT_OK)
        return EXIT_USAGE;
    if (job->to.format == SN_RESULTS_YOLO)
        job->folders[SN_FOLDER_LABELS] = job->to.path;
    sn_error error;
    if (sn_owner_create(job->overwrites, &job->owner, &error) ||
        job_protect_inputs(options, job->owner, &error))
        return report_error(&error);
    return EXIT_OK;
}
