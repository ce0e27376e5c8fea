#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "formats/nms/document.h"

typedef enum { INDICES, SCORES, CLASSES, BOXES, NUM_VALID } field;

/* With no more digits than it takes to read back the same float. */
static void write_float(FILE *out, float value)
{
    const float finite = fmaxf(fminf(value, FLT_MAX), -FLT_MAX);
    char text[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, finite);
        if ((float)strtod(text, NULL) == finite)
            break;
    }
    fputs(text, out);
}

static void write_box(FILE *out, const float *box, int values, bool clip)
{
    for (int i = 0; i < values; i++) {
        fputc(i == 0 ? '[' : ',', out);
        write_float(out, clip ? fminf(fmaxf(box[i], 0), 1) : box[i]);
    }
    fputc(']', out);
}

static void write_kept(FILE *out, const sn_nms_document *document, const sn_nms_image *image,
                       field wanted, int rank)
{
    const int index = image->kept.indices[rank];
    const int box = index / image->class_count;
    if (wanted == INDICES)
        fprintf(out, "%d", box);
    else if (wanted == SCORES)
        write_float(out, image->kept.scores[rank]);
    else if (wanted == CLASSES)
        fprintf(out, "%d", index % image->class_count);
    else
        write_box(out,
                  image->boxes + (size_t)(image->box_sets > 1 ? index : box) * image->box_values,
                  image->box_values, document->clips_boxes);
}

static void write_image(FILE *out, const sn_nms_document *document, const sn_nms_image *image,
                        field wanted)
{
    static const float no_box[5];
    const int count = image->kept.count;
    if (wanted == NUM_VALID) {
        fprintf(out, "%d", count);
        return;
    }
    fputc('[', out);
    for (int rank = 0;
         rank < (document->problem.is_padded ? document->problem.options.max_kept : count);
         rank++) {
        if (rank > 0)
            fputc(',', out);
        if (rank < count)
            write_kept(out, document, image, wanted, rank);
        else if (wanted == BOXES)
            write_box(out, no_box, image->box_values, false);
        else
            fputc('0', out);
    }
    fputc(']', out);
}

static void write_nested(FILE *out, const sn_nms_document *document, const json_t *scores,
                         field wanted, int *next_image)
{
    if (!sn_nms_is_batch(&document->problem, scores)) {
        write_image(out, document, &document->problem.images[(*next_image)++], wanted);
        return;
    }
    for (size_t i = 0; i < json_array_size(scores); i++) {
        fputc(i == 0 ? '[' : ',', out);
        write_nested(out, document, json_array_get(scores, i), wanted, next_image);
    }
    fputc(']', out);
}

static void write_field(FILE *out, const sn_nms_document *document, const char *opening,
                        field wanted)
{
    int next_image = 0;
    fputs(opening, out);
    write_nested(out, document, json_object_get(document->root, "scores"), wanted, &next_image);
}

void sn_nms_document_write_answer(const sn_nms_document *document, FILE *out)
{
    const bool is_combined = document->problem.is_combined;
    write_field(out, document, "{\"indices\":", INDICES);
    if (is_combined || !document->problem.is_padded)
        write_field(out, document, ",\"scores\":", SCORES);
    if (is_combined) {
        write_field(out, document, ",\"classes\":", CLASSES);
        write_field(out, document, ",\"boxes\":", BOXES);
    }
    write_field(out, document, ",\"num_valid\":", NUM_VALID);
    fputs("}\n", out);
}
