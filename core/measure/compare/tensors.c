/* Element-wise comparison of two tensors of any type. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/tensor/tensor.h"
#include "core/measure/compare/compare.h"

#define BLOCK 256

typedef struct {
    const sn_tensor *got, *want;
    int64_t position;
    int64_t item;  /* of the sequence that holds it, or -1 */
    double excess; /* its error as a multiple of the allowed one */
    double error;
} worst_element;

typedef struct {
    const sn_tolerance *tolerance;
    sn_tensor_difference *result;
    int64_t item;
    worst_element worst;
    double absolute_sum, product_sum, got_squares, want_squares;
} comparison;

static bool is_complex(sn_type type)
{
    return type == SN_COMPLEX64 || type == SN_COMPLEX128;
}

static bool is_real(sn_type type)
{
    return !is_complex(type) && (sn_type_is_float(type) || sn_type_is_integer(type));
}

static void note_error(comparison *c, const sn_tensor *got, const sn_tensor *want, int64_t position,
                       double error, double magnitude)
{
    sn_tensor_difference *result = c->result;
    c->absolute_sum += error;
    if (error > result->max_absolute)
        result->max_absolute = error;
    if (magnitude > 0 && error / magnitude > result->max_relative)
        result->max_relative = error / magnitude;

    const double allowed = c->tolerance->atol + c->tolerance->rtol * magnitude;
    const bool must_be_equal = got->type == SN_BOOL || isinf(error);
    if (error == 0 || (error <= allowed && !must_be_equal))
        return;
    const double excess = allowed > 0 && !must_be_equal ? error / allowed : INFINITY;
    const bool is_worst = result->differing == 0 || excess > c->worst.excess ||
                          (excess == c->worst.excess && error > c->worst.error);
    if (is_worst)
        c->worst = (worst_element){ got, want, position, c->item, excess, error };
    result->differing++;
}

/* The distance between two numbers, which also enter the sums behind the cosine. */
static double measure(comparison *c, double got, double want)
{
    if (!isfinite(got) || !isfinite(want))
        return got == want || (isnan(got) && isnan(want)) ? 0 : INFINITY;
    c->product_sum += got * want;
    c->got_squares += got * got;
    c->want_squares += want * want;
    return fabs(got - want);
}

static void note_wanted(comparison *c, double want)
{
    c->result->nans += isnan(want) != 0;
    c->result->finite += isfinite(want) != 0;
    c->result->nonzero += isfinite(want) && want != 0;
}

static double magnitude_of(double want)
{
    return isfinite(want) ? fabs(want) : 1;
}

/* Doubles cannot tell neighbouring 64-bit integers apart. */
static double exact_distance(const sn_tensor *got, const sn_tensor *want, int64_t position)
{
    uint64_t a, b;
    memcpy(&a, sn_element(got, position), sizeof a);
    memcpy(&b, sn_element(want, position), sizeof b);
    const bool a_is_larger = got->type == SN_INT64 ? (int64_t)a > (int64_t)b : a > b;
    return (double)(a_is_larger ? a - b : b - a);
}

static void compare_reals(comparison *c, const sn_tensor *got, const sn_tensor *want)
{
    const bool wide = got->type == want->type && (got->type == SN_INT64 || got->type == SN_UINT64);
    const int64_t count = sn_count(want);
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t size = sn_min(BLOCK, count - first);
        double gots[BLOCK], wants[BLOCK];
        sn_tensor_read_doubles(got, first, size, gots);
        sn_tensor_read_doubles(want, first, size, wants);
        for (int64_t i = 0; i < size; i++) {
            double error = measure(c, gots[i], wants[i]);
            if (wide)
                error = exact_distance(got, want, first + i);
            note_error(c, got, want, first + i, error, magnitude_of(wants[i]));
            note_wanted(c, wants[i]);
        }
    }
}

static double complex_part(const sn_tensor *tensor, int64_t position, int part)
{
    if (tensor->type == SN_COMPLEX64)
        return ((const float *)sn_element(tensor, position))[part];
    return ((const double *)sn_element(tensor, position))[part];
}

static void compare_complex(comparison *c, const sn_tensor *got, const sn_tensor *want)
{
    const int64_t count = sn_count(want);
    for (int64_t i = 0; i < count; i++) {
        const double real = complex_part(want, i, 0), imaginary = complex_part(want, i, 1);
        const double error = hypot(measure(c, complex_part(got, i, 0), real),
                                   measure(c, complex_part(got, i, 1), imaginary));
        note_error(c, got, want, i, error, magnitude_of(hypot(real, imaginary)));
        note_wanted(c, hypot(real, imaginary));
    }
}

static const char *string_at(const sn_tensor *tensor, int64_t position)
{
    return ((const char *const *)tensor->data)[position];
}

static void compare_strings(comparison *c, const sn_tensor *got, const sn_tensor *want)
{
    const int64_t count = sn_count(want);
    for (int64_t i = 0; i < count; i++) {
        note_error(c, got, want, i, strcmp(string_at(got, i), string_at(want, i)) ? INFINITY : 0,
                   1);
        note_wanted(c, *string_at(want, i));
    }
}

