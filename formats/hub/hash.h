/* Checking a download against the hash that the Hub gives as its etag. */
#ifndef SN_HUB_HASH_H
#define SN_HUB_HASH_H

#include "sennet.h"

/* SN_UNSUPPORTED if this build or this machine lacks the library. */
sn_status sn_hub_hashes_open(sn_error *error);
/* After that: whether the file can be read, and has this SHA-256, or this SHA-1 as a blob of
 * git's. The etag's length tells which. */
bool sn_hub_file_has_hash(const char *path, const char *etag);

#endif
