#include "core/ops/registry.h"

#include <string.h>

/* Each table ends with NULL, and so does this list. */
static const sn_op *const *const families[] = {
    NULL,
};

const sn_op *sn_op_find(const char *domain, const char *name)
{
    for (const sn_op *const *const *family = families; *family; family++)
        for (const sn_op *const *op = *family; *op; op++)
            if (!strcmp((*op)->name, name) && !strcmp((*op)->domain ? (*op)->domain : "", domain))
                return *op;
    return NULL;
}

const sn_op *sn_op_at(int index)
{
    for (const sn_op *const *const *family = families; *family; family++)
        for (const sn_op *const *op = *family; *op; op++)
            if (index-- == 0)
                return *op;
    return NULL;
}
