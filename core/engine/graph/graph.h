/* Nodes and the values between them. A model's graph never changes after loading; every plan
 * makes a copy for its own shapes and edits that. Functions that allocate return NULL or false
 * when the arena fails. */
#ifndef SN_GRAPH_GRAPH_H
#define SN_GRAPH_GRAPH_H

#include "core/engine/graph/op.h"

/* A constant of up to this many bytes is aligned. A larger one may lie anywhere in a mapped file:
 * read it with memcpy, or ask the model for an aligned copy. */
#define SN_SMALL_CONSTANT 16384

typedef enum {
    SN_KNOWN_NOTHING, /* in a model's graph, every value but the constants */
    SN_KNOWN_SHAPE,
    SN_KNOWN_DATA,
} sn_known;

/* One input slot of one node, linked to the other readers of the same value. */
typedef struct sn_use {
    sn_node *node;
    struct sn_use *previous, *next;
} sn_use;

typedef struct sn_value {
    const char *name; /* "" for one that a rewrite made */
    int id;           /* below graph->value_count */
    sn_known known;
    sn_tensor tensor;     /* as much as `known` says; the data is borrowed */
    bool is_lasting;      /* its data lives as long as the model, so its address can key a cache */
    bool varies;          /* a constant only for these input shapes */
    bool is_deferred;     /* a lasting constant whose data is not computed yet; see passes/fold.h */
    bool was_chained;     /* while deferred, it has had a reader */
    uint8_t chain_length; /* while deferred, the links that lead to it */
    sn_node *producer;
    sn_use *uses;
    int use_count; /* slots of nodes and outputs of the graph */
} sn_value;

struct sn_node {
    const sn_op *op;
    const char *name; /* may be "" */
    const char *ops;  /* the operators of the file that it stands for: "Conv+Relu" */
    int opset;
    const sn_attribute *attributes;
    const void *params;
    int in_count, out_count;
    int capture_count;    /* values that its subgraphs read; they follow the inputs in `in` */
    sn_value **in, **out; /* NULL where omitted; read past the counts with sn_node_input */
    sn_use *in_uses;
    sn_node *previous, *next;
    int order; /* never falls along the graph; an inserted node shares its successor's */
};

/* An outer value that a subgraph reads. Outer constants are not captured, but repeated inside. */
typedef struct {
    sn_value *inner;
    int slot; /* the outer value is node->in[node->in_count + slot] */
} sn_capture;

struct sn_graph {
    sn_arena *arena;
    sn_node *first, *last; /* producers come before readers */
    int value_count, input_count, output_count, capture_count;
    sn_value **inputs, **outputs;
    sn_capture *captures;
    /* As declared, or NULL. A Loop that never turns takes its outputs' types from here. */
    const sn_port *output_ports;
};

/* Everything in it is borrowed, except `in` and `out`, which are copied. */
typedef struct {
    const sn_op *op;
    const char *name;
    int opset;
    const sn_attribute *attributes;
    const void *params; /* NULL to parse them from `attributes` */
    int in_count, out_count, capture_count;
    sn_value *const *in, *const *out;
} sn_node_spec;

sn_node_spec sn_node_spec_of(const sn_node *node);

sn_graph *sn_graph_create(sn_arena *arena);
sn_value *sn_graph_add_value(sn_graph *graph, const char *name);
/* Borrows the tensor's data. */
sn_value *sn_graph_add_constant(sn_graph *graph, const char *name, const sn_tensor *tensor);
bool sn_graph_add_input(sn_graph *graph, sn_value *value);
bool sn_graph_add_output(sn_graph *graph, sn_value *value);
bool sn_graph_add_capture(sn_graph *graph, sn_value *inner, int slot);

/* Checks the spec against its operator and appends the node. An error names the node. */
sn_status sn_graph_add_node(sn_graph *graph, const sn_node_spec *spec, sn_node **out,
                            sn_error *error);
/* For rewrites, whose specs are right and carry `params`. A NULL `before` appends. */
sn_node *sn_graph_insert_node(sn_graph *graph, const sn_node_spec *spec, sn_node *before);
/* Its outputs are left without a producer. node->next stays valid, for a loop over the graph. */
void sn_graph_remove_node(sn_graph *graph, sn_node *node);
void sn_graph_remove_dead_nodes(sn_graph *graph);
void sn_node_set_input(sn_node *node, int slot, sn_value *value);

static inline sn_value *sn_node_input(const sn_node *node, int index)
{
    return index < node->in_count ? node->in[index] : NULL;
}

static inline bool sn_is_constant(const sn_value *value)
{
    return value && value->known == SN_KNOWN_DATA;
}

/* The value's producer if that is an `op`, else NULL. */
static inline sn_node *sn_producer_if(const sn_value *value, const sn_op *op)
{
    return value && value->producer && value->producer->op == op ? value->producer : NULL;
}

/* The node that reads the value, if that is its only use. */
static inline sn_node *sn_sole_reader(const sn_value *value)
{
    return value->use_count == 1 && value->uses ? value->uses->node : NULL;
}

/* The node's name or, failing that, its first output's. */
const char *sn_node_label(const sn_node *node);

#endif
