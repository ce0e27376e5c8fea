/* Replaces a file in one step, so that a failure leaves the old one and never half a new one. */
#ifndef SN_SYS_DRAFT_H
#define SN_SYS_DRAFT_H

#include <limits.h>

#include "core/sennet.h"

typedef struct {
    char path[PATH_MAX];   /* the file to create and write */
    char target[PATH_MAX]; /* "" for a pipe or a device, which is written in place */
} sn_draft;

/* Errors give the cause, and leave the path to the caller. */
sn_status sn_draft_begin(sn_draft *draft, const char *target, sn_error *error);
/* Moves the closed draft into place if `status` is SN_OK, and else removes it. */
sn_status sn_draft_end(const sn_draft *draft, sn_status status, sn_error *error);

#endif
