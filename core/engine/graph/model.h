/* A loaded model. An importer creates one, fills in its graph and `info`, and calls finish. */
#ifndef SN_GRAPH_MODEL_H
#define SN_GRAPH_MODEL_H

#include "core/base/map.h"
#include "core/engine/graph/graph.h"
#include "core/engine/graph/store.h"
#include "core/sys/mapping.h"

struct sn_model {
    sn_arena arena;
    /* Its inputs and outputs pair with those of `info`; an input that has a default is a constant
     * there. Importers mark every constant `is_lasting`. May be NULL if `info` lists an operator
     * that is not supported. */
    sn_graph *graph;
    sn_model_info info;

    sn_mapping *mappings;
    int mapping_count;
    sn_value **produced; /* what the main graph's nodes produce, in order */
    int produced_count;
    sn_map values_by_name;
    sn_store store;
};

sn_status sn_model_create(const sn_allocator *allocator, sn_model **out, sn_error *error);
/* Maps a file for as long as the model lives. */
sn_status sn_model_map_file(sn_model *model, const char *path, sn_mapping *out, sn_error *error);
/* Adds a line to info.warnings. Running out of memory is reported by sn_model_finish. */
void sn_model_warn(sn_model *model, const char *format, ...) SN_PRINTF(2, 3);
sn_status sn_model_finish(sn_model *model, sn_error *error);

/* Points a constant at an aligned copy of its data, if it needs one. Hold the store's lock. */
sn_status sn_model_align(sn_model *model, sn_value *constant, sn_error *error);

/* Says that these bytes will not be read again soon. Pages of a mapped file are given back, and
 * return by themselves if they are. */
void sn_model_release_pages(const sn_model *model, const void *data, size_t size);
/* Linux may map megabytes around each byte that is read, and each release interrupts every thread.
 * So whoever goes through the weights says how many bytes it passes, and all pages are given back
 * after each `interval` of them. `*passed` starts at 0. */
void sn_model_pass_over(const sn_model *model, size_t size, size_t interval, size_t *passed);
enum { SN_SKIPPING_INTERVAL = 4 << 20, SN_PACKING_INTERVAL = 1 << 20 };

#endif
