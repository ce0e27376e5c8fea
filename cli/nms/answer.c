#include "cli/nms/answer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef enum { INDICES, SCORES, CLASSES, BOXES, NUM_VALID } field;

/* With no more digits than it takes to read back the same float. */
static void print_float(float value)
{
    const float finite = fmaxf(fminf(value, FLT_MAX), -FLT_MAX);
    char text[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, finite);
        if ((float)strtod(text, NULL) == finite)
            break;
    }
    fputs(text, stdout);
}

static void print_box(const float *box, int values, bool clip)
{
    for (int i = 0; i < values; i++) {
        putchar(i == 0 ? '[' : ',');
        print_float(clip ? fminf(fmaxf(box[i], 0), 1) : box[i]);
    }
    putchar(']');
}

static void print_kept(const nms_answer *answer, int image_index, field wanted, int rank)
{
    const nms_image *image = &answer->problem->images[image_index];
    const sn_nms_result *kept = &answer->kept[image_index];
    const int index = kept->indices[rank];
    const int box = index / image->class_count;
    if (wanted == INDICES)
        printf("%d", box);
    else if (wanted == SCORES)
        print_float(kept->scores[rank]);
    else if (wanted == CLASSES)
        printf("%d", index % image->class_count);
    else
        print_box(image->boxes + (size_t)(image->box_sets > 1 ? index : box) * image->box_values,
                  image->box_values, answer->clip_boxes);
}

static void print_image(const nms_answer *answer, int image_index, field wanted)
{
    static const float no_box[5];
    const int count = answer->kept[image_index].count;
    if (wanted == NUM_VALID) {
        printf("%d", count);
        return;
    }
    putchar('[');
    for (int rank = 0; rank < (answer->is_padded ? answer->padded_length : count); rank++) {
        if (rank > 0)
            putchar(',');
        if (rank < count)
            print_kept(answer, image_index, wanted, rank);
        else if (wanted == BOXES)
            print_box(no_box, answer->problem->images[image_index].box_values, false);
        else
            putchar('0');
    }
    putchar(']');
}

static void print_nested(const nms_answer *answer, const json_t *scores, field wanted,
                         int *next_image)
{
    if (!nms_is_batch(answer->problem, scores)) {
        print_image(answer, (*next_image)++, wanted);
        return;
    }
    for (size_t i = 0; i < json_array_size(scores); i++) {
        putchar(i == 0 ? '[' : ',');
        print_nested(answer, json_array_get(scores, i), wanted, next_image);
    }
    putchar(']');
}

static void print_field(const nms_answer *answer, const char *opening, field wanted)
{
    int next_image = 0;
    fputs(opening, stdout);
    print_nested(answer, json_object_get(answer->problem->document, "scores"), wanted, &next_image);
}

void nms_answer_print(const nms_answer *answer)
{
    const bool is_combined = answer->problem->is_combined;
    print_field(answer, "{\"indices\":", INDICES);
    if (is_combined || !answer->is_padded)
        print_field(answer, ",\"scores\":", SCORES);
    if (is_combined) {
        print_field(answer, ",\"classes\":", CLASSES);
        print_field(answer, ",\"boxes\":", BOXES);
    }
    print_field(answer, ",\"num_valid\":", NUM_VALID);
    puts("}");
}
