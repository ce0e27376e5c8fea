/* Einsum, as a chain of matrix products that takes in one operand at a time. */
#include <string.h>

#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"

/* A label is a letter, or an axis of the ellipsis. These are aligned at the end, as in
 * broadcasting, and come first in the order of an implicit output. */
enum { FIRST_UPPER = SN_MAX_RANK, FIRST_LOWER = FIRST_UPPER + 26, LABEL_COUNT = FIRST_LOWER + 26 };
typedef uint64_t label_set;
_Static_assert(LABEL_COUNT <= 64, "a set has a bit for each label");

typedef struct {
    const char *equation;
} einsum_params;

static const sn_attr einsum_attrs[] = { SN_ATTR_REQUIRED(einsum_params, equation, STRING), { 0 } };

typedef struct {
    int count;
    int labels[LABEL_COUNT];
    sn_value *value;
} term;

typedef struct {
    sn_builder *builder;
    int64_t sizes[LABEL_COUNT];
    int uses[LABEL_COUNT];
} contraction;

static label_set only(int label)
{
    return (label_set)1 << label;
}

static label_set labels_of(const term *t)
{
    label_set set = 0;
    for (int i = 0; i < t->count; i++)
        set |= only(t->labels[i]);
    return set;
}

static int position_of(const term *t, int label)
{
    int at = 0;
    while (at < t->count && t->labels[at] != label)
        at++;
    return at;
}

/* Appends those labels of `from` that are in `set`, in their order. */
static void append_labels(term *to, const term *from, label_set set)
{
    for (int i = 0; i < from->count; i++)
        if (set & only(from->labels[i]))
            to->labels[to->count++] = from->labels[i];
}

static int label_of_letter(char letter)
{
    if (letter >= 'a' && letter <= 'z')
        return FIRST_LOWER + letter - 'a';
    return letter >= 'A' && letter <= 'Z' ? FIRST_UPPER + letter - 'A' : -1;
}

static int64_t count_letters(const char *text, size_t length)
{
    int64_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += label_of_letter(text[i]) >= 0;
    return count;
}

static bool parse_term(const char *text, size_t length, int64_t ellipsis_rank, term *t)
{
    bool has_ellipsis = false;
    if (ellipsis_rank < 0 || count_letters(text, length) > SN_MAX_RANK)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (label_of_letter(text[i]) >= 0) {
            t->labels[t->count++] = label_of_letter(text[i]);
        } else if (!has_ellipsis && strncmp(text + i, "...", 3) == 0) {
            for (int axis = (int)ellipsis_rank; axis > 0; axis--)
                t->labels[t->count++] = FIRST_UPPER - axis;
            has_ellipsis = true;
            i += 2;
        } else if (text[i] != ' ') {
            return false;
        }
    }
    return true;
}

static bool record_sizes(contraction *job, const term *t)
{
    for (int axis = 0; axis < t->count; axis++) {
        const int64_t size = t->value->tensor.dims[axis];
        int64_t *known = &job->sizes[t->labels[axis]];
        if (job->uses[t->labels[axis]]++ == 0 || *known == 1)
            *known = size;
        else if (size != 1 && size != *known)
            return false;
    }
    return true;
}

static bool parse_output(const contraction *job, const char *text, term *output)
{
    if (*text == '\0') {
        for (int label = 0; label < LABEL_COUNT; label++)
            if (label < FIRST_UPPER ? job->uses[label] > 0 : job->uses[label] == 1)
                output->labels[output->count++] = label;
        return true;
    }
    int ellipsis_rank = 0;
    for (int label = 0; label < FIRST_UPPER; label++)
        ellipsis_rank += job->uses[label] > 0;
    if (strncmp(text, "->", 2) != 0 ||
        !parse_term(text + 2, strlen(text + 2), ellipsis_rank, output))
        return false;
    for (int i = 0; i < output->count; i++)
        if (!job->uses[output->labels[i]] || position_of(output, output->labels[i]) != i)
            return false;
    return true;
}

