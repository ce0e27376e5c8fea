/* Private to the writer: the inside of a draft, and small changes to its messages.
 *
 * When memory runs out, a function that makes something returns NULL, and every function does
 * nothing when it is given NULL. So a change is straight-line code that ends with sn_onnx_status.
 */
#ifndef SN_ONNX_MESSAGES_H
#define SN_ONNX_MESSAGES_H

#include "formats/onnx/enums.h"
#include "formats/onnx/tensor.h"
#include "formats/onnx/writer/draft.h"

struct sn_onnx_draft {
    sn_model *holder; /* of the arena and the mapped files */
    sn_arena *arena;
    SnPb__Model *file;
    sn_external_files external;
    sn_map names;           /* of every value, in any graph */
    sn_map added_constants; /* the names of the edits' */
};

/* The optional declarations of inner values' types, which onnx.proto leaves out. */
enum { SN_GRAPH_VALUE_INFO = 13, SN_FUNCTION_VALUE_INFO = 12 };

typedef struct {
    SnPb__Node **nodes;
    size_t count;
} sn_node_list;

sn_status sn_onnx_status(const sn_onnx_draft *draft, sn_error *error);

/* A copy of an array of `count` pointers, with room for `more`. */
void *sn_onnx_lengthen(sn_onnx_draft *draft, const void *array, size_t count, size_t more);
/* A name that no value has yet. */
char *sn_onnx_name(sn_onnx_draft *draft, const char *stem, const char *suffix);
void sn_onnx_claim_name(sn_onnx_draft *draft, const char *name);

SnPb__Entry *sn_onnx_entry(sn_onnx_draft *draft, const char *key, const char *value);
/* Borrows the elements. */
SnPb__Tensor *sn_onnx_tensor(sn_onnx_draft *draft, const char *name, const sn_tensor *tensor);
/* Drops whatever held the tensor's elements before. */
void sn_onnx_set_bytes(sn_onnx_draft *draft, SnPb__Tensor *tensor, sn_span bytes);

/* ---- Nodes ---- */

/* A node of the default domain with one output. Further inputs are set afterwards. */
SnPb__Node *sn_onnx_node(sn_onnx_draft *draft, const char *op, const char *input,
                         const char *output);
void sn_onnx_append(sn_onnx_draft *draft, sn_node_list *list, SnPb__Node *node);
/* Slots before it that the node lacks are left empty. */
void sn_onnx_set_input(sn_onnx_draft *draft, SnPb__Node *node, size_t slot, const char *name);
bool sn_is_standard(const SnPb__Node *node, const char *op);

SnPb__Attribute *sn_find_attribute(const SnPb__Node *node, const char *name); /* or NULL */
SnPb__Attribute *sn_take_attribute(SnPb__Node *node, const char *name);       /* or NULL */
/* Replaces the one of that name, if there is one. */
void sn_onnx_put_attribute(sn_onnx_draft *draft, SnPb__Node *node, SnPb__Attribute *attribute);
void sn_onnx_set_int(sn_onnx_draft *draft, SnPb__Node *node, const char *name, int64_t value);
void sn_onnx_set_text(sn_onnx_draft *draft, SnPb__Node *node, const char *name, const char *value);
/* Appends a Constant node that borrows the elements, and returns its output. */
char *sn_onnx_constant(sn_onnx_draft *draft, sn_node_list *list, const char *stem,
                       const sn_tensor *tensor);

/* ---- Walks ---- */

/* Any of these may be NULL. A graph is visited after its nodes, and a node after its subgraphs. */
typedef struct sn_visitor {
    sn_onnx_draft *draft;
    void *context;
    sn_error *error;
    sn_status (*graph)(const struct sn_visitor *visitor, SnPb__Graph *graph);
    sn_status (*node)(const struct sn_visitor *visitor, SnPb__Node *node);
    sn_status (*tensor)(const struct sn_visitor *visitor, SnPb__Tensor *tensor);
} sn_visitor;

sn_status sn_visit_node(const sn_visitor *visitor, SnPb__Node *node);
sn_status sn_visit_graph(const sn_visitor *visitor, SnPb__Graph *graph);
/* The main graph, and the bodies of the functions. */
sn_status sn_visit_model(const sn_visitor *visitor);

/* ---- The larger changes ---- */

/* Makes every half-precision tensor float32, but for the model's inputs and outputs (widen.c). */
sn_status sn_onnx_widen(sn_onnx_draft *draft, sn_error *error);
/* Raises an older model to opset 13 (opset.c). */
#define SN_RAISED_OPSET 13
sn_status sn_onnx_raise_opset(sn_onnx_draft *draft, const sn_edits *edits, sn_error *error);
/* The import of a domain, or NULL. */
SnPb__Opset *sn_find_opset(SnPb__Opset *const *opsets, size_t count, const char *domain);

#endif
