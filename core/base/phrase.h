/* Short texts for messages, built without allocating. What does not fit is cut off. */
#ifndef SN_BASE_PHRASE_H
#define SN_BASE_PHRASE_H

#include "sennet.h"

typedef struct {
    char text[1024];
} sn_phrase;

sn_phrase sn_phrase_format(const char *format, ...) SN_PRINTF(1, 2);
/* Adds to the text in a buffer of `size` bytes. */
void sn_text_append(char *text, size_t size, const char *format, ...) SN_PRINTF(3, 4);
/* Whether `word` is one of `words`, which have single spaces between them. */
bool sn_is_word_of(const char *word, const char *words);

#endif