static sn_status parse_equation(contraction *job, term *operands, term *output)
{
    const sn_call *call = job->builder->call;
    const char *equation = ((const einsum_params *)call->params)->equation, *text = equation;
    for (int i = 0; i < call->in_count; i++) {
        const bool is_present = i == 0 || *text == ',';
        text += i > 0 && is_present;
        const size_t length = strcspn(text, ",-");
        const int rank = call->in[i]->rank;
        operands[i].value = job->builder->in[i];
        if (!is_present ||
            !parse_term(text, length, rank - count_letters(text, length), &operands[i]) ||
            operands[i].count != rank || !record_sizes(job, &operands[i]))
            return sn_fail(call->error, SN_BAD_SHAPE, "\"%s\" does not fit input %d, which is %s",
                           equation, i, sn_tensor_text(call->in[i]).text);
        text += length;
    }
    if (!parse_output(job, text, output))
        return sn_fail(call->error, SN_BAD_MODEL, "\"%s\" is not an equation for %d inputs",
                       equation, call->in_count);
    return SN_OK;
}

static int64_t size_of(const contraction *job, label_set set)
{
    int64_t size = 1;
    for (int label = 0; label < LABEL_COUNT; label++)
        if ((set & only(label)) && !sn_checked_multiply(size, job->sizes[label], &size))
            return INT64_MAX;
    return size;
}

/* Gives `value`, whose elements are in the order of the labels, one axis for each of them. */
static void assign(contraction *job, term *t, sn_value *value)
{
    int64_t dims[LABEL_COUNT];
    for (int i = 0; i < t->count; i++)
        dims[i] = job->sizes[t->labels[i]];
    sn_expect_between(job->builder->call, "the rank of a product", t->count, 0, SN_MAX_RANK,
                      &job->builder->status);
    t->value =
        sn_build_shaped(job->builder, value, (sn_ints){ dims, sn_min(t->count, SN_MAX_RANK) });
}

static sn_value *in_order_of(contraction *job, const term *t, const term *order)
{
    int64_t perm[LABEL_COUNT];
    for (int i = 0; i < order->count; i++)
        perm[i] = position_of(t, order->labels[i]);
    return sn_build_permuted(job->builder, t->value, (sn_ints){ perm, order->count });
}

/* Without its axes of size 1, an operand needs no broadcasting. */
static term without_unit_axes(contraction *job, const term *t)
{
    term result = { 0 };
    for (int axis = 0; axis < t->count; axis++)
        if (t->value->tensor.dims[axis] != 1)
            result.labels[result.count++] = t->labels[axis];
    assign(job, &result, t->value);
    return result;
}

/* Moves two axes to the end and merges them. Their diagonal is then every (size + 1)th element. */
static void take_diagonal(contraction *job, term *t, int first, int second)
{
    sn_builder *builder = job->builder;
    const int64_t size = job->sizes[t->labels[first]], step = size + 1, end = size * size;
    const int64_t start = 0, last_axis = 1;
    term result = { 0 };
    int64_t perm[SN_MAX_RANK], rows = 1;
    for (int axis = 0; axis < t->count; axis++)
        if (axis != first && axis != second) {
            rows *= job->sizes[t->labels[axis]];
            perm[result.count] = axis;
            result.labels[result.count++] = t->labels[axis];
        }
    perm[result.count] = first;
    perm[result.count + 1] = second;
    result.labels[result.count++] = t->labels[first];

    sn_value *x = sn_build_permuted(builder, t->value, (sn_ints){ perm, t->count });
    x = sn_build_shaped(builder, x, SN_DIMS(rows, end));
    x = sn_build(builder, &sn_op_slice,
                 SN_VALUES(x, sn_build_ints(builder, &start, 1), sn_build_ints(builder, &end, 1),
                           sn_build_ints(builder, &last_axis, 1), sn_build_ints(builder, &step, 1)),
                 NULL);
    assign(job, &result, x);
    *t = result;
}

