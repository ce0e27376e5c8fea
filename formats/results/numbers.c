#include "formats/results/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

sn_number_text sn_pixels_text(double pixels)
{
    sn_number_text number;
    const double hundredths = isfinite(pixels) ? nearbyint(pixels * 100) : 0;
    /* Adding zero turns -0 into 0. */
    snprintf(number.text, sizeof number.text, "%.12g", hundredths / 100 + 0.0);
    return number;
}

sn_number_text sn_score_text(double score)
{
    sn_number_text number;
    snprintf(number.text, sizeof number.text, "%.6g", isfinite(score) ? score + 0.0 : 0);
    return number;
}

sn_number_text sn_seconds_text(double seconds)
{
    sn_number_text number;
    snprintf(number.text, sizeof number.text, "%.15g", round(seconds * 1e6) / 1e6);
    return number;
}

void sn_write_pixels(FILE *out, const float *values, int count, char separator)
{
    for (int i = 0; i < count; i++) {
        if (i > 0)
            fputc(separator, out);
        fputs(sn_pixels_text(values[i]).text, out);
    }
}

void sn_write_vector(FILE *out, const float *values, int count)
{
    fputc('[', out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%s", i > 0 ? "," : "", sn_score_text(values[i]).text);
    fputc(']', out);
}

static void round_pixels(float *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = isfinite(values[i]) ? (float)(nearbyint(values[i] * 100.0) / 100 + 0.0) : 0;
}

static void round_score(float *score)
{
    *score = (float)strtod(sn_score_text(*score).text, NULL);
}

static void round_classes(sn_class *classes, int count)
{
    for (int i = 0; i < count; i++)
        round_score(&classes[i].score);
}

static void round_vector(float *values, int count)
{
    for (int i = 0; i < count; i++)
        round_score(&values[i]);
}

static void round_detections(sn_detection *all, int count)
{
    for (sn_detection *found = all; count-- > 0; found++) {
        round_score(&found->score);
        round_pixels(found->box, 4);
        round_pixels(found->rotated, 4);
        round_score(&found->rotated[4]);
        round_classes(found->classes, found->class_count);
        round_score(&found->text_score);
        round_vector(found->embedding, found->embedding_size);
        for (int k = 0; k < found->keypoint_count; k++) {
            round_pixels(&found->keypoints[k].x, 1);
            round_pixels(&found->keypoints[k].y, 1);
            round_score(&found->keypoints[k].score);
        }
        for (int k = 0; k < found->corner_count; k++) {
            round_pixels(&found->polygon[k].x, 1);
            round_pixels(&found->polygon[k].y, 1);
        }
        round_detections(found->detections, found->detection_count);
    }
}

void sn_result_round(sn_result *result)
{
    round_classes(result->classes, result->class_count);
    round_score(&result->text_score);
    round_vector(result->embedding, result->embedding_size);
    round_detections(result->detections, result->detection_count);
}

static sn_number_text real_text(double value, bool is_double, bool *needs_quotes)
{
    sn_number_text number;
    *needs_quotes = !isfinite(value);
    if (!isfinite(value)) {
        const char *infinity = value > 0 ? "Infinity" : "-Infinity";
        snprintf(number.text, sizeof number.text, "%s", isnan(value) ? "NaN" : infinity);
        return number;
    }
    /* The shorter form is used if it reads back the same. */
    snprintf(number.text, sizeof number.text, "%.*g", is_double ? 15 : 7, value);
    const double read_back = strtod(number.text, NULL);
    if ((is_double ? read_back : (float)read_back) != value)
        snprintf(number.text, sizeof number.text, "%.*g", is_double ? 17 : 9, value);
    if (strcmp(number.text, "-0") == 0)
        snprintf(number.text, sizeof number.text, "-0.0");
    return number;
}

int64_t sn_element_count(const sn_tensor *tensor)
{
    const sn_type type = sn_tensor_type(tensor);
    return sn_tensor_count(tensor) * (type == SN_COMPLEX64 || type == SN_COMPLEX128 ? 2 : 1);
}

sn_number_text sn_element_text(const sn_tensor *tensor, int64_t index, bool *needs_quotes)
{
    const sn_type type = sn_tensor_type(tensor);
    const void *data = sn_tensor_data(tensor);
    if (type == SN_FLOAT64 || type == SN_COMPLEX128)
        return real_text(((const double *)data)[index], true, needs_quotes);
    if (type == SN_FLOAT32 || type == SN_COMPLEX64)
        return real_text(((const float *)data)[index], false, needs_quotes);
    if (sn_type_is_float(type)) {
        float value;
        sn_tensor_read_floats(tensor, index, 1, &value);
        return real_text(value, false, needs_quotes);
    }

    sn_number_text number;
    if (type == SN_UINT64) {
        const uint64_t value = ((const uint64_t *)data)[index];
        *needs_quotes = value > INT64_MAX;
        snprintf(number.text, sizeof number.text, "%" PRIu64, value);
        return number;
    }
    int64_t value;
    sn_tensor_read_ints(tensor, index, 1, &value);
    *needs_quotes = false;
    if (type == SN_BOOL)
        snprintf(number.text, sizeof number.text, "%s", value ? "true" : "false");
    else
        snprintf(number.text, sizeof number.text, "%" PRId64, value);
    return number;
}
