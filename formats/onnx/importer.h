/* Private to formats/onnx: the state of one import, and the parts that work on it. */
#ifndef SN_ONNX_IMPORTER_H
#define SN_ONNX_IMPORTER_H

#include "formats/onnx/scope.h"
#include "formats/onnx/tensor.h"
#include "sennet_load.h"

typedef struct {
    int64_t version;
    bool is_used;
} sn_opset_import;

typedef struct {
    const SnPb__Function *text;
    sn_map opsets;         /* domain to sn_opset_import */
    int64_t expanded_size; /* in nodes; 0 until counted */
    bool is_being_counted;
} sn_function;

/* An attribute's text, with the scope in which a subgraph there finds its outer names. */
typedef struct {
    const SnPb__Attribute *text;
    const sn_scope *scope;
} sn_attribute_source;

struct sn_function_call {
    const sn_function *function;
    const char *label; /* goes before the names of the function's nodes and values */
    sn_map attributes; /* name to sn_attribute_source */
};

typedef struct {
    sn_model *model;
    const SnPb__Model *file;
    const sn_load_options *options; /* its limits have no zeros */
    sn_error *error;
    sn_external_files external;
    sn_tensor_decoder decoder;

    sn_arena arena;   /* freed when the import ends */
    sn_map opsets;    /* domain to sn_opset_import */
    sn_map functions; /* domain, name and overload to sn_function */
    sn_map operators; /* domain and name to a private entry of operators.c */
    sn_map tensors;   /* a parsed tensor's address to its sn_tensor, so that calls share it */
    bool lacks_operators;
    int depth;
    int64_t node_count;
    size_t passed_bytes; /* of weights */
} sn_importer;

/* ---- operators.c ---- */

/* Gives "" for "ai.onnx". */
const char *sn_onnx_domain(const char *domain);
sn_status sn_import_opsets(sn_importer *importer, SnPb__Opset *const *opsets, size_t count,
                           sn_map *out);
/* NULL if neither the function whose text `scope` is nor the model imports the domain. */
const sn_opset_import *sn_import_use_opset(sn_importer *importer, const sn_scope *scope,
                                           const char *domain);
/* Counts the use, and fills in the spec's op and opset. The op is NULL if sennet lacks it. */
sn_status sn_import_operator(sn_importer *importer, const sn_scope *scope, const SnPb__Node *node,
                             sn_node_spec *spec);

/* ---- functions.c ---- */

/* What tells one function from another. NULL when out of memory. */
const char *sn_onnx_function_key(sn_arena *arena, const char *domain, const char *name,
                                 const char *overload);
/* Indexes the model's functions, and refuses recursion and expansion past the limits. */
sn_status sn_import_functions(sn_importer *importer);
sn_function *sn_import_find_function(sn_importer *importer, const SnPb__Node *node); /* or NULL */
sn_status sn_import_call(sn_importer *importer, sn_scope *scope, const SnPb__Node *node,
                         const sn_function *function);
/* Counts nodes against the limit. */
sn_status sn_import_spend_nodes(sn_importer *importer, int64_t count);
/* Counts a level of subgraph or function. The caller lowers `depth` again, even on failure. */
sn_status sn_import_descend(sn_importer *importer);

/* ---- attributes.c ---- */

/* Follows a reference to an attribute of the calling node. The text is NULL if that is absent. */
sn_attribute_source sn_import_attribute_source(const sn_scope *scope, const SnPb__Attribute *text);
sn_status sn_import_attributes(sn_importer *importer, const sn_scope *scope, const SnPb__Node *node,
                               sn_capture_list *captures, const sn_attribute **out);
/* The value of a Constant node. */
sn_status sn_import_constant(sn_importer *importer, const sn_scope *scope, const SnPb__Node *node,
                             sn_tensor *out);
/* Decodes whichever of the two is given, and counts it among the model's parameters. */
sn_status sn_import_weights(sn_importer *importer, const SnPb__Tensor *dense,
                            const SnPb__SparseTensor *sparse, size_t copy_up_to, sn_tensor *out);

/* ---- nodes.c ---- */

/* Imports nodes that may come in any order. `outputs`, if given, maps a name that they define to
 * the value that must stand for it, and loses the names that were taken. */
sn_status sn_import_nodes(sn_importer *importer, sn_scope *scope, SnPb__Node *const *nodes,
                          size_t count, sn_map *outputs);
/* The binding has no value for the empty name. */
sn_status sn_import_read(sn_importer *importer, const sn_scope *scope, const char *name,
                         sn_symbol *out);
/* The node's name or, failing that, its first output's. */
const char *sn_onnx_node_label(const SnPb__Node *node);

/* ---- graphs.c ---- */

sn_status sn_import_main_graph(sn_importer *importer);
/* `names` is where the subgraph's text stands, and `owner` the level of the node that runs it. */
sn_status sn_import_subgraph(sn_importer *importer, const sn_scope *names, sn_level *owner,
                             sn_capture_list *captures, const SnPb__Graph *text,
                             const sn_graph **out);

/* ---- maps.c ---- */

/* Gives the ports of maps their keys, and refuses a graph that uses a map in any other way. */
sn_status sn_import_maps(sn_importer *importer, const sn_graph *graph, sn_port *inputs,
                         sn_port *outputs);

/* ---- order.c ---- */

/* Puts producers before their readers, keeping an order that is right already. Refuses a cycle. */
sn_status sn_import_sort(sn_graph *graph, sn_arena *scratch, sn_error *error);

#endif
