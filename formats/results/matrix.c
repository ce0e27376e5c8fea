/* Embeddings: a float32 .npy matrix with a row for each input that did not fail. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/results/writer.h"
#include "formats/text/escape.h"

/* Room for any shape, so that the header can be written again when the rows are counted. */
#define HEADER_SIZE 128
#define MAGIC_SIZE 10

typedef struct {
    int64_t rows, columns;
} matrix_state;

static void write_header(const sn_results_writer *writer)
{
    const matrix_state *matrix = writer->state;
    const char byte_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
    fprintf(writer->out, "\x93NUMPY%c%c%c%c", 1, 0, HEADER_SIZE - MAGIC_SIZE, 0);
    const int length =
        fprintf(writer->out,
                "{'descr': '%cf4', 'fortran_order': False, 'shape': (%" PRId64 ", %" PRId64 "), }",
                byte_order, matrix->rows, matrix->columns);
    fprintf(writer->out, "%*s\n", HEADER_SIZE - MAGIC_SIZE - length - 1, "");
}

static sn_status begin(sn_results_writer *writer, sn_error *error)
{
    if (!writer->target.row_names)
        return sn_fail(error, SN_BAD_ARGUMENT, "a matrix needs a file; add -o NAME.npy");
    write_header(writer);
    return SN_OK;
}

static sn_status check_row(const matrix_state *matrix, const sn_record *record, sn_error *error)
{
    if (record->result->output_count != 1)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s: a matrix takes one raw output, and there are %d", record->input,
                       record->result->output_count);
    const sn_tensor *row = record->result->outputs[0];
    if (!sn_type_is_float(sn_tensor_type(row)) && !sn_type_is_integer(sn_tensor_type(row)))
        return sn_fail(error, SN_BAD_TYPE, "%s: a matrix takes numbers, not %s", record->input,
                       sn_tensor_text(row).text);
    if (matrix->rows > 0 && sn_tensor_count(row) != matrix->columns)
        return sn_fail(error, SN_BAD_SHAPE,
                       "%s gives %" PRId64 " values, but the inputs before it give %" PRId64
                       "; fix the size with --size and --fit",
                       record->input, sn_tensor_count(row), matrix->columns);
    return SN_OK;
}

static void write_name(FILE *out, const sn_record *record)
{
    if (record->is_frame && !sn_record_is_of_video(record))
        fprintf(out, "%" PRId64, record->frame);
    else if (strpbrk(record->input, "\r\n") || record->input[0] == '"')
        sn_text_write_json(out, record->input);
    else
        fputs(record->input, out);
    if (sn_record_is_of_video(record))
        fprintf(out, " frame %" PRId64, record->frame);
    fputc('\n', out);
}

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    enum { BLOCK = 1024 };
    matrix_state *matrix = writer->state;
    if (!record->result)
        return SN_OK;
    const sn_status status = check_row(matrix, record, error);
    if (status != SN_OK)
        return status;

    const sn_tensor *row = record->result->outputs[0];
    matrix->rows++;
    matrix->columns = sn_tensor_count(row);
    for (int64_t first = 0; first < matrix->columns; first += BLOCK) {
        float values[BLOCK];
        const int64_t length = sn_min(BLOCK, matrix->columns - first);
        sn_tensor_read_floats(row, first, length, values);
        fwrite(values, sizeof *values, (size_t)length, writer->out);
    }
    write_name(writer->target.row_names, record);
    return SN_OK;
}

static sn_status finish(sn_results_writer *writer, sn_error *error)
{
    if (fseek(writer->out, 0, SEEK_SET) != 0)
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    write_header(writer);
    return SN_OK;
}

static bool holds(sn_task task)
{
    return task == SN_TASK_RAW;
}

const sn_format_writer sn_writer_npy = {
    .name = "npy",
    .holds = holds,
    .state_size = sizeof(matrix_state),
    .begin = begin,
    .add = add,
    .finish = finish,
};
