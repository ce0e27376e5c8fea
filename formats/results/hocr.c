/* hOCR 1.2: one XHTML document, with an element for each page and each line. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/vision/page/quad.h"
#include "formats/report/escape.h"
#include "formats/results/writer.h"

static sn_status begin(sn_results_writer *writer, sn_error *error)
{
    (void)error;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<!DOCTYPE html>\n"
          "<html xmlns=\"http://www.w3.org/1999/xhtml\">\n"
          "<head>\n"
          "<title></title>\n"
          "<meta http-equiv=\"Content-Type\" content=\"text/html;charset=utf-8\"/>\n"
          "<meta name=\"ocr-system\" content=\"sennet\"/>\n"
          "<meta name=\"ocr-capabilities\" content=\"ocr_page ocr_line ocrp_poly\"/>\n"
          "</head>\n"
          "<body>\n",
          writer->out);
    return SN_OK;
}

/* A property's string is in quotes, inside an attribute. */
static void write_string(FILE *out, const char *text)
{
    fputs("&quot;", out);
    while (*text) {
        const size_t length = strcspn(text, "\"\\");
        sn_write_markup(out, sn_path_format("%.*s", (int)length, text).text);
        text += length;
        if (*text)
            fputs(*text++ == '"' ? "\\&quot;" : "\\\\", out);
    }
    fputs("&quot;", out);
}

static void write_line(FILE *out, const sn_detection *line, int64_t page, int number)
{
    fprintf(out,
            "  <span class=\"ocr_line\" id=\"line_%" PRId64
            "_%d\" title=\"bbox %.0f %.0f %.0f %.0f",
            page, number, floorf(line->box[0]), floorf(line->box[1]), ceilf(line->box[2]),
            ceilf(line->box[3]));
    if (line->corner_count == 4) {
        fputs("; poly", out);
        for (int i = 0; i < 4; i++)
            fprintf(out, " %ld %ld", lroundf(line->polygon[i].x), lroundf(line->polygon[i].y));
        const sn_point direction = sn_quad_measure(line->polygon).direction;
        const long angle = (lround(atan2f(-direction.y, direction.x) * 180 / M_PI) + 360) % 360;
        if (angle != 0)
            fprintf(out, "; textangle %ld", angle);
    }
    fprintf(out, "; x_wconf %ld\">", lroundf(100 * line->text_score));
    sn_write_markup(out, line->text);
    fputs("</span>\n", out);
}

static sn_status add(sn_results_writer *writer, const sn_record *record, sn_error *error)
{
    (void)error;
    FILE *out = writer->out;
    const sn_result *result = record->result;
    fprintf(out, "<div class=\"ocr_page\" id=\"page_%" PRId64 "\" title=\"image ",
            writer->count + 1);
    write_string(out, record->input);
    fprintf(out, "; bbox 0 0 %d %d; ppageno %" PRId64, result ? result->width : 0,
            result ? result->height : 0, writer->count);
    if (!result) {
        fputs("; x_error ", out);
        write_string(out, record->error);
    }
    fputs("\">\n", out);
    for (int i = 0; result && i < result->detection_count; i++)
        if (result->detections[i].text)
            write_line(out, &result->detections[i], writer->count + 1, i + 1);
    fputs("</div>\n", out);
    return SN_OK;
}

static sn_status finish(sn_results_writer *writer, sn_error *error)
{
    (void)error;
    fputs("</body>\n</html>\n", writer->out);
    return SN_OK;
}

const sn_format_writer sn_writer_hocr = {
    .name = "hocr",
    .holds = sn_task_finds_objects,
    .begin = begin,
    .add = add,
    .finish = finish,
};
