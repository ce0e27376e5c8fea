#include "core/sys/digest.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/sys/files.h"

uint64_t sn_digest_bytes(uint64_t seed, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t sn_digest_text(uint64_t seed, const char *text)
{
    return sn_digest_bytes(seed, text, strlen(text) + 1);
}

uint64_t sn_digest_number(uint64_t seed, uint64_t number)
{
    return sn_digest_bytes(seed, &number, sizeof number);
}

bool sn_content_of_file(const char *path, sn_content *out)
{
    FILE *stream;
    sn_error ignored;
    /* Opening a named pipe would disturb whoever writes to it. */
    if (sn_file_examine(path).kind != SN_FILE_REGULAR ||
        sn_file_open_input(path, &stream, &ignored) != SN_OK)
        return false;

    XXH3_state_t state;
    XXH3_64bits_reset(&state);
    char block[1 << 16];
    int64_t size = 0;
    for (size_t got; (got = fread(block, 1, sizeof block, stream)) > 0; size += (int64_t)got)
        XXH3_64bits_update(&state, block, got);
    const bool is_whole = !ferror(stream);
    fclose(stream);
    if (is_whole)
        *out = (sn_content){ size, XXH3_64bits_digest(&state) };
    return is_whole;
}

bool sn_contents_equal(sn_content a, sn_content b)
{
    return a.size == b.size && a.digest == b.digest;
}

sn_file_mark sn_file_mark_renew(const char *path, sn_file_mark earlier)
{
    /* The stamp comes first, so that a change during the reading shows the next time. */
    const sn_file_facts facts = sn_file_examine(path);
    const int64_t parts[] = { facts.size, facts.modified, facts.changed };
    const uint64_t stamp = sn_digest_bytes(0, parts, sizeof parts);
    if (stamp == earlier.stamp)
        return earlier;
    sn_content content;
    return sn_content_of_file(path, &content) ? (sn_file_mark){ content.digest, stamp }
                                              : (sn_file_mark){ 0 };
}
