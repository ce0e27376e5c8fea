/* Windows' rules for paths, as functions of text alone, so that every system can test them.
 * Callers outside core/sys use path.h, which applies them only there. */
#ifndef SN_SYS_WINDOWS_NAMES_H
#define SN_SYS_WINDOWS_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of "C:/", "C:", "/" or "//server/share/" at the start, with either kind of slash. */
size_t sn_windows_root_length(const char *path);
/* Turns backslashes into slashes, and drops the \\?\ before a drive or a server. */
void sn_windows_use_slashes(char *path);
/* Whether ordinary programs cannot use this name: a device's, such as "NUL" or "con.txt", or one
 * with refused punctuation or a last dot or space. */
bool sn_windows_refuses_name(const char *name, size_t length);
/* Puts '_' for what is refused, and before a device's name. `name` needs room for one more byte. */
void sn_windows_mend_name(char *name);

/* Splits in place, by the rules of Microsoft's C library, and returns the count. `words` needs
 * room for half the line's length and two more. There is one exception, as a shell's completion
 * writes it: in ".\my photos\" the last quote closes the word. */
int sn_windows_split_command_line(char *line, char **words);

/* UTF-8 and UTF-16, where half of a surrogate pair is encoded like a character, since a name may
 * hold one. Both count the zero at the end, and give 0 if there is no room or a byte is stray. */
size_t sn_text_widen(const char *text, uint16_t *out, size_t capacity);
size_t sn_text_narrow(const uint16_t *wide, char *out, size_t capacity);

#endif
