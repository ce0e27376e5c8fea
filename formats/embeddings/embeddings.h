/* Saved embeddings: a matrix, and the names of its rows in NAME.files.txt beside it. */
#ifndef SN_FORMATS_EMBEDDINGS_H
#define SN_FORMATS_EMBEDDINGS_H

#include "core/base/arena.h"
#include "core/measure/neighbours/neighbours.h"
#include "sennet_load.h"

typedef struct {
    sn_vectors vectors;
    const char **names;
    bool has_names; /* else they are the rows' numbers, from 0 */
    const char *names_path;
    sn_tensor_file *file;
    sn_arena arena;
} sn_embeddings;

/* Release them whatever the outcome. */
sn_status sn_embeddings_load(const char *path, sn_embeddings *out, sn_error *error);
void sn_embeddings_release(sn_embeddings *embeddings);

/* The row of that name, or of the only path that differs from it just by leading folders. */
sn_status sn_embeddings_find(const sn_embeddings *embeddings, const char *name, int64_t *row,
                             sn_error *error);

#endif
