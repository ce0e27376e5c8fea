#include "cli/results/takeover.h"

#include <string.h>

#include "core/base/numbers.h"

static bool names_an_output(const option_spec *spec)
{
    return !strcmp(spec->name, "output") || !strcmp(spec->name, "junit") ||
           !strcmp(spec->name, "markdown");
}

sn_status takeover_create_owner(const cli_options *options, sn_owner **out, sn_error *error)
{
    sn_status status = sn_owner_create(options_has(options, "overwrite"), out, error);
    for (int i = 0; i < options->operand_count && status == SN_OK; i++)
        status = sn_owner_protect(*out, options->operands[i], error);
    for (int i = 0; i < options->given_count && status == SN_OK; i++) {
        const given_option *given = &options->given[i];
        if (names_an_output(given->spec))
            continue;
        if (given->spec->kind == VALUE_FILE)
            status = sn_owner_protect(*out, given->text, error);
        if (status == SN_OK && strchr(given->text, '='))
            status = sn_owner_protect(*out, strchr(given->text, '=') + 1, error);
    }
    return status;
}

/* A run may have been killed while it wrote one of these. */
static sn_status tidy(const char *stem, sn_error *error)
{
    static const char *const suffixes[] = { "", STATE_SUFFIX, SPARE_SUFFIX, RECEIPTS_SUFFIX };
    sn_status status = SN_OK;
    for (int i = 0; i < SN_COUNT_OF(suffixes) && status == SN_OK; i++)
        status = sn_owner_tidy_named(path_format("%s%s", stem, suffixes[i]).text, error);
    return status;
}

sn_status takeover_reserve(sn_owner *owner, const destination *to, const char *stem,
                           sn_error *error)
{
    sn_path paths[MOST_DOCUMENT_FILES];
    const int count = destination_files(to, paths);
    sn_status status = to->format == SN_RESULTS_YOLO ? sn_owner_reserve(owner, stem, error) : SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        status = sn_owner_reserve(owner, paths[i].text, error);
    return status == SN_OK ? tidy(stem, error) : status;
}

sn_status takeover_check_free(const sn_owner *owner, const destination *to, sn_error *error)
{
    sn_path paths[MOST_DOCUMENT_FILES];
    const int count = destination_files(to, paths);
    sn_status status = SN_OK;
    for (int i = 0; i < count && status == SN_OK; i++)
        status = sn_owner_check_free(owner, paths[i].text, error);
    return status;
}

sn_status takeover_begin(const cli_options *options, sn_owner *owner, const destination *to,
                         uint64_t *replaced_job, sn_error *error)
{
    *replaced_job = 0;
    if (destination_is_stream(to))
        return SN_OK;
    const sn_path stem = state_stem(to, (shard){ 0, 1 });
    if (takeover_reserve(owner, to, stem.text, error) || takeover_check_free(owner, to, error))
        return error->status;
    if (!state_exists(stem.text))
        return SN_OK;

    run_state earlier;
    sn_status status = state_load(&earlier, stem.text, error);
    if (options_has(options, "overwrite")) {
        *replaced_job = earlier.job;
        status = SN_OK;
    } else if (status == SN_OK && !earlier.is_finished && state_has_records(&earlier, stem.text)) {
        status = sn_fail(error, SN_BAD_ARGUMENT,
                         "%s belongs to a run that was interrupted; choose another -o, or add "
                         "--overwrite to drop that run",
                         to->path);
    }
    state_release(&earlier);
    return status;
}

static sn_status remove_row_names(sn_owner *owner, const destination *to, const run_state *earlier,
                                  sn_error *error)
{
    sn_path paths[MOST_DOCUMENT_FILES];
    sn_content found;
    const bool is_stale =
        earlier && earlier->format == SN_RESULTS_NPY && to->format != SN_RESULTS_NPY &&
        destination_files(&(destination){ to->path, SN_RESULTS_NPY }, paths) == 2 &&
        sn_content_of_file(paths[1].text, &found) &&
        sn_contents_equal(found, earlier->documents[1]);
    return is_stale ? sn_owner_remove_named(owner, paths[1].text, error) : SN_OK;
}

sn_status takeover_clear_records(sn_owner *owner, const destination *to, const char *stem,
                                 const run_state *earlier, sn_error *error)
{
    static const char *const suffixes[] = { RECORDS_SUFFIX, SPARE_SUFFIX, RECEIPTS_SUFFIX };
    sn_status status = SN_OK;
    for (int i = 0; i < SN_COUNT_OF(suffixes) && status == SN_OK; i++)
        status = sn_owner_remove_named(owner, path_format("%s%s", stem, suffixes[i]).text, error);
    return status == SN_OK ? remove_row_names(owner, to, earlier, error) : status;
}

sn_status takeover_complete(const cli_options *options, sn_owner *owner, const destination *to,
                            sn_error *error)
{
    /* Labels may be added to a folder, and leave those of its run as they are. */
    if (destination_is_stream(to) ||
        (to->format == SN_RESULTS_YOLO && !options_has(options, "overwrite")))
        return SN_OK;
    const sn_path stem = state_stem(to, (shard){ 0, 1 });
    if (!state_exists(stem.text))
        return SN_OK;
    run_state earlier;
    sn_error unused;
    const bool is_known = state_load(&earlier, stem.text, &unused) == SN_OK;
    sn_status status =
        takeover_clear_records(owner, to, stem.text, is_known ? &earlier : NULL, error);
    if (status == SN_OK)
        status =
            sn_owner_remove_named(owner, path_format("%s" STATE_SUFFIX, stem.text).text, error);
    state_release(&earlier);
    return status;
}
