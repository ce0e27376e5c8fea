#include "formats/report/escape.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "core/base/utf8.h"

/* Writes the character at `text` if XML allows it, and returns the number of bytes consumed. */
static int write_character(FILE *stream, const char *text)
{
    uint32_t code;
    const int length = sn_utf8_decode(text, &code);
    const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    if (length == 0 || is_control || code == 0xFFFE || code == 0xFFFF) {
        fprintf(stream, "\\x%02x", (unsigned char)*text);
        return 1;
    }
    fwrite(text, 1, (size_t)length, stream);
    return length;
}

static const char *entity_for(char byte)
{
    switch (byte) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

void sn_write_markup(FILE *stream, const char *text)
{
    while (*text) {
        if (entity_for(*text))
            fputs(entity_for(*text++), stream);
        else
            text += write_character(stream, text);
    }
}

static bool is_markdown_syntax(const char *text, const char *at)
{
    /* Inside a word an underscore means nothing, and tensor names are full of them. */
    if (*at == '_')
        return at == text || !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[1]);
    return strchr("\\`*[]<>&|~$#", *at) != NULL;
}

void sn_write_markdown(FILE *stream, const char *text)
{
    for (const char *at = text; *at; at += write_character(stream, at))
        if (is_markdown_syntax(text, at))
            fputc('\\', stream);
}
