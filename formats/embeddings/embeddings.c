#include "formats/embeddings/embeddings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/suggest.h"
#include "core/sys/files.h"
#include "core/sys/mapping.h"
#include "formats/text/json_stream.h"

static sn_status read_matrix(const char *path, sn_embeddings *out, sn_error *error)
{
    if (sn_tensor_file_load(path, NULL, &out->file, error) != SN_OK)
        return error->status;
    if (sn_tensor_file_count(out->file) != 1)
        return sn_fail(error, SN_BAD_FILE, "%s: it holds %d arrays; save the embeddings alone",
                       path, sn_tensor_file_count(out->file));
    const sn_tensor *matrix = sn_tensor_file_tensor(out->file, 0);
    const sn_type type = sn_tensor_type(matrix);
    const int64_t count = sn_tensor_count(matrix);
    const int64_t rows = sn_tensor_rank(matrix) >= 2 ? sn_tensor_dims(matrix)[0] : -1;
    if (rows < 0 || (rows > 0 && count == 0) ||
        !(sn_type_is_float(type) || sn_type_is_integer(type)))
        return sn_fail(error, SN_BAD_FILE,
                       "%s: it holds %s, not a row of numbers for each input; `sennet MODEL "
                       "photos/ -o vectors.npy` writes those",
                       path, sn_tensor_text(matrix).text);
    out->vectors = (sn_vectors){ sn_tensor_data(matrix), rows, rows > 0 ? count / rows : 0 };
    if (type == SN_FLOAT32)
        return SN_OK;
    float *values = sn_arena_array(&out->arena, count, sizeof *values);
    if (!values)
        return sn_fail_no_memory(error);
    sn_tensor_read_floats(matrix, 0, count, values);
    out->vectors.values = values;
    sn_tensor_file_destroy(out->file);
    out->file = NULL;
    return SN_OK;
}

/* ---- Names ---- */

typedef struct {
    sn_arena *arena;
    const char *name;
} quoted_name;

static sn_status take_string(void *context, const char *list, json_t *entry, sn_error *error)
{
    quoted_name *quoted = context;
    (void)list;
    (void)error;
    if (json_is_string(entry))
        quoted->name =
            sn_arena_text(quoted->arena, json_string_value(entry), json_string_length(entry));
    return SN_OK;
}

/* A line that starts with a quote is a JSON string. Another program's may only look like one. */
static const char *unquote(char *line, sn_arena *arena)
{
    if (line[0] != '"')
        return line;
    quoted_name quoted = { arena, line };
    sn_json_stream stream = {
        .text = line,
        .text_length = strlen(line),
        .visit = take_string,
        .context = &quoted,
    };
    sn_error ignored;
    sn_status status = SN_OK;
    while (status == SN_OK && !stream.has_ended)
        status = sn_json_stream_advance(&stream, &ignored);
    sn_json_stream_release(&stream);
    return status == SN_OK ? quoted.name : line;
}

/* Names are bytes, as in the file system, so they need not be UTF-8. */
static sn_status read_names(sn_embeddings *out, sn_error *error)
{
    sn_mapping file;
    if (sn_mapping_open(out->names_path, &file, error) != SN_OK)
        return sn_error_prefix(error, "%s", out->names_path);
    char *text = sn_arena_text(&out->arena, file.bytes ? (const char *)file.bytes : "", file.size);
    sn_mapping_close(&file);
    if (!text)
        return sn_fail_no_memory(error);
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    int64_t count = 0;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        if (count++ < out->vectors.count)
            out->names[count - 1] = unquote(line, &out->arena);
    if (count != out->vectors.count)
        return sn_fail(error, SN_BAD_FILE,
                       "%s has %" PRId64 " names for %" PRId64
                       " rows; write both files again, or remove this one to have rows numbered",
                       out->names_path, count, out->vectors.count);
    return SN_OK;
}

sn_status sn_embeddings_load(const char *path, sn_embeddings *out, sn_error *error)
{
    *out = (sn_embeddings){ 0 };
    if (read_matrix(path, out, error) != SN_OK)
        return error->status;
    const char *dot = strrchr(path, '.');
    const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    out->names_path = sn_arena_format(&out->arena, "%.*s.files.txt", (int)stem, path);
    out->names = sn_arena_array(&out->arena, out->vectors.count, sizeof *out->names);
    if (out->arena.failed)
        return sn_fail_no_memory(error);
    out->has_names = sn_file_examine(out->names_path).kind == SN_FILE_REGULAR;
    if (out->has_names && read_names(out, error) != SN_OK)
        return error->status;
    for (int64_t row = 0; !out->has_names && row < out->vectors.count; row++)
        out->names[row] = sn_arena_format(&out->arena, "%" PRId64, row);
    return out->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

void sn_embeddings_release(sn_embeddings *embeddings)
{
    sn_tensor_file_destroy(embeddings->file);
    sn_arena_clear(&embeddings->arena);
}

static bool ends_with_path(const char *path, const char *end)
{
    const size_t length = strlen(path), end_length = strlen(end);
    return length > end_length && path[length - end_length - 1] == '/' &&
           strcmp(path + length - end_length, end) == 0;
}

sn_status sn_embeddings_find(const sn_embeddings *embeddings, const char *name, int64_t *row,
                             sn_error *error)
{
    const char *const *names = embeddings->names;
    const int64_t count = embeddings->vectors.count;
    for (*row = 0; *row < count; ++*row)
        if (strcmp(names[*row], name) == 0)
            return SN_OK;
    if (!embeddings->has_names)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "there is no %s to name the rows, so give a number below %" PRId64,
                       embeddings->names_path, count);
    *row = -1;
    for (int64_t i = 0; i < count; i++) {
        if (!ends_with_path(names[i], name) && !ends_with_path(name, names[i]))
            continue;
        if (*row >= 0)
            return sn_fail(error, SN_BAD_ARGUMENT, "'%s' may be '%s' or '%s'; give the whole name",
                           name, names[*row], names[i]);
        *row = i;
    }
    if (*row >= 0)
        return SN_OK;
    sn_suggestion nearest = { .typed = name };
    for (int64_t i = 0; i < count; i++)
        sn_suggestion_offer(&nearest, names[i]);
    if (nearest.best)
        return sn_fail(error, SN_BAD_ARGUMENT, "%s has no '%s'; did you mean '%s'?",
                       embeddings->names_path, name, nearest.best);
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "%s has no '%s'; to search for a new image, embed it with the others",
                   embeddings->names_path, name);
}
