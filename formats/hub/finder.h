/* From what a user calls a model to its file: a path, a folder, or a name on the Hub. */
#ifndef SN_HUB_FINDER_H
#define SN_HUB_FINDER_H

#include <jansson.h>

#include "core/base/map.h"
#include "formats/hub/client.h"
#include "formats/hub/listing.h"

/* Zero it, and give it limits and its client an observer. */
typedef struct {
    sn_hub_client client;
    sn_limits limits;
    /* If not NULL, it may give an earlier run's `commits`, for the caller to release. Those are
     * used whatever the Hub says today. */
    json_t *(*recall_commits)(void *context);
    void *context;

    json_t *commits;  /* from each "hf:OWNER/NAME@REVISION" so far to its commit; or NULL */
    sn_listing files; /* the paths of what belongs to the models that were found by name */
    sn_map found;     /* from name to path */
    sn_arena arena;
} sn_model_finder;

/* Whether `name` means a model on the Hub. A file of that very name comes first. */
bool sn_names_hub_model(const char *name);

/* Gives the same path for the same name, and the same commit for the same revision. The path is
 * `name` itself, or lasts as long as the finder. Errors name the model. */
sn_status sn_model_finder_find(sn_model_finder *finder, const char *name, const char **path,
                               sn_error *error);
void sn_model_finder_close(sn_model_finder *finder);

#endif
