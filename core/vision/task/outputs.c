#include "core/vision/task/outputs.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/graph/model.h"
#include "core/engine/tensor/convert.h"
#include "core/vision/task/tracing.h"

sn_status sn_outputs_declare(const sn_model *model, sn_arena *arena, sn_outputs *out,
                             sn_error *error)
{
    const sn_model_info *info = &model->info;
    *out = (sn_outputs){ .model = model, .count = info->output_count };
    out->items = sn_arena_array(arena, out->count, sizeof *out->items);
    if (!out->items)
        return sn_fail_no_memory(error);
    for (int i = 0; i < out->count; i++) {
        const sn_port *port = &info->outputs[i];
        sn_output *output = &out->items[i];
        *output = (sn_output){ .name = port->name, .rank = port->rank, .last_op = "" };
        output->activation = SN_ACTIVATION_NONE;
        output->type = port->is_sequence ? SN_SEQUENCE : port->type;
        output->has_keys = port->keys != NULL;
        memcpy(output->dims, port->dims, sizeof output->dims);
        if (model->graph && i < model->graph->output_count)
            sn_trace_output(model->graph->outputs[i]->producer, output);
    }
    return SN_OK;
}

void sn_output_bind(sn_output *output, const sn_tensor *tensor, int item, int batch)
{
    output->tensor = tensor;
    output->type = tensor->type;
    output->rank = tensor->rank;
    output->first = 0;
    memcpy(output->dims, tensor->dims, sizeof output->dims);
    if (batch > 1 && tensor->type != SN_SEQUENCE && tensor->rank > 0 && tensor->dims[0] == batch) {
        output->dims[0] = 1;
        output->first = item * sn_output_count(output);
    }
}

/* A declared shape can be too large to count, which no tensor's is. */
static bool has_shape(const sn_output *output)
{
    int64_t count = 1;
    for (int axis = 0; axis < output->rank; axis++)
        if (output->dims[axis] < 0 ||
            !sn_checked_multiply(count, sn_max(output->dims[axis], 1), &count))
            return false;
    return output->rank >= 0;
}

bool sn_outputs_have_shapes(const sn_outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].type != SN_SEQUENCE && !has_shape(&outputs->items[i]))
            return false;
    return true;
}

bool sn_outputs_are_nan(const sn_outputs *outputs)
{
    bool has_floats = false;
    for (int i = 0; i < outputs->count; i++) {
        const sn_output *output = &outputs->items[i];
        if (!sn_type_is_float(output->type) || !sn_output_is_numeric(output))
            continue;
        for (int64_t at = 0, count = sn_output_count(output); at < count; at++) {
            if (!isnan(sn_double_at(output->tensor, output->first + at)))
                return false;
            has_floats = true;
        }
    }
    return has_floats;
}

bool sn_model_uses(const sn_model *model, const char *operator_name)
{
    for (int i = 0; i < model->info.operator_count; i++)
        if (strcmp(model->info.operators[i].name, operator_name) == 0)
            return true;
    return false;
}

void sn_outputs_text(const sn_outputs *outputs, char *text, size_t size)
{
    size_t used = 0;
    text[0] = '\0';
    for (int i = 0; i < outputs->count && used < size; i++) {
        const sn_output *output = &outputs->items[i];
        used += (size_t)snprintf(
            text + used, size - used, "%s%s %s", i > 0 ? ", " : "", output->name,
            output->rank < 0 ? "(shape unknown)" : sn_dims_text(output->rank, output->dims).text);
    }
}

bool sn_output_is_numeric(const sn_output *output)
{
    const sn_type type = output->type;
    return (sn_type_is_float(type) || sn_type_is_integer(type) || type == SN_BOOL) &&
           has_shape(output);
}

int64_t sn_output_count(const sn_output *output)
{
    int64_t count = 1;
    for (int axis = 0; axis < output->rank; axis++)
        count *= output->dims[axis];
    return count;
}

int64_t sn_output_dim(const sn_output *output, int axis)
{
    return output->rank + axis >= 0 ? output->dims[output->rank + axis] : 1;
}

bool sn_output_spans(const sn_output *output, int rank)
{
    for (int axis = 0; axis < output->rank - rank; axis++)
        if (output->dims[axis] != 1)
            return false;
    return sn_output_is_numeric(output);
}

bool sn_output_ends_with(const sn_output *output, const char *operator_name)
{
    return strcmp(output->last_op, operator_name) == 0;
}

bool sn_output_is_called(const sn_output *output, const char *word)
{
    return strcasestr(output->name, word) != NULL;
}

static bool has_word_starting(const char *name, const char *start)
{
    for (const char *at = name; (at = strcasestr(at, start)); at++)
        if (at == name || !isalpha((unsigned char)at[-1]))
            return true;
    return false;
}

bool sn_output_is_auxiliary(const sn_output *output)
{
    return has_word_starting(output->name, "aux") || has_word_starting(output->name, "side") ||
           has_word_starting(output->name, "coarse");
}
