/* libFuzzer's mutations, kept to where they get past the first check. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "core/base/numbers.h"
#include "formats/image/codec.h"
#include "tests/fuzz/session.h"
#include "tests/fuzz/targets.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

/* Replaces `length` bytes at `at`, if there is room. Returns the new size. */
static size_t splice(uint8_t *bytes, size_t size, size_t capacity, size_t at, size_t length,
                     const void *replacement, size_t new_length)
{
    if (size - length + new_length > capacity)
        return size;
    memmove(bytes + at + new_length, bytes + at + length, size - at - length);
    memcpy(bytes + at, replacement, new_length);
    return size - length + new_length;
}

/* ---- Text: changes to single bytes seldom make a key, or a number that is extreme ---- */

static const char *choose_value(fuzz_choices *choices)
{
    /* clang-format off */
    static const char *const values[] = {
        "0", "1", "2", "3", "7", "-1", "0.5", "-0.5", "0.999999", "1e-9", "1e-320", "255", "1000",
        "65535", "65536", "1000000", "2147483647", "2147483648", "-2147483648", "4294967296",
        "9223372036854775807", "-9223372036854775808", "3e38", "1e39", "1e308", "-1e308", "nan",
        "inf", "null", "true", "false", "\"\"", "[]", "{}", "[5,9]",
    };
    /* clang-format on */
    return values[fuzz_choose(choices, SN_COUNT_OF(values))];
}

/* From the file that SENNET_FUZZ_WORDS names. */
static const char *choose_word(fuzz_choices *choices)
{
    static char words[4096][64];
    static int count;
    const char *path = count == 0 ? getenv("SENNET_FUZZ_WORDS") : NULL;
    FILE *file = path ? fopen(path, "r") : NULL;
    while (file && count < SN_COUNT_OF(words) && fscanf(file, "%63s", words[count]) == 1)
        count++;
    if (file)
        fclose(file);
    return count > 0 ? words[fuzz_choose(choices, count)] : "";
}

static bool is_in_number(int letter)
{
    return isdigit(letter) || letter == '.';
}

static bool is_in_word(int letter)
{
    return isalpha(letter) || letter == '_' || letter == '-';
}

static size_t replace_token(uint8_t *text, size_t size, size_t capacity, bool (*belongs)(int),
                            const char *replacement, fuzz_choices *choices)
{
    size_t at = (size_t)fuzz_choose(choices, (int)size + 1), length = 0;
    while (at < size && !belongs(text[at]))
        at++;
    while (at > 0 && belongs(text[at - 1]))
        at--;
    while (at + length < size && belongs(text[at + length]))
        length++;
    return splice(text, size, capacity, at, length, replacement, strlen(replacement));
}

/* It goes at the end of a JSON object, where it overrules one with the same key. */
static size_t add_member(uint8_t *text, size_t size, size_t capacity, fuzz_choices *choices)
{
    const size_t from = (size_t)fuzz_choose(choices, (int)size + 1);
    const uint8_t *end = memchr(text + from, '}', size - from);
    const char *key = choose_word(choices), *quote = fuzz_choose(choices, 2) ? "\"" : "";
    char member[160];
    snprintf(member, sizeof member, ",\"%s\":%s%s%s", key, quote,
             *quote ? choose_word(choices) : choose_value(choices), quote);
    return end ? splice(text, size, capacity, (size_t)(end - text), 0, member, strlen(member))
               : size;
}

/* ---- Files and sessions ---- */

/* libpng drops a chunk whose checksum is wrong. */
static void mend_png(uint8_t *bytes, size_t size)
{
    enum { SIGNATURE = 8, FRAMING = 12 };
    for (size_t at = SIGNATURE; at + FRAMING <= size;) {
        const uint32_t length = sn_big_endian(bytes + at, 4);
        if (length > size - at - FRAMING)
            return;
        const uLong sum = crc32(0, bytes + at + 4, length + 4);
        at += FRAMING + length;
        for (size_t i = 0; i < 4; i++)
            bytes[at - 1 - i] = (uint8_t)(sum >> 8 * i);
    }
}

static size_t mutate_file(uint8_t *bytes, size_t size, size_t capacity, fuzz_choices *choices)
{
    enum { PROTOBUF_START = 8 }; /* a model may hold no NUL */
    const bool is_text = size > 0 && bytes[0] != PROTOBUF_START && !memchr(bytes, '\0', size);
    const int way = fuzz_choose(choices, 8);
    if (is_text && way < 3)
        return replace_token(bytes, size, capacity, is_in_number, choose_value(choices), choices);
    if (is_text && way == 3)
        return replace_token(bytes, size, capacity, is_in_word, choose_word(choices), choices);
    if (is_text && way == 4 && memchr(bytes, '}', size))
        return add_member(bytes, size, capacity, choices);
    size = LLVMFuzzerMutate(bytes, size, capacity);
    if (size >= 4 && memcmp(bytes, "\x89PNG", 4) == 0)
        mend_png(bytes, size);
    return size;
}

/* Zeroed if the session has none. */
static fuzz_file choose_file(const uint8_t *session, size_t size, fuzz_choices *choices)
{
    fuzz_file chosen = { 0 };
    int count = 0;
    for (fuzz_file file = { 0 }; fuzz_next_file(session, size, &file);)
        if (file.is_fuzzed && fuzz_choose(choices, ++count) == 0)
            chosen = file;
    return chosen;
}

static size_t mutate_session(uint8_t *session, size_t size, size_t capacity, fuzz_choices *choices)
{
    enum { MOST_GROWTH = 256, MOST_TRIES = 8 };
    const fuzz_file file = choose_file(session, size, choices);
    const size_t length = file.end - file.start;
    uint8_t *content = malloc(length + MOST_GROWTH);
    for (int i = 0; content && file.is_fuzzed && i < MOST_TRIES; i++) {
        memcpy(content, session + file.start, length);
        const size_t new_length = mutate_file(content, length, length + MOST_GROWTH, choices);
        /* Even a part of a mark could make one with the bytes around it. */
        if (memmem(content, new_length, "\n@", 2) || fuzz_may_lead_outside(content, new_length))
            continue;
        size = splice(session, size, capacity, file.start, length, content, new_length);
        break;
    }
    free(content);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    fuzz_choices choices = fuzz_choices_for(&seed, sizeof seed);
    if (fuzz_is_session(bytes, size))
        return mutate_session(bytes, size, capacity, &choices);
    size = mutate_file(bytes, size, capacity, &choices);
    /* Crossing with a session must not make up a command line. */
    if (fuzz_is_session(bytes, size))
        bytes[0] = ' ';
    return size;
}
