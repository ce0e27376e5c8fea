/* What an operator is, and what it is given when it is called. */
#ifndef SN_GRAPH_OP_H
#define SN_GRAPH_OP_H

#include <limits.h>

#include "core/base/arena.h"
#include "core/base/random.h"
#include "core/engine/graph/attribute.h"

/* The newest opset of the default domain whose meanings the operators know. */
#define SN_NEWEST_OPSET 29

typedef struct sn_node sn_node;
typedef struct sn_call sn_call;
typedef struct sn_builder sn_builder;
typedef struct sn_work sn_work;

/* What the executor offers to operators. */
typedef struct {
    const sn_allocator *allocator; /* for tensors that an operator makes itself */
    sn_arena *scratch;             /* rewound after every call */
    sn_arena *strings;             /* outlives the call's outputs: new string elements go here */
    sn_random random;
    bool no_noise;
    uint64_t max_tensor_bytes;
    /* Runs a subgraph of the call's node on graph->input_count tensors; captures are passed
     * unseen. On success the caller must release each of the graph->output_count outputs. */
    sn_status (*run_graph)(sn_call *call, const sn_graph *graph, const sn_tensor *inputs,
                           sn_tensor *outputs);
    /* Fails once the run is cancelled or out of time. For loops whose length the data decides. */
    sn_status (*poll_cancel)(sn_call *call);
    /* For sn_share_work. NULL keeps all work on the caller. */
    sn_status (*run_parts)(sn_call *call, const sn_work *work, int64_t most_parts);
    /* The vector kernels of these names in kernels.h. NULL on the reference backend. */
    void (*blend)(const float *const *sources, const float *weights, int64_t source_count,
                  int64_t count, float *out);
    void (*transpose)(const void *from, int64_t rows, int64_t cols, int64_t from_stride, void *to,
                      int64_t to_stride, int64_t element_size);
} sn_host;

struct sn_call {
    const sn_node *node;
    const void *params;
    int opset; /* of the operator's domain, as the model imports it */
    int in_count, out_count;
    /* An omitted input or output is NULL, and so is every entry from the count up to the
     * operator's maximum. Inputs are dense and aligned, and never overlap an output. */
    const sn_tensor *const *in;
    sn_tensor *const *out;
    sn_host *host;
    sn_error *error;
    bool is_part;           /* of shared work */
    int64_t unchecked_work; /* for sn_count_work */
};

sn_status sn_check_tensor_size(const sn_tensor *tensor, uint64_t most_bytes, sn_error *error);

/* For inner loops whose work can far outgrow the tensors: polls once in a million turns. */
static inline sn_status sn_count_work(sn_call *call, int64_t turns)
{
    call->unchecked_work += turns;
    if (call->unchecked_work < 1 << 20)
        return SN_OK;
    call->unchecked_work = 0;
    return call->host->poll_cancel(call);
}

#define SN_ANY_NUMBER INT_MAX
#define SN_INPUT(index) (1U << (index))

enum {
    SN_OP_RANDOM = 1 << 0,      /* never folded */
    SN_OP_READS_SHAPE = 1 << 1, /* `run` reads no input's data, so it folds once shapes are known */
    SN_OP_RESHAPES = 1 << 2,    /* its one output is input 0's elements in order: needs no `run` */
    SN_OP_CONTAINERS = 1 << 3,  /* takes sequences and empty optionals, which others never see */
    SN_OP_GAPS = 1 << 4,        /* takes SN_ANY_NUMBER of inputs, and some may be omitted */
    SN_OP_CONVERTS = 1 << 5,    /* is SN_OP_RESHAPES where its output has the type of input 0 */
};

/* An operator has one of three forms:
 * - `infer` and `run`. `infer` checks the inputs and shapes each output that is present; it may
 *   read the data of the inputs in `shape_inputs` only. `run` then fills every output, and is not
 *   called when all of them are empty.
 * - `run` alone, where shapes depend on data in general (NonZero, Loop, sequences). It makes its
 *   own outputs with sn_output_create or sn_tensor_share. The executor releases them on failure.
 * - `expand` alone, for a function of other operators. It sees what `infer` would see. */
typedef struct sn_op {
    const char *name;
    const char *domain; /* NULL for the default */
    int since;          /* the first opset that has it */
    struct {
        int min, max; /* over all opsets; the first `min` inputs are never NULL */
    } inputs, outputs;
    const sn_attr *attrs;
    size_t params_size;
    unsigned shape_inputs; /* SN_INPUT(1) | ... */
    unsigned flags;
    const void *variant; /* tells apart the operators that share their functions */
    sn_status (*infer)(sn_call *call);
    sn_status (*run)(sn_call *call);
    sn_status (*expand)(sn_builder *builder);
    /* Optional, given the shapes. Without it, one operation for each output element is counted. */
    int64_t (*flops)(const sn_call *call);
} sn_op;

/* For `infer`. These check the shape and the size limit, and do nothing for an omitted output. */
sn_status sn_output_shape(sn_call *call, int index, sn_type type, int rank, const int64_t *dims);
sn_status sn_output_like(sn_call *call, int index, const sn_tensor *model);
/* For an operator without `infer`: shapes the output and gives it uncleared storage. */
sn_status sn_output_create(sn_call *call, int index, sn_type type, int rank, const int64_t *dims);

/* Zeroed memory for this call. On failure it sets the error and returns NULL. */
void *sn_scratch(sn_call *call, int64_t count, size_t element_size);

/* A family's header lists its operators once. This declares them, and registry.c finds them. */
#define SN_OP_NAME(op) op

#endif
