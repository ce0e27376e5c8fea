/* A model's outputs as heads see them: shapes, what the graph says of them, and their values. */
#ifndef SN_VISION_OUTPUTS_H
#define SN_VISION_OUTPUTS_H

#include "core/base/arena.h"
#include "sennet_task.h"

/* One image's share of an output. */
typedef struct {
    const char *name;
    sn_type type;
    int rank;                  /* -1 if unknown */
    int64_t dims[SN_MAX_RANK]; /* a batch axis is 1; -1 where unknown */

    const char *last_op;      /* the last operator that changes its values, or "" */
    bool is_undecoded;        /* convolutions' results, only moved about or squashed */
    float step, zero_point;   /* value = (stored - zero_point) * step; a step of 0 is unknown */
    sn_activation activation; /* that the graph has applied to all of it, or SN_ACTIVATION_NONE */
    bool has_activated_part;  /* such as the scores beside a detector's boxes */
    int64_t choice_count;     /* if it holds class numbers, how many there are; 0 if unknown */
    double enlargement;       /* of a map, over the input and but for trimming; 0 if unknown */
    bool has_keys;            /* it stands for maps from classes to their scores */
    bool may_be_trimmed;      /* an unpadded convolution or a crop leads to it */

    const sn_tensor *tensor; /* NULL until the model has run */
    int64_t first;           /* of this image's elements */
} sn_output;

typedef struct {
    const sn_model *model;
    int count;
    sn_output *items;
    int input_width, input_height; /* of the tensor that gave them; 0 if unknown */
    int input_channels;
} sn_outputs;

/* Describes the outputs as the model declares them. */
sn_status sn_outputs_declare(const sn_model *model, sn_arena *arena, sn_outputs *out,
                             sn_error *error);
/* Takes the shape and values of entry `item`, or all of a tensor that has no batch axis. */
void sn_output_bind(sn_output *output, const sn_tensor *tensor, int item, int batch);

bool sn_outputs_have_shapes(const sn_outputs *outputs);
/* Whether, after a run, there are floats and every one is NaN. */
bool sn_outputs_are_nan(const sn_outputs *outputs);
bool sn_model_uses(const sn_model *model, const char *operator_name);
/* Writes "boxes float32[1,100,4], scores ..." for messages. */
void sn_outputs_text(const sn_outputs *outputs, char *text, size_t size);

/* Whether it holds numbers in a known shape. The functions below need that. */
bool sn_output_is_numeric(const sn_output *output);
int64_t sn_output_count(const sn_output *output);
/* Counts from the end: -1 is the last axis. An axis before the first has size 1. */
int64_t sn_output_dim(const sn_output *output, int axis);
/* Whether every axis before the last `rank` has size 1. */
bool sn_output_spans(const sn_output *output, int rank);
bool sn_output_ends_with(const sn_output *output, const char *operator_name);
/* Whether its name holds `word`, in any letter case. */
bool sn_output_is_called(const sn_output *output, const char *word);
/* Whether its name marks it as a by-product of training, such as "aux_logits" or "side3". */
bool sn_output_is_auxiliary(const sn_output *output);

#endif
