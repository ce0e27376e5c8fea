/* Bringing one file of a repository into the cache, whole and checked. */
#ifndef SN_HUB_DOWNLOAD_H
#define SN_HUB_DOWNLOAD_H

#include "formats/hub/cache.h"
#include "formats/hub/client.h"

typedef struct {
    const char *repository, *revision, *path;
    /* From sn_hub_describe_file. */
    char commit[SN_COMMIT_LENGTH + 1], etag[SN_SHA256_LENGTH + 1];
    int64_t size; /* or -1 */
} sn_hub_file;

sn_status sn_hub_describe_file(sn_hub_client *client, sn_hub_file *file, sn_error *error);
/* Goes on from what an earlier attempt has left, and waits for a process that is at the same file.
 */
sn_status sn_hub_download(sn_hub_client *client, const sn_hub_cache *cache, const sn_hub_file *file,
                          sn_error *error);

#endif
