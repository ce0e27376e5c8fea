#include "core/sys/windows_names.h"

#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"
#include "core/base/utf8.h"

enum { FIRST_HIGH = 0xD800, FIRST_LOW = 0xDC00, AFTER_LOW = 0xE000, FIRST_PAIRED = 0x10000 };

static bool is_slash(char c)
{
    return c == '/' || c == '\\';
}

static bool starts_with_drive(const char *path)
{
    return (path[0] | ' ') >= 'a' && (path[0] | ' ') <= 'z' && path[1] == ':';
}

size_t sn_windows_root_length(const char *path)
{
    if (starts_with_drive(path))
        return is_slash(path[2]) ? 3 : 2;
    if (!is_slash(path[0]))
        return 0;
    if (!is_slash(path[1]))
        return 1;
    size_t length = 2;
    for (int part = 0; part < 2; part++) {
        length += strcspn(path + length, "/\\");
        length += path[length] != '\0';
    }
    return length;
}

void sn_windows_use_slashes(char *path)
{
    for (char *at = strchr(path, '\\'); at; at = strchr(at, '\\'))
        *at = '/';
    if (strncasecmp(path, "//?/UNC/", 8) == 0)
        memmove(path + 2, path + 8, strlen(path + 8) + 1);
    else if (strncmp(path, "//?/", 4) == 0 && starts_with_drive(path + 4))
        memmove(path, path + 4, strlen(path + 4) + 1);
}

/* An extension, or spaces before one, do not make it another name. */
static bool is_device(const char *name, size_t length)
{
    static const char *const devices[] = { "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$" };
    const char *dot = memchr(name, '.', length);
    length = dot ? (size_t)(dot - name) : length;
    while (length > 0 && name[length - 1] == ' ')
        length--;
    for (int i = 0; i < SN_COUNT_OF(devices); i++)
        if (length == strlen(devices[i]) && strncasecmp(name, devices[i], length) == 0)
            return true;
    if (length < 4 || (strncasecmp(name, "COM", 3) != 0 && strncasecmp(name, "LPT", 3) != 0))
        return false;
    const bool is_superscript = length == 5 && name[3] == '\xC2' && strchr("\xB9\xB2\xB3", name[4]);
    return is_superscript || (length == 4 && name[3] >= '0' && name[3] <= '9');
}

static bool is_refused_at(const char *name, size_t at, size_t length)
{
    return (unsigned char)name[at] < ' ' || strchr("/\\:*?\"<>|", name[at]) ||
           (at + 1 == length && (name[at] == '.' || name[at] == ' '));
}

bool sn_windows_refuses_name(const char *name, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if (is_refused_at(name, at, length))
            return true;
    return is_device(name, length);
}

void sn_windows_mend_name(char *name)
{
    const size_t length = strlen(name);
    for (size_t at = 0; at < length; at++)
        if (is_refused_at(name, at, length))
            name[at] = '_';
    if (is_device(name, length)) {
        memmove(name + 1, name, length + 1);
        name[0] = '_';
    }
}

static bool ends_word(char c)
{
    return c == '\0' || c == ' ' || c == '\t';
}

/* Writes the word over its own start, and returns what follows it. */
static char *take_word(char *at, bool has_escapes)
{
    char *const word = at, *out = at;
    bool is_quoted = false;
    while (*at && (is_quoted || !ends_word(*at))) {
        const size_t slashes = has_escapes ? strspn(at, "\\") : 0;
        const bool ends_folder = slashes == 1 && is_quoted && at[1] == '"' && ends_word(at[2]) &&
                                 memchr(word, '\\', (size_t)(out - word));
        if (slashes > 0) {
            const bool are_escapes = at[slashes] == '"' && !ends_folder;
            const size_t kept = are_escapes ? slashes / 2 : slashes;
            out = (char *)memset(out, '\\', kept) + kept;
            at += slashes;
            if (are_escapes && slashes % 2 == 1)
                *out++ = *at++;
        } else if (*at != '"') {
            *out++ = *at++;
        } else if (is_quoted && has_escapes && at[1] == '"') {
            *out++ = '"';
            at += 2;
        } else {
            is_quoted = !is_quoted;
            at++;
        }
    }
    at += strspn(at, " \t");
    *out = '\0';
    return at;
}

int sn_windows_split_command_line(char *line, char **words)
{
    int count = 0;
    do {
        words[count] = line;
        line = take_word(line, count > 0); /* the first is the program's path */
        count++;
    } while (*line);
    words[count] = NULL;
    return count;
}

/* The three bytes of half a pair, which sn_utf8_decode rightly refuses. */
static int decode_surrogate(const unsigned char *text, uint32_t *code)
{
    if (text[0] != 0xED || (text[1] & 0xE0) != 0xA0 || (text[2] & 0xC0) != 0x80)
        return 0;
    *code = 0xD000U | (text[1] & 0x3FU) << 6 | (text[2] & 0x3FU);
    return 3;
}

size_t sn_text_widen(const char *text, uint16_t *out, size_t capacity)
{
    size_t count = 0;
    while (*text) {
        uint32_t code = 0;
        int length = sn_utf8_decode(text, &code);
        if (length == 0)
            length = decode_surrogate((const unsigned char *)text, &code);
        if (length == 0 || count + 1 + (code >= FIRST_PAIRED) >= capacity)
            return 0;
        text += length;
        if (code >= FIRST_PAIRED) {
            out[count++] = (uint16_t)(FIRST_HIGH + ((code - FIRST_PAIRED) >> 10));
            code = FIRST_LOW + (code & 0x3FF);
        }
        out[count++] = (uint16_t)code;
    }
    if (count >= capacity)
        return 0;
    out[count] = 0;
    return count + 1;
}

size_t sn_text_narrow(const uint16_t *wide, char *out, size_t capacity)
{
    size_t count = 0;
    while (*wide) {
        uint32_t code = *wide++;
        if (code >= FIRST_HIGH && code < FIRST_LOW && *wide >= FIRST_LOW && *wide < AFTER_LOW)
            code = FIRST_PAIRED + ((code - FIRST_HIGH) << 10) + (*wide++ - FIRST_LOW);
        char bytes[4];
        const size_t length = (size_t)sn_utf8_encode(code, bytes);
        if (count + length >= capacity)
            return 0;
        memcpy(out + count, bytes, length);
        count += length;
    }
    if (count >= capacity)
        return 0;
    out[count] = '\0';
    return count + 1;
}
