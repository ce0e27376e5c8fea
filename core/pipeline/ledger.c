#include "core/pipeline/ledger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/atomic_file.h"
#include "core/sys/path_map.h"

#define HEADING "# sennet lists here the files that it wrote in this folder, and replaces no other."
/* Each file takes three lines. */
#define MOST_LINES_PER_CLAIM 4
#define COMPACTION_KEY 1

static void write_claim(FILE *stream, const sn_claim *claim)
{
    fprintf(stream, "%c %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " ", claim->state,
            claim->job, claim->source, (uint64_t)claim->content.size, claim->content.digest,
            (uint64_t)claim->modified);
    for (const char *at = claim->name; *at; at++) {
        if (*at == '\n' || *at == '\\')
            fputc('\\', stream);
        fputc(*at == '\n' ? 'n' : *at, stream);
    }
    fputc('\n', stream);
}

static void unescape(char *name)
{
    char *out = name;
    for (const char *at = name; *at; at++) {
        const bool is_escape = *at == '\\' && at[1];
        at += is_escape;
        *out++ = is_escape && *at == 'n' ? '\n' : *at;
    }
    *out = '\0';
}

/* `claim->name` points into the line. */
static bool parse_claim(char *line, sn_claim *claim)
{
    char *end = strchr(line, '\n');
    if (!end || !strchr("bwsux", line[0]) || line[1] != ' ')
        return false;
    *end = '\0';
    uint64_t fields[5];
    char *at = line + 1;
    for (int i = 0; i < 5; i++) {
        fields[i] = strtoull(at, &at, 16);
        if (*at != ' ')
            return false;
    }
    unescape(++at);
    *claim = (sn_claim){
        .name = at,
        .state = (sn_claim_state)line[0],
        .job = fields[0],
        .source = fields[1],
        .content = { (int64_t)fields[2], fields[3] },
        .modified = (int64_t)fields[4],
    };
    /* A ledger may come with a stranger's folder. */
    return sn_path_stays_inside(at);
}

static void take_line(sn_ledger *ledger, const sn_claim *line, sn_arena *arena)
{
    sn_claim *claim = sn_path_map_get_name(&ledger->by_name, line->name);
    if (!claim) {
        const char *name = sn_arena_text(arena, line->name, strlen(line->name));
        claim = sn_arena_alloc(arena, sizeof *claim);
        if (!name || !claim || !sn_path_map_put_name(&ledger->by_name, arena, name, claim))
            return;
        *claim = (sn_claim){ name, SN_CLAIM_GONE, .ledger = ledger, .next = ledger->claims };
        ledger->claims = claim;
    }
    const bool may_have_temporary =
        line->state == SN_CLAIM_BEGUN || line->state == SN_CLAIM_WRITTEN;
    claim->temporary_job = may_have_temporary ? line->job : 0;
    claim->is_last_event = line->state != SN_CLAIM_BEGUN;
    if (line->state == SN_CLAIM_BEGUN)
        return;
    claim->state = line->state;
    claim->job = line->job;
    claim->source = line->source;
    claim->content = line->content;
    claim->modified = line->modified;
}

static sn_status read_lines(sn_ledger *ledger, FILE *stream, sn_arena *arena, int64_t *line_count,
                            sn_error *error)
{
    char line[2 * SN_PATH_MAX + 128];
    for (*line_count = 0; fgets(line, sizeof line, stream); ++*line_count) {
        sn_claim claim;
        if (parse_claim(line, &claim))
            take_line(ledger, &claim, arena);
    }
    if (ferror(stream))
        return sn_fail(error, SN_IO, "cannot read %s: %s", ledger->path, strerror(errno));
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}

static bool is_mostly_outdated(const sn_ledger *ledger, int64_t line_count)
{
    for (const sn_claim *claim = ledger->claims; claim; claim = claim->next)
        line_count -= claim->state == SN_CLAIM_GONE ? 0 : MOST_LINES_PER_CLAIM;
    return line_count > 0;
}

static sn_status compact(const sn_ledger *ledger, sn_locked_file *lock, sn_error *error)
{
    sn_atomic_file file;
    if (sn_atomic_file_open(&file, ledger->path, COMPACTION_KEY, error) != SN_OK)
        return error->status;
    fputs(HEADING "\n", file.stream);
    for (const sn_claim *claim = ledger->claims; claim; claim = claim->next) {
        if (claim->state != SN_CLAIM_GONE)
            write_claim(file.stream, claim);
        if (!claim->is_last_event)
            write_claim(file.stream,
                        &(sn_claim){ claim->name, SN_CLAIM_BEGUN, .job = claim->temporary_job });
    }
    if (sn_atomic_file_end(&file, sn_file_sync(file.stream, ledger->path, error), error) != SN_OK)
        return error->status;
    /* Other jobs read it at any moment. If one is in the way, the long ledger serves as well. */
    if (sn_file_replace_locked(file.temporary, file.path, lock))
        return SN_OK;
    return sn_file_remove(file.temporary, error);
}

sn_status sn_ledger_load(sn_ledger *ledger, bool may_compact, sn_arena *arena, sn_error *error)
{
    if (sn_file_examine(ledger->path).kind != SN_FILE_REGULAR)
        return SN_OK;
    sn_locked_file lock = { 0 };
    sn_status status =
        may_compact ? sn_file_open_locked(ledger->path, SN_LOCK_EXCLUSIVE, &lock, error) : SN_OK;
    FILE *stream = NULL;
    if (status == SN_OK && sn_file_open_input(ledger->path, &stream, error) != SN_OK)
        status = sn_error_prefix(error, "%s", ledger->path);
    int64_t line_count = 0;
    if (status == SN_OK)
        status = read_lines(ledger, stream, arena, &line_count, error);
    if (stream)
        fclose(stream);
    if (status == SN_OK && lock.is_held && is_mostly_outdated(ledger, line_count))
        status = compact(ledger, &lock, error);
    if (lock.stream)
        fclose(lock.stream);
    return status;
}

static sn_status open_to_append(sn_ledger *ledger, sn_error *error)
{
    sn_locked_file file;
    if (sn_file_open_locked(ledger->path, SN_LOCK_SHARED, &file, error) != SN_OK)
        return error->status;
    if (!file.stream)
        return sn_fail(error, SN_IO, "another sennet is writing %s", ledger->path);
    ledger->stream = file.stream;
    /* The newline also ends a line that a power cut has torn. */
    fputs(sn_file_examine(ledger->path).size == 0 ? HEADING "\n" : "\n", ledger->stream);
    return SN_OK;
}

sn_status sn_ledger_append(sn_ledger *ledger, const sn_claim *claim, sn_error *error)
{
    if (!ledger->stream && open_to_append(ledger, error) != SN_OK)
        return error->status;
    ledger->has_news = true;
    write_claim(ledger->stream, claim);
    if (fflush(ledger->stream) != 0 || ferror(ledger->stream))
        return sn_fail_to_write(ledger->path, error);
    return SN_OK;
}

sn_status sn_ledger_sync(sn_ledger *ledger, sn_error *error)
{
    ledger->has_news = false;
    return sn_file_sync(ledger->stream, ledger->path, error);
}

void sn_ledger_close(sn_ledger *ledger)
{
    if (ledger->stream)
        fclose(ledger->stream);
    ledger->stream = NULL;
}
