/* What the files that lower nodes to steps are written with. When memory runs out, these functions
 * mark the arena failed and go on with harmless stand-ins, and sn_lower reports it. */
#ifndef SN_CPU_SCHEDULE_LOWERING_H
#define SN_CPU_SCHEDULE_LOWERING_H

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/cpu/schedule/schedule.h"

typedef struct {
    sn_planning *planning;
    sn_arena *arena;
    const sn_cpu *cpu;
    sn_schedule *schedule;
    const sn_node *node;   /* the one being lowered */
    sn_call call;          /* on that node, for the functions that resolve its arguments */
    sn_view **views;       /* by value id; a Concat's is set as soon as a part is placed in it */
    sn_view **converted;   /* by value id: its last copy in another order, for other readers */
    const sn_view **parts; /* by the id of such a Concat's output: where each input goes */
    sn_buffer spare_buffer;
} sn_lowering;

/* Lowers lowering->node, or returns false, having added nothing, to leave it to its plain `run`. */
typedef bool sn_lower_fn(sn_lowering *lowering);

sn_lower_fn sn_lower_reshape, sn_lower_transpose, sn_lower_slice, sn_lower_split, sn_lower_expand,
    sn_lower_gather, sn_lower_concat, sn_lower_pad;                 /* movers.c */
sn_lower_fn sn_lower_formula;                                       /* formula.c */
sn_lower_fn sn_lower_dynamic_quantize;                              /* dynamic_quantize.c */
sn_lower_fn sn_lower_cast;                                          /* cast.c */
sn_lower_fn sn_lower_conv;                                          /* conv.c */
sn_lower_fn sn_lower_conv_transpose;                                /* conv_transpose.c */
sn_lower_fn sn_lower_mat_mul;                                       /* mat_mul.c */
sn_lower_fn sn_lower_attention;                                     /* attention.c */
sn_lower_fn sn_lower_walk;                                          /* recurrent.c */
sn_lower_fn sn_lower_pool;                                          /* pool.c */
sn_lower_fn sn_lower_resize;                                        /* resize.c */
sn_lower_fn sn_lower_grid_sample;                                   /* grid_sample.c */
sn_lower_fn sn_lower_group_statistics;                              /* group_statistics.c */
sn_lower_fn sn_lower_reduce, sn_lower_softmax, sn_lower_layer_norm; /* reductions.c */

/* ---- Views of values (layout.c) ---- */

/* Where the value lies. A constant may be unaligned, so this is for packing and for more views. */
sn_view sn_lower_raw(sn_lowering *lowering, const sn_value *value);
/* Where the value lies, ready to be read by a kernel. */
sn_view sn_lower_input(sn_lowering *lowering, const sn_value *value);
/* A copy of the value without gaps, its axes in `order`. */
sn_view sn_lower_converted(sn_lowering *lowering, const sn_value *value, sn_axis_order order);
sn_view sn_lower_dense(sn_lowering *lowering, const sn_value *value);
/* The value with neighbours along `axis` next to each other: as it lies, or else in `order`. */
sn_view sn_lower_contiguous(sn_lowering *lowering, const sn_value *value, int axis,
                            sn_axis_order order);

sn_buffer *sn_lower_constant(sn_lowering *lowering, void *bytes, size_t size);
sn_buffer *sn_lower_buffer(sn_lowering *lowering, size_t size);
sn_view sn_lower_temporary(sn_lowering *lowering, const sn_tensor *shape, sn_axis_order order);
/* Finds the value a place in which the last axis of `order` is contiguous and the others make
 * evenly spaced rows. If it is bound for a Concat, that is a part of the Concat's buffer. Failing
 * that, it overwrites `reusable`, if this is given and turns out to be read here for the last time.
 */
sn_view sn_lower_output(sn_lowering *lowering, const sn_value *value, sn_axis_order order,
                        const sn_view *reusable);
/* The same without gaps, and in a buffer of its own. */
sn_view sn_lower_packed_output(sn_lowering *lowering, const sn_value *value, sn_axis_order order);
void sn_lower_set_view(sn_lowering *lowering, const sn_value *value, const sn_view *view);

/* ---- Steps (steps.c) ---- */

/* Appends a tuned step, and copies what it points to. Unless it says otherwise, it writes its
 * `result`, which is the node's first output. */
void sn_lower_step(sn_lowering *lowering, const sn_step *step);
/* A plain or dynamic step. */
void sn_lower_operator(sn_lowering *lowering, bool is_dynamic);

/* Adds a part to a step's scratch memory, and returns where it starts. */
static inline int64_t sn_reserve(int64_t *scratch_bytes, int64_t bytes)
{
    const int64_t start = *scratch_bytes;
    *scratch_bytes += sn_round_up(bytes, SN_ALIGNMENT);
    return start;
}

/* Whether a step must expect to find this in the last-level cache or beyond, and so prefetch it.
 * Weights, scratch memory and other tensors take most of the second level. */
static inline bool sn_outgrows_cache(const sn_cpu *cpu, const sn_view *view)
{
    return sn_view_count(view) * (int64_t)sn_type_size(view->type) > cpu->target.l2_bytes / 4;
}

/* How many tasks to cut `work` into, counted in multiply-adds or the like. */
int64_t sn_tasks_wanted(const sn_cpu *cpu, int64_t work);

/* ---- After lowering ---- */

/* Sets each buffer's first and last step (liveness.c). */
void sn_find_lifetimes(sn_schedule *schedule);
/* Then lets steps overwrite the donors that they are the last to read. */
void sn_share_donors(sn_schedule *schedule);
/* Replaces runs of steps with chains, which take a band of lines through them all (chains.c). */
void sn_form_chains(sn_lowering *lowering);

/* ---- Copies (copy.c) ---- */

/* Whether no layer follows, which would want channels last. Outputs and plain operators do not. */
bool sn_is_near_the_end(const sn_value *value);

typedef struct {
    sn_view to, from; /* of one shape */
} sn_copy;

/* One step that makes all the copies. `result` is where `value` then lies. */
void sn_lower_copies(sn_lowering *lowering, const sn_copy *copies, int count, const sn_value *value,
                     const sn_view *result);

#endif