static void take_diagonals(contraction *job, term *t)
{
    int axis = 0;
    while (axis < t->count) {
        const int first = position_of(t, t->labels[axis]);
        if (first < axis)
            take_diagonal(job, t, first, axis);
        axis = first < axis ? 0 : axis + 1;
    }
}

static void sum_all_but(contraction *job, term *t, label_set needed)
{
    unsigned axes = 0;
    for (int axis = 0; axis < sn_min(t->count, SN_MAX_RANK); axis++)
        axes |= needed & only(t->labels[axis]) ? 0 : 1U << axis;
    if (!axes)
        return;
    term result = { 0 };
    append_labels(&result, t, needed);
    assign(job, &result, sn_build_reduction(job->builder, &sn_op_reduce_sum, t->value, axes));
    *t = result;
}

static term multiply(contraction *job, term a, term b, label_set needed)
{
    sum_all_but(job, &a, needed | labels_of(&b));
    sum_all_but(job, &b, needed | labels_of(&a));
    const label_set shared = labels_of(&a) & labels_of(&b);
    const label_set batch = shared & needed, depth = shared & ~needed;
    const label_set rows = labels_of(&a) & ~shared, columns = labels_of(&b) & ~shared;
    term left = { 0 }, right = { 0 }, product = { 0 };
    append_labels(&left, &a, batch);
    right = left;
    append_labels(&left, &a, rows);
    product = left;
    append_labels(&left, &a, depth);
    append_labels(&right, &a, depth);
    append_labels(&right, &b, columns);
    append_labels(&product, &b, columns);

    /* Without a batch, the right side stays a plain matrix, which can be packed as weights. */
    const int64_t left_dims[] = { size_of(job, batch), size_of(job, rows), size_of(job, depth) };
    const int64_t right_dims[] = { left_dims[0], left_dims[2], size_of(job, columns) };
    const int skip = batch ? 0 : 1;
    sn_builder *builder = job->builder;
    sn_value *x = sn_build_shaped(builder, in_order_of(job, &a, &left),
                                  (sn_ints){ left_dims + skip, 3 - skip });
    sn_value *y = sn_build_shaped(builder, in_order_of(job, &b, &right),
                                  (sn_ints){ right_dims + skip, 3 - skip });
    assign(job, &product, sn_build_binary(builder, &sn_op_mat_mul, x, y));
    return product;
}

static sn_status einsum_expand(sn_builder *builder)
{
    sn_call *call = builder->call;
    contraction job = { .builder = builder };
    term output = { 0 }, *operands = sn_scratch(call, call->in_count, sizeof *operands);
    label_set *needed_after = sn_scratch(call, call->in_count, sizeof *needed_after);
    if (!operands || !needed_after)
        return SN_NO_MEMORY;
    builder->status = parse_equation(&job, operands, &output);
    sn_expect_numbers(call, 0, "input 0", &builder->status);
    if (builder->status != SN_OK)
        return builder->status;

    label_set needed = labels_of(&output);
    for (int i = call->in_count - 1; i >= 0; i--) {
        operands[i] = without_unit_axes(&job, &operands[i]);
        take_diagonals(&job, &operands[i]);
        needed_after[i] = needed;
        needed |= labels_of(&operands[i]);
    }
    term result = operands[0], order = { 0 };
    for (int i = 1; i < call->in_count && builder->status == SN_OK; i++)
        result = multiply(&job, result, operands[i], needed_after[i]);
    if (builder->status != SN_OK)
        return builder->status;
    sum_all_but(&job, &result, labels_of(&output));
    append_labels(&order, &output, labels_of(&result));
    assign(&job, &output, in_order_of(&job, &result, &order));
    sn_build_output(builder, 0, output.value);
    return builder->status;
}

const sn_op sn_op_einsum = {
    .name = "Einsum",
    .since = 12,
    .inputs = { 1, SN_ANY_NUMBER },
    .outputs = { 1, 1 },
    .attrs = einsum_attrs,
    .params_size = sizeof(einsum_params),
    .expand = einsum_expand,
};
