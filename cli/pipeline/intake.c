#include "cli/pipeline/intake.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/checksum.h"
#include "cli/common/engine.h"
#include "cli/common/print.h"
#include "cli/options/values.h"
#include "core/base/numbers.h"

static exit_status read_shard(const cli_options *options, shard *part)
{
    const char *text = options_text(options, "shard", "0/1");
    char *slash;
    const long index = strtol(text, &slash, 10);
    int64_t count;
    if (slash == text || *slash != '/' || !parse_int64(slash + 1, &count) || count < 1 ||
        count > INT_MAX)
        return usage_error("--shard takes K/N, such as 0/8, not '%s'", text);
    if (index < 0 || index >= count)
        return usage_error("--shard %s: K counts from 0, so it is at most %d", text,
                           (int)count - 1);
    *part = (shard){ (int)index, (int)count };
    return EXIT_OK;
}

/* A folder that was named is the base even if all its pictures lie further down. */
static void find_base(intake *in, const cli_options *options)
{
    in->base = path_format("%s", in->names.count > 0 ? names_at(&in->names, 0) : "");
    for (int64_t i = 0; i < in->names.count; i++)
        path_narrow_to_folder(&in->base, names_at(&in->names, i));
    for (int i = 1; i < options->operand_count; i++)
        path_narrow_to_folder(&in->base, path_format("%s/", options->operands[i]).text);
}

static exit_status collect_names(intake *in, const cli_options *options)
{
    static const char *const written[] = { "draw", "crops" };
    folder_search *search = &in->search;
    for (int i = 0; i < SN_COUNT_OF(written); i++)
        if (options_has(options, written[i]))
            search->outputs[search->output_count++] = options_text(options, written[i], NULL);
    if (options_has(options, "output") && !options_has(options, "format"))
        search->outputs[search->output_count++] = options_text(options, "output", NULL);
    const exit_status status = sources_collect(options, 1, search, &in->names);
    if (status != EXIT_OK || in->names.count > 0)
        return status;
    const phrase skipped = sources_describe_passed_over(search);
    return usage_error("no images in %s (JPEG, PNG, WebP, TIFF, BMP or PNM, not hidden)%s%s",
                       options->operands[1], skipped.text[0] ? "; " : "", skipped.text);
}

static exit_status choose_kind(intake *in, const cli_options *options)
{
    for (int i = 1; i < options->operand_count; i++)
        if (strcmp(options->operands[i], "-") == 0)
            in->kind = INTAKE_FRAMES;
    if (in->kind == INTAKE_FRAMES && (options->operand_count > 2 || options_has(options, "list")))
        return usage_error("'-' reads frames from stdin, and cannot be mixed with other inputs");
    if (in->kind == INTAKE_FRAMES && is_terminal(stdin))
        return usage_error("'-' reads frames from stdin, which is a terminal; pipe them in");
    /* Resuming compares the whole list with the earlier results. */
    const bool resumes = options_has(options, "resume") || options_has(options, "retry-failed");
    if (options_is(options, "list", "-") && options->operand_count == 1 && !resumes)
        in->kind = INTAKE_LIVE_NAMES;
    return EXIT_OK;
}

static exit_status open_source(intake *in, const cli_options *options, const char *only)
{
    if (only)
        return names_add(&in->names, only) ? EXIT_OK : report_no_memory();
    if (in->kind == INTAKE_NAMES)
        return collect_names(in, options);
    if (in->kind == INTAKE_LIVE_NAMES)
        return list_reader_open(options, &in->list);
    const sn_decode_options limits = engine_decode_options(options, NULL, NULL);
    sn_error error;
    return sn_frame_reader_create(stdin, &limits, &in->frames, &error) ? report_error(&error)
                                                                       : EXIT_OK;
}

