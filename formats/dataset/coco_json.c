#include "formats/dataset/coco_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

/* COCO's own entries nest four deep, but other tools add to them. */
#define MAX_DEPTH 1024

sn_status sn_coco_visit(const char *text, sn_json_visitor *visit, void *context, sn_error *error)
{
    sn_json_stream stream = {
        .file = fmemopen((char *)text, strlen(text), "r"),
        .has_lists = true,
        .max_depth = MAX_DEPTH,
        .visit = visit,
        .context = context,
    };
    if (!stream.file)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    while (status == SN_OK && !stream.has_ended)
        status = sn_json_stream_advance(&stream, error);
    if (status != SN_OK)
        sn_error_prefix(error, "line %lld", (long long)stream.line_breaks + 1);
    fclose(stream.file);
    sn_json_stream_release(&stream);
    return status;
}

sn_status sn_coco_read_id(const json_t *entry, const char *key, sn_coco_id *out, sn_error *error)
{
    const json_t *id = json_object_get(entry, key);
    if (json_is_integer(id))
        snprintf(out->text, sizeof out->text, "%lld", (long long)json_integer_value(id));
    else if (json_is_real(id))
        snprintf(out->text, sizeof out->text, "%.17g", json_real_value(id));
    else if (json_is_string(id) && json_string_length(id) < sizeof out->text)
        snprintf(out->text, sizeof out->text, "%s", json_string_value(id));
    else
        return sn_fail(error, SN_BAD_FILE, "\"%s\" must be a number or a short string", key);
    return SN_OK;
}

bool sn_coco_read_number(const json_t *value, double *out)
{
    if (json_is_number(value)) {
        *out = json_number_value(value);
        return true;
    }
    const char *text = json_string_value(value);
    char *rest = NULL;
    const double number = text ? strtod(text, &rest) : NAN;
    if (!isfinite(number) || rest == text || *rest != '\0')
        return false;
    *out = number;
    return true;
}

sn_status sn_coco_read_box(const json_t *entry, sn_rectangle *out, sn_error *error)
{
    const json_t *box = json_object_get(entry, "bbox");
    double *const fields[] = { &out->x, &out->y, &out->width, &out->height };
    for (size_t i = 0; i < 4; i++)
        if (json_array_size(box) != 4 || !sn_coco_read_number(json_array_get(box, i), fields[i]))
            return sn_fail(error, SN_BAD_FILE,
                           "\"bbox\" must be four numbers: left, top, width and height");
    return SN_OK;
}
