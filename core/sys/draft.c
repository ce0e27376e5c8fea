#include "core/sys/draft.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

sn_status sn_draft_begin(sn_draft *draft, const char *target, sn_error *error)
{
    struct stat facts;
    int length = 0;
    if (stat(target, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        draft->target[0] = '\0';
        length = snprintf(draft->path, sizeof draft->path, "%s", target);
    } else {
        /* A link stays a link. */
        if (!realpath(target, draft->target))
            snprintf(draft->target, sizeof draft->target, "%s", target);
        const char *slash = strrchr(draft->target, '/');
        const int folder_length = slash ? (int)(slash - draft->target) + 1 : 0;
        /* The address tells apart the drafts of one process's threads. */
        length = snprintf(draft->path, sizeof draft->path, "%.*s.sennet-%ld-%p.part", folder_length,
                          draft->target, (long)getpid(), (void *)draft);
    }
    if (length >= PATH_MAX || strlen(target) >= PATH_MAX)
        return sn_fail(error, SN_IO, "%s", strerror(ENAMETOOLONG));
    return SN_OK;
}

sn_status sn_draft_end(const sn_draft *draft, sn_status status, sn_error *error)
{
    if (!draft->target[0])
        return status;
    if (status == SN_OK && rename(draft->path, draft->target) != 0)
        status = sn_fail(error, SN_IO, "%s", strerror(errno));
    if (status != SN_OK)
        remove(draft->path);
    return status;
}