exit_status intake_open(intake *in, const cli_options *options, const char *only)
{
    *in = (intake){ .checksum = CHECKSUM_START };
    exit_status status = read_shard(options, &in->shard);
    if (status == EXIT_OK)
        status = choose_kind(in, options);
    if (status == EXIT_OK)
        status = open_source(in, options, only);
    if (status != EXIT_OK)
        return status;

    /* A list on stdin has no base, as its later names are unknown when the first is answered. */
    if (!options_is(options, "list", "-"))
        find_base(in, options);
    const size_t base_length = strlen(in->base.text);
    for (int64_t i = 0; i < in->names.count; i++)
        in->checksum = checksum_text(in->checksum, names_at(&in->names, i) + base_length);
    sn_error error;
    return sn_mirror_create(in->base.text, &in->mirror, &error) ? report_error(&error) : EXIT_OK;
}

void intake_close(intake *in)
{
    names_release(&in->names);
    sn_mirror_destroy(in->mirror);
    list_reader_close(&in->list);
    sn_frame_reader_destroy(in->frames);
}

int64_t intake_size(const intake *in)
{
    return in->kind == INTAKE_NAMES ? shard_size(in->shard, in->names.count) : -1;
}

sn_record intake_record(const intake *in, int64_t position)
{
    const int64_t index = position * in->shard.count + in->shard.index;
    if (in->kind == INTAKE_FRAMES)
        return (sn_record){ .input = "-", .is_frame = true, .frame = index };
    return (sn_record){ .input = names_at(&in->names, index) };
}

sn_status intake_claim_stems(intake *in, sn_error *error)
{
    in->needs_stems = true;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < in->names.count && status == SN_OK; i++) {
        sn_path stem;
        status = sn_mirror_stem(in->mirror, &(sn_record){ .input = names_at(&in->names, i) }, &stem,
                                error);
    }
    return status;
}

static bool read_frame(intake *in, job *next)
{
    const void *bytes;
    next->record = (sn_record){ .input = "-", .is_frame = true, .frame = in->seen };
    if (in->stream_is_broken)
        return false;
    if (sn_frame_reader_next(in->frames, &bytes, &next->frame_size, &next->failure) != SN_OK) {
        in->stream_is_broken = true;
        job_fail(next, false);
        return true;
    }
    if (next->frame_size == 0)
        return false;
    free(next->frame);
    next->frame = malloc(next->frame_size);
    if (next->frame) {
        memcpy(next->frame, bytes, next->frame_size);
    } else {
        fail_no_memory(&next->failure);
        job_fail(next, true);
    }
    return true;
}

static bool read_next(intake *in, job *next)
{
    if (in->kind == INTAKE_FRAMES)
        return read_frame(in, next);
    const char *name = in->seen < in->names.count ? names_at(&in->names, in->seen) : NULL;
    if (in->kind == INTAKE_LIVE_NAMES && in->status == EXIT_OK)
        in->status = list_reader_next(&in->list, &name);
    if (name && in->kind == INTAKE_LIVE_NAMES) {
        in->checksum = checksum_text(in->checksum, name);
        next->name = path_format("%s", name);
        name = next->name.text;
    }
    next->record = (sn_record){ .input = name };
    return name != NULL;
}

bool intake_take(intake *in, job *next)
{
    while (read_next(in, next)) {
        next->index = in->seen++;
        if (in->needs_stems &&
            sn_mirror_stem(in->mirror, &next->record, &next->stem, &next->failure))
            job_fail(next, true);
        if (next->index % in->shard.count == in->shard.index && in->to_skip-- <= 0)
            return true;
    }
    return false;
}

void intake_prefetch(const intake *in, int64_t position)
{
    if (position >= intake_size(in))
        return;
    /* Opening a named pipe would disturb whoever writes to it. */
    const char *path = intake_record(in, position).input;
    const int file = is_regular_file(path) ? open(path, O_RDONLY) : -1;
    if (file >= 0) {
        posix_fadvise(file, 0, 0, POSIX_FADV_WILLNEED);
        close(file);
    }
}
