/* Through Nettle. */
#include "formats/hub/hash.h"

#include <inttypes.h>
#include <string.h>

#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include "core/base/phrase.h"
#include "core/sys/files.h"
#include "core/sys/optional.h"
#include "formats/hub/reply.h"

static struct {
    SN_POINTER_TO(nettle_lookup_hash)
} nettle;
static const sn_optional_function functions[] = {
    { "nettle_lookup_hash", &nettle.nettle_lookup_hash },
    { 0 },
};
static sn_optional_library library = {
    .file = "libnettle.so.8",
    .package = "libnettle8",
    .functions = functions,
};

sn_status sn_hub_hashes_open(sn_error *error)
{
    return sn_optional_open(&library, "checking a download", error);
}

bool sn_hub_file_has_hash(const char *path, const char *etag)
{
    const bool is_git_blob = strlen(etag) == SN_SHA1_LENGTH;
    const struct nettle_hash *hash = nettle.nettle_lookup_hash(is_git_blob ? "sha1" : "sha256");
    const sn_file_facts facts = sn_file_examine(path);
    FILE *file = hash && facts.kind == SN_FILE_REGULAR ? sn_file_open(path, "rb") : NULL;
    if (!file)
        return false;

    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
    hash->init(&state);
    if (is_git_blob) {
        const sn_phrase header = sn_phrase_format("blob %" PRId64, facts.size);
        hash->update(&state, strlen(header.text) + 1, (const uint8_t *)header.text);
    }
    uint8_t block[1 << 16];
    while (!feof(file) && !ferror(file))
        hash->update(&state, fread(block, 1, sizeof block, file), block);
    fclose(file);

    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[SN_SHA256_LENGTH + 1] = "";
    hash->digest(&state, hash->digest_size, digest);
    for (unsigned i = 0; i < hash->digest_size; i++)
        sn_text_append(text, sizeof text, "%02x", digest[i]);
    return strcmp(text, etag) == 0;
}
