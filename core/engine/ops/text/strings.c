/* StringConcat and StringSplit. */
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/ops/container/sequence.h"
#include "core/engine/ops/text/text.h"

static const char whitespace[] = " \t\n\v\f\r";

static sn_status concat_infer(sn_call *call)
{
    sn_tensor shape = *call->in[0];
    sn_status status = sn_check_type(call, "the input", &shape, SN_STRINGS_ONLY);
    if (status == SN_OK)
        status = sn_check_same_type(call, &shape, call->in[1]);
    if (status == SN_OK)
        status = sn_broadcast_with(call, &shape, call->in[1]);
    return status == SN_OK ? sn_output_like(call, 0, &shape) : status;
}

static sn_status concat_run(sn_call *call)
{
    sn_tensor *out = call->out[0], tails = *out;
    tails.data = sn_scratch(call, sn_count(out), sizeof(char *));
    if (!tails.data)
        return SN_NO_MEMORY;
    sn_copy_broadcast(out, call->in[0]);
    sn_copy_broadcast(&tails, call->in[1]);
    const char **joined = out->data, **tail = tails.data;
    for (int64_t i = 0; i < sn_count(out); i++) {
        const char *both = sn_arena_format(call->host->strings, "%s%s", joined[i], tail[i]);
        if (!both)
            return sn_fail_no_memory(call->error);
        joined[i] = both;
    }
    return SN_OK;
}

typedef struct {
    const char *delimiter; /* "" for runs of whitespace */
    int64_t maxsplit;
} split;

static const sn_attr split_attrs[] = {
    SN_ATTR_STRING(split, delimiter, ""),
    SN_ATTR_INT(split, maxsplit, -1),
    { 0 },
};

typedef struct {
    const char *start; /* NULL when there are no more */
    size_t length;
} part;

static part take_word(const char **rest, bool is_last)
{
    const char *start = *rest + strspn(*rest, whitespace);
    size_t length = is_last ? strlen(start) : strcspn(start, whitespace);
    *rest = start + length;
    while (length > 0 && strchr(whitespace, start[length - 1]))
        length--;
    return (part){ length > 0 ? start : NULL, length };
}

static part take_part(const split *op, const char **rest, int64_t index)
{
    const char *start = *rest;
    if (!start)
        return (part){ 0 };
    if (!op->delimiter[0])
        return take_word(rest, index == op->maxsplit);
    const char *end = index == op->maxsplit ? NULL : strstr(start, op->delimiter);
    *rest = end ? end + strlen(op->delimiter) : NULL;
    return (part){ start, end ? (size_t)(end - start) : strlen(start) };
}

static sn_status count_parts(sn_call *call, int64_t *most)
{
    const sn_tensor *x = call->in[0];
    const sn_status status = sn_output_create(call, 1, SN_INT64, x->rank, x->dims);
    for (int64_t i = 0; i < sn_count(x) && status == SN_OK; i++) {
        const char *rest = ((const char *const *)x->data)[i];
        int64_t count = 0;
        while (take_part(call->params, &rest, count).start)
            count++;
        if (call->out[1])
            ((int64_t *)call->out[1]->data)[i] = count;
        *most = sn_max(*most, count);
    }
    return status;
}

static sn_status split_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor shape = *x;
    int64_t width = 0;
    sn_status status = sn_check_type(call, "the input", x, SN_STRINGS_ONLY);
    if (status == SN_OK)
        status = count_parts(call, &width);
    if (status == SN_OK)
        status = sn_insert_axis(call, &shape, -1, width);
    if (status == SN_OK)
        status = sn_create_like(call, &shape, call->out[0]);
    for (int64_t i = 0; i < sn_count(x) && status == SN_OK; i++) {
        const char *rest = ((const char *const *)x->data)[i];
        const char **row = sn_element(call->out[0], i * width);
        for (int64_t k = 0; k < width; k++) {
            const part next = take_part(call->params, &rest, k);
            const char *text =
                next.start ? sn_arena_text(call->host->strings, next.start, next.length) : "";
            if (!text)
                return sn_fail_no_memory(call->error);
            row[k] = text;
        }
    }
    return status;
}

const sn_op sn_op_string_concat = {
    .name = "StringConcat",
    .since = 20,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .infer = concat_infer,
    .run = concat_run,
};

const sn_op sn_op_string_split = {
    .name = "StringSplit",
    .since = 20,
    .inputs = { 1, 1 },
    .outputs = { 1, 2 },
    .attrs = split_attrs,
    .params_size = sizeof(split),
    .run = split_run,
};