/* Returns false where the two cannot be compared element by element. */
static bool compare_values(comparison *c, const sn_tensor *got, const sn_tensor *want)
{
    const bool types_agree = got->type == want->type || (c->tolerance->any_numeric_type &&
                                                         is_real(got->type) && is_real(want->type));
    if (!types_agree || (want->type != SN_NONE && !sn_same_shape(got, want))) {
        c->worst = (worst_element){ .got = got, .want = want, .item = c->item };
        return false;
    }
    if (want->type == SN_NONE)
        return true;
    if (want->type == SN_SEQUENCE) {
        for (int64_t i = 0; i < want->dims[0]; i++) {
            c->item = i;
            if (!compare_values(c, sn_tensor_item(got, i), sn_tensor_item(want, i)))
                return false;
        }
        return true;
    }
    c->result->count += sn_count(want);
    if (want->type == SN_STRING)
        compare_strings(c, got, want);
    else if (is_complex(want->type))
        compare_complex(c, got, want);
    else
        compare_reals(c, got, want);
    return true;
}

typedef struct {
    char text[96];
} element_text;

static element_text describe_element(const sn_tensor *tensor, int64_t position)
{
    element_text out;
    const void *element = sn_element(tensor, position);
    if (tensor->type == SN_STRING) {
        snprintf(out.text, sizeof out.text, "\"%.80s\"", string_at(tensor, position));
    } else if (is_complex(tensor->type)) {
        snprintf(out.text, sizeof out.text, "%.9g%+.9gi", complex_part(tensor, position, 0),
                 complex_part(tensor, position, 1));
    } else if (tensor->type == SN_INT64) {
        snprintf(out.text, sizeof out.text, "%" PRId64, *(const int64_t *)element);
    } else if (tensor->type == SN_UINT64) {
        snprintf(out.text, sizeof out.text, "%" PRIu64, *(const uint64_t *)element);
    } else {
        double value;
        sn_tensor_read_doubles(tensor, position, 1, &value);
        const bool is_short = sn_type_is_float(tensor->type) && tensor->type != SN_FLOAT64;
        snprintf(out.text, sizeof out.text, "%.*g", is_short ? 9 : 17, isnan(value) ? NAN : value);
    }
    return out;
}

static void describe(const comparison *c)
{
    sn_tensor_difference *result = c->result;
    const worst_element *worst = &c->worst;
    char item[40] = "";
    if (worst->item >= 0)
        snprintf(item, sizeof item, " in item %" PRId64, worst->item);
    if (!result->comparable) {
        snprintf(result->description, sizeof result->description, "got %.200s, want %.200s%s",
                 sn_tensor_text(worst->got).text, sn_tensor_text(worst->want).text, item);
        return;
    }
    snprintf(
        result->description, sizeof result->description,
        "%" PRId64 " of %" PRId64 " elements differ (%.3g%%); worst at %.120s%s: got %s, want %s",
        result->differing, result->count, 100.0 * (double)result->differing / (double)result->count,
        sn_tensor_index_text(worst->want, worst->position).text, item,
        describe_element(worst->got, worst->position).text,
        describe_element(worst->want, worst->position).text);
}

static double cosine_of(const comparison *c)
{
    const double norms = sqrt(c->got_squares) * sqrt(c->want_squares);
    if (norms == 0 || !isfinite(norms))
        return c->result->max_absolute == 0 ? 1 : 0;
    return fmax(-1, fmin(1, c->product_sum / norms));
}

sn_tensor_difference sn_tensor_compare(const sn_tensor *got, const sn_tensor *want,
                                       const sn_tolerance *tolerance)
{
    static const sn_tolerance onnx = { .rtol = SN_ONNX_RTOL, .atol = SN_ONNX_ATOL };
    sn_tensor_difference result = { 0 };
    comparison c = { .tolerance = tolerance ? tolerance : &onnx, .result = &result, .item = -1 };
    result.comparable = compare_values(&c, got, want);
    result.matches = result.comparable && result.differing == 0;
    result.mean_absolute = result.count ? c.absolute_sum / (double)result.count : 0;
    result.cosine = cosine_of(&c);
    if (!result.matches)
        describe(&c);
    return result;
}

int64_t sn_tensor_find_nonfinite(const sn_tensor *tensor)
{
    if (!sn_type_is_float(tensor->type) || is_complex(tensor->type))
        return -1;
    const int64_t count = sn_count(tensor);
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t size = sn_min(BLOCK, count - first);
        double values[BLOCK];
        sn_tensor_read_doubles(tensor, first, size, values);
        for (int64_t i = 0; i < size; i++)
            if (!isfinite(values[i]))
                return first + i;
    }
    return -1;
}

double sn_tensor_largest(const sn_tensor *tensor)
{
    double largest = 0;
    for (int64_t i = 0; tensor->type == SN_SEQUENCE && i < tensor->dims[0]; i++)
        largest = fmax(largest, sn_tensor_largest(sn_tensor_item(tensor, i)));
    const bool has_floats = sn_type_is_float(tensor->type) && !is_complex(tensor->type);
    const int64_t count = has_floats ? sn_count(tensor) : 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t size = sn_min(BLOCK, count - first);
        double values[BLOCK];
        sn_tensor_read_doubles(tensor, first, size, values);
        for (int64_t i = 0; i < size; i++)
            if (isfinite(values[i]) && fabs(values[i]) > largest)
                largest = fabs(values[i]);
    }
    return largest;
}

double sn_tensor_scale(const sn_tensor *tensor)
{
    return fmin(1, sn_tensor_largest(tensor));
}

sn_shape_text sn_tensor_index_text(const sn_tensor *tensor, int64_t position)
{
    int64_t index[SN_MAX_RANK] = { 0 };
    for (int axis = tensor->rank - 1; axis >= 0 && tensor->dims[axis] > 0; axis--) {
        index[axis] = position % tensor->dims[axis];
        position /= tensor->dims[axis];
    }
    return sn_dims_text(tensor->rank, index);
}
