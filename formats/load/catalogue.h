/* Every operator that a file may name: the engine's, and those that only the loaders provide. */
#ifndef SN_LOAD_CATALOGUE_H
#define SN_LOAD_CATALOGUE_H

#include "core/engine/graph/op.h"

/* `domain` is "" for the default. NULL if sennet lacks the operator. */
const sn_op *sn_catalogue_find(const char *domain, const char *name);
/* 0 for a domain that sennet does not know. */
int sn_catalogue_newest_opset(const char *domain);

#endif
