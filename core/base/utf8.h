/* UTF-8, one character at a time. */
#ifndef SN_BASE_UTF8_H
#define SN_BASE_UTF8_H

#include <stdint.h>

#define SN_REPLACEMENT_CHARACTER 0xfffd

/* The length of the character that starts `text`, or 0 at its end or if it is malformed. */
int sn_utf8_decode(const char *text, uint32_t *code_point);
/* Takes a character off the front of `*text`. Gives 0 at the end, where it stays, and the
 * replacement character for a stray byte. */
uint32_t sn_utf8_next(const char **text);
/* Writes up to 4 bytes, and returns how many. */
int sn_utf8_encode(uint32_t code_point, char *text);

#endif
