#include "formats/labels/escapes.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/utf8.h"

/* Takes `least` to `most` digits off the front of `*text`. 0 if there are too few. */
static uint32_t take_number(const char **text, int base, int least, int most)
{
    const char *allowed = base == 8 ? "01234567" : "0123456789abcdefABCDEF";
    char digits[9] = "";
    int count = 0;
    while (count < most && **text && strchr(allowed, **text))
        digits[count++] = *(*text)++;
    return count >= least ? (uint32_t)strtoul(digits, NULL, base) : 0;
}

/* Text that was once JSON spells a character above U+FFFF as two halves. */
static uint32_t take_character(const char **text, int digits)
{
    const uint32_t code = take_number(text, 16, digits, digits);
    if (code < 0xD800 || code > 0xDFFF)
        return code <= 0x10FFFF ? code : 0;
    if (code >= 0xDC00 || strncmp(*text, "\\u", 2) != 0)
        return 0;
    *text += 2;
    const uint32_t low = take_number(text, 16, 4, 4);
    return low >= 0xDC00 && low <= 0xDFFF ? 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00) : 0;
}

/* Writes what the escape after a backslash stands for, and returns its end. NULL if malformed. */
static char *unescape(const char **text, sn_escape_unit unit, char *out)
{
    static const char letters[] = "abfnrtv\\'\"/?", meanings[] = "\a\b\f\n\r\t\v\\'\"/?";
    const char letter = **text;
    if (letter == '\0')
        return NULL;
    const char *simple = strchr(letters, letter);
    if (simple) {
        ++*text;
        *out = meanings[simple - letters];
        return out + 1;
    }
    if (!strchr("01234567xuU", letter)) {
        *out = '\\';
        return out + 1;
    }
    const bool is_character = letter == 'u' || letter == 'U';
    *text += is_character || letter == 'x';
    const uint32_t code = is_character ? take_character(text, letter == 'u' ? 4 : 8)
                          : letter == 'x'
                              ? take_number(text, 16, unit == SN_ESCAPE_BYTES ? 1 : 2, 2)
                              : take_number(text, 8, 1, 3);
    if (code == 0)
        return NULL;
    if (is_character || unit == SN_ESCAPE_CHARACTERS)
        return out + sn_utf8_encode(code, out);
    *out = (char)code;
    return code <= UINT8_MAX ? out + 1 : NULL;
}

ptrdiff_t sn_read_quoted(const char **text, sn_escape_unit unit, char *out)
{
    const char quote = *(*text)++;
    char *end = out;
    while (end && **text != quote) {
        if (**text == '\0')
            return -1;
        const char next = *(*text)++;
        if (next == '\\')
            end = unescape(text, unit, end);
        else
            *end++ = next;
    }
    if (!end)
        return -1;
    ++*text;
    *end = '\0';
    return end - out;
}
