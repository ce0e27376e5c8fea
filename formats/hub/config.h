/* The environment variables of huggingface_hub, read as it reads them. */
#ifndef SN_HUB_CONFIG_H
#define SN_HUB_CONFIG_H

#include "core/base/arena.h"

typedef struct {
    const char *cache;
    const char *endpoint;     /* without a final slash; it may hold a password */
    const char *token_file;   /* or NULL */
    const char *certificates; /* a file of them, or NULL for the system's */
    bool is_offline, makes_links;
    int answer_seconds, stall_seconds; /* of silence, from a question and from a download */
} sn_hub_config;

sn_status sn_hub_config_read(sn_arena *arena, sn_hub_config *out, sn_error *error);
/* Gives NULL if the user has no token. No error quotes it. */
sn_status sn_hub_read_token(const sn_hub_config *config, sn_arena *arena, const char **out,
                            sn_error *error);

#endif
