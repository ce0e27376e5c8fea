/* Gathering a model's files from one commit of a repository, or from the cache alone. */
#ifndef SN_HUB_REPOSITORY_H
#define SN_HUB_REPOSITORY_H

#include "formats/hub/cache.h"
#include "formats/hub/client.h"

typedef struct {
    sn_hub_client *client; /* which is open */
    sn_hub_name name;
    const char *commit; /* to use in place of the name's revision, or NULL */
    sn_limits limits;
    sn_arena *arena;
} sn_hub_request;

typedef struct {
    const char *path; /* in the cache */
    char commit[SN_COMMIT_LENGTH + 1];
    sn_listing files; /* the paths of all that belongs to it */
} sn_hub_model;

/* The error leaves the name to the caller. */
sn_status sn_hub_fetch_model(const sn_hub_request *request, sn_hub_model *out, sn_error *error);

#endif
