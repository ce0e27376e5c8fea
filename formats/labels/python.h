/* Python's literals, which is how Ultralytics writes metadata. */
#ifndef SN_LABELS_PYTHON_H
#define SN_LABELS_PYTHON_H

#include <jansson.h>

/* Tuples become arrays, and integer keys strings. NULL if `text` is not one literal. */
json_t *sn_parse_python(const char *text);

#endif
