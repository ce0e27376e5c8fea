#include <string.h>

#include "core/base/utf8.h"
#include "formats/text/escape.h"

static bool is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0);
}

/* These reverse the text that follows them, and so can disguise a name. */
static bool overrides_direction(uint32_t code_point)
{
    return (code_point >= 0x202A && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

int sn_text_write_plain(FILE *stream, const char *text)
{
    int written = 0;
    while (*text) {
        uint32_t code_point;
        const int length = sn_utf8_decode(text, &code_point);
        char shown[8];
        if (length > 0 && !is_control(code_point) && !overrides_direction(code_point)) {
            snprintf(shown, sizeof shown, "%.*s", length, text);
            written++;
            text += length;
        } else if (*text == '\n' || *text == '\t') {
            written += snprintf(shown, sizeof shown, "\\%c", *text++ == '\n' ? 'n' : 't');
        } else {
            written += snprintf(shown, sizeof shown, "\\x%02x", (unsigned char)*text++);
        }
        if (stream)
            fputs(shown, stream);
    }
    return written;
}

/* Not left to jansson, which refuses a string that is not UTF-8. */
void sn_text_write_json(FILE *stream, const char *text)
{
    fputc('"', stream);
    while (*text) {
        uint32_t code_point;
        const int length = sn_utf8_decode(text, &code_point);
        if (length == 0)
            fprintf(stream, "\\udc%02x", (unsigned char)*text);
        else if (code_point == '"' || code_point == '\\')
            fprintf(stream, "\\%c", *text);
        else if (code_point == '\n')
            fputs("\\n", stream);
        else if (is_control(code_point))
            fprintf(stream, "\\u%04x", (unsigned)code_point);
        else
            fwrite(text, 1, (size_t)length, stream);
        text += length > 0 ? length : 1;
    }
    fputc('"', stream);
}

void sn_text_write_csv(FILE *stream, const char *text)
{
    const bool looks_like_formula = *text && strchr("=+-@\t\r", *text);
    /* Spreadsheets in some countries split at semicolons and tabs too. */
    const bool needs_quotes = strpbrk(text, ",;\t\"\r\n") != NULL;
    if (needs_quotes)
        fputc('"', stream);
    if (looks_like_formula)
        fputc('\'', stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    if (needs_quotes)
        fputc('"', stream);
}
