#include "cli/pipeline/intake.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/engine.h"
#include "cli/options/values.h"
#include "cli/terminal/print.h"
#include "core/base/numbers.h"

bool asks_to_resume(const cli_options *options)
{
    return options_has(options, "resume") || options_has(options, "retry-failed");
}

bool shard_parse(const cli_options *options, shard *part)
{
    const char *text = options_text(options, "shard", "0/1");
    char *slash;
    const long index = strtol(text, &slash, 10);
    int64_t count;
    if (slash == text || *slash != '/' || !parse_int64(slash + 1, &count) || count < 1 ||
        count > INT_MAX)
        return false;
    *part = (shard){ (int)sn_clamp(index, -1, INT_MAX), (int)count };
    return true;
}

static exit_status read_shard(const cli_options *options, shard *part)
{
    const char *text = options_text(options, "shard", "");
    if (!shard_parse(options, part))
        return usage_error("--shard takes K/N, such as 0/8, not '%s'", text);
    if (part->index < 0 || part->index >= part->count)
        return usage_error("--shard %s: K counts from 0, so it is at most %d", text,
                           part->count - 1);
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
    if (options_is(options, "list", "-") && options->operand_count == 1 && !asks_to_resume(options))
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

exit_status intake_open(intake *in, const cli_options *options, const char *only,
                        const char *extensions)
{
    *in = (intake){ .search.wanted = extensions, .live_checksum = checksum_start(CHECKSUM_XXH3) };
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
    return EXIT_OK;
}

void intake_close(intake *in)
{
    names_release(&in->names);
    free(in->earlier_frames);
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

sn_status intake_place(const intake *in, int64_t position, placement *out, sn_error *error)
{
    const sn_record record = intake_record(in, position);
    return layout_place(in->layout, &record, position * in->shard.count + in->shard.index, out,
                        error);
}

uint64_t intake_checksum(const intake *in, checksum_kind kind)
{
    checksum sum = in->kind == INTAKE_LIVE_NAMES ? in->live_checksum : checksum_start(kind);
    const size_t base_length = strlen(in->base.text);
    for (int64_t i = 0; i < in->names.count; i++)
        checksum_add_text(&sum, names_at(&in->names, i) + base_length);
    return sum.value;
}

bool intake_kept_out_of(const intake *in, const char *folder)
{
    for (int i = 0; i < in->search.output_count; i++)
        if (in->search.has_met_output[i] && is_same_file(in->search.outputs[i], folder))
            return true;
    /* One output folder may lie inside another that was met. */
    for (int i = 0; i < in->search.output_count; i++)
        if (in->search.has_met_output[i] &&
            strncmp(folder, in->search.outputs[i], strlen(in->search.outputs[i])) == 0 &&
            folder[strlen(in->search.outputs[i])] == '/')
            return true;
    return false;
}

static bool read_frame(intake *in, job *next)
{
    const void *bytes;
    next->record = (sn_record){ .input = "-", .is_frame = true, .frame = in->seen };
    next->mark = (input_mark){ 0 };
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
        next->mark.content = sn_digest_bytes(0, bytes, next->frame_size);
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
        checksum_add_text(&in->live_checksum, name);
        next->name = path_format("%s", name);
        name = next->name.text;
    }
    next->record = (sn_record){ .input = name };
    return name != NULL;
}

static bool refuse_other_stream(job *next, const char *how, int64_t frame)
{
    sn_fail(&next->failure, SN_BAD_ARGUMENT,
            "cannot resume: frame %" PRId64 " %s, so this is not the stream of the earlier run; "
            "choose another -o, or start again with --overwrite in place of --resume",
            frame, how);
    job_fail(next, true);
    return true;
}

bool intake_take(intake *in, job *next)
{
    while (read_next(in, next)) {
        const int64_t index = in->seen++, position = index / in->shard.count;
        const bool is_ours = index % in->shard.count == in->shard.index;
        const bool is_wanted = is_ours && position >= in->done_before;
        /* Names are given out over all shards, so that these agree. */
        if ((is_wanted || in->kind == INTAKE_LIVE_NAMES) &&
            layout_place(in->layout, &next->record, index, &next->place, &next->failure) != SN_OK)
            job_fail(next, true);
        if (is_wanted || next->is_fatal)
            return true;
        const uint64_t earlier = is_ours && in->earlier_frames ? in->earlier_frames[position] : 0;
        if (earlier && earlier != next->mark.content)
            return refuse_other_stream(next, "has changed", index);
    }
    const bool is_short = in->earlier_frames && shard_size(in->shard, in->seen) < in->done_before;
    return is_short && refuse_other_stream(next, "is missing", in->seen);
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
