/* Finds operators by name. Each folder beside this file is a family with a table of its own. */
#ifndef SN_OPS_REGISTRY_H
#define SN_OPS_REGISTRY_H

#include "core/engine/graph/op.h"

/* `domain` is "" for the default. NULL if sennet lacks the operator. */
const sn_op *sn_op_find(const char *domain, const char *name);
/* Every operator, family by family. NULL past the last. */
const sn_op *sn_op_at(int index);

#endif
