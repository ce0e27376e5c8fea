#ifndef SN_BASE_TEXTS_H
#define SN_BASE_TEXTS_H

/* Borrowed strings, such as the values of a repeatable option. */
typedef struct {
    const char **values;
    int count;
} sn_texts;

#endif
