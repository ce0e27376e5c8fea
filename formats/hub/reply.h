/* What a server says in its headers. Nothing that is kept from them can lead a path astray. */
#ifndef SN_HUB_REPLY_H
#define SN_HUB_REPLY_H

#include "formats/hub/name.h"

#define SN_SHA1_LENGTH 40 /* in hexadecimal */
#define SN_SHA256_LENGTH 64

typedef enum {
    SN_HUB_NO_CODE, /* as from a mirror or a proxy */
    SN_HUB_NO_REPOSITORY,
    SN_HUB_NO_REVISION,
    SN_HUB_NO_ENTRY,
    SN_HUB_GATED,
} sn_hub_error_code;

/* A text that is absent or malformed is empty, and such a number is -1. */
typedef struct {
    int status; /* 0 until the status line */
    sn_hub_error_code code;
    char commit[SN_COMMIT_LENGTH + 1];
    /* Git's SHA-1 of a file, or the SHA-256 of a large one. What is `linked` describes the file
     * that a redirect leads to. */
    char etag[SN_SHA256_LENGTH + 1], linked_etag[SN_SHA256_LENGTH + 1];
    int64_t length, linked_size;
    int64_t range_start, range_total; /* of a partial reply */
    int64_t retry_seconds;
} sn_hub_reply;

sn_hub_reply sn_hub_reply_empty(void);
/* Takes in one line, with or without its line break. A status line starts the reply afresh. */
void sn_hub_reply_read_line(sn_hub_reply *reply, const char *line, size_t length);
bool sn_hub_reply_redirects(const sn_hub_reply *reply);

#endif
