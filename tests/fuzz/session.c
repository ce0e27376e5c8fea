#include "tests/fuzz/session.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/models.h"
#include "cli/options/options.h"
#include "tests/fuzz/scratch.h"

#define PROMPT "$ sennet "

enum { MOST_WORDS = 64, LONGEST_LINE = 1024 };

bool fuzz_is_session(const void *bytes, size_t size)
{
    return size >= strlen(PROMPT) && memcmp(bytes, PROMPT, strlen(PROMPT)) == 0;
}

/* Where `text` next starts, or `size`. */
static size_t find(const char *bytes, size_t size, size_t from, const char *text)
{
    const char *found = memmem(bytes + from, size - from, text, strlen(text));
    return found ? (size_t)(found - bytes) : size;
}

bool fuzz_next_file(const void *session, size_t size, fuzz_file *file)
{
    const size_t mark = find(session, size, file->end, FUZZ_FILE_MARK);
    if (mark == size)
        return false;
    const size_t words = mark + strlen(FUZZ_FILE_MARK), end = find(session, size, words, "\n");
    char line[LONGEST_LINE], kind[8];
    snprintf(line, sizeof line, "%.*s", (int)(end - words), (const char *)session + words);
    if (end == size || sscanf(line, "%7s %255s", kind, file->name) != 2)
        return false;
    file->is_fuzzed = strcmp(kind, "fuzzed") == 0;
    file->start = end + 1;
    file->end = find(session, size, file->start, FUZZ_FILE_MARK);
    return true;
}

bool fuzz_may_lead_outside(const void *content, size_t size)
{
    const unsigned char *text = content;
    for (size_t i = 0; i < size; i++) {
        const bool is_separator = text[i] == '/' || text[i] == '\\';
        if (is_separator && (i == 0 || !isalnum(text[i - 1])))
            return true;
    }
    /* Escapes can spell dots and slashes too. */
    return find(content, size, 0, "..") < size || find(content, size, 0, "\\x") < size ||
           find(content, size, 0, "\\u002") < size || find(content, size, 0, "\\U") < size;
}

static bool write_files(const char *session, size_t size)
{
    for (fuzz_file file = { 0 }; fuzz_next_file(session, size, &file);) {
        if (file.is_fuzzed && fuzz_may_lead_outside(session + file.start, file.end - file.start))
            return false;
        fuzz_scratch_write(file.name, session + file.start, file.end - file.start);
    }
    return true;
}

static bool run_command(char *line)
{
    char *words[MOST_WORDS + 1] = { 0 }, *rest = NULL;
    int count = 0;
    for (char *word = strtok_r(line, " ", &rest); word && count < MOST_WORDS;
         word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    for (int i = 0; i < command_count && count > 0; i++) {
        if (strcmp(command_table[i].name, words[0]) != 0)
            continue;
        optind = 0; /* getopt starts afresh */
        cli_options options;
        exit_status status = options_parse(&options, &command_table[i], count, words);
        models_start(&options);
        if (status == EXIT_OK)
            status = command_table[i].main(&options);
        models_end();
        options_release(&options);
        return status == EXIT_OK;
    }
    abort();
}

bool fuzz_run_session(const void *session, size_t size)
{
    char line[LONGEST_LINE];
    snprintf(line, sizeof line, "%.*s", (int)find(session, size, 0, "\n"), (const char *)session);
    /* A fuzzed recipe may name any model. */
    setenv("HF_HUB_OFFLINE", "1", true);
    setenv("HF_HOME", "hub", true);
    setenv("HF_HUB_CACHE", "hub", true);
    fuzz_scratch_enter();
    fuzz_scratch_write("stdin", "", 0);
    const bool succeeded = write_files(session, size) && freopen("stdin", "rb", stdin) &&
                           run_command(line + strlen(PROMPT));
    fuzz_scratch_leave();
    return succeeded;
}
