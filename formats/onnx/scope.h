/* What names mean while a graph is imported, and how outer values get into subgraphs. */
#ifndef SN_ONNX_SCOPE_H
#define SN_ONNX_SCOPE_H

#include "core/base/map.h"
#include "core/engine/graph/graph.h"

/* The outer values that the subgraphs of one node read. */
typedef struct {
    sn_arena *arena;
    sn_value **values;
    int count;
    sn_map slots; /* a value's id to its slot */
} sn_capture_list;

/* A graph that is being built. Functions are inlined, so they have no level of their own. */
typedef struct sn_level {
    sn_graph *graph;
    struct sn_level *outer;
    sn_capture_list *captures; /* of the node in `outer` that owns this graph */
    sn_arena arena;
    sn_map brought_in; /* an outer value's id to its binding here */
} sn_level;

typedef struct {
    sn_value *value; /* NULL for a function's input that the call leaves out */
    sn_level *level;
    bool is_overridable; /* a constant only until the caller feeds it */
} sn_symbol;

typedef struct sn_function_call sn_function_call;

/* The names of one graph, or of one call of a function. */
typedef struct sn_scope {
    const struct sn_scope *outer; /* NULL for the main graph and for a function */
    sn_level *level;
    const sn_function_call *call; /* the function whose text this is, if any */
    sn_arena arena;               /* freed with the scope */
    sn_map bindings;
} sn_scope;

/* Returns false when out of memory. */
bool sn_scope_bind(sn_scope *scope, const char *name, sn_symbol binding);
/* What the name means in this very scope, or NULL. */
sn_symbol *sn_scope_own(const sn_scope *scope, const char *name);
/* Finds the name here or further out, and makes its value readable in the scope's level. NULL if
 * there is no such name, or if memory ran out, which `*no_memory` tells. */
const sn_symbol *sn_scope_find(const sn_scope *scope, const char *name, bool *no_memory);

#endif
