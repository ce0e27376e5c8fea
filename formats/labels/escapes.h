/* The backslash escapes that Python's strings and protocol buffers' text share. */
#ifndef SN_LABELS_ESCAPES_H
#define SN_LABELS_ESCAPES_H

#include <stddef.h>

typedef enum {
    SN_ESCAPE_CHARACTERS, /* "\xe9" and "\351" are U+00E9, as in Python */
    SN_ESCAPE_BYTES,      /* they are one byte of UTF-8, as in protocol buffers */
} sn_escape_unit;

/* Reads the quoted text that starts at `*text`, and moves past it. Writes what it stands for, which
 * is never longer, and a NUL. Returns the length, or -1 if the text is not closed, has a malformed
 * escape, or stands for a NUL. */
ptrdiff_t sn_read_quoted(const char **text, sn_escape_unit unit, char *out);

#endif
