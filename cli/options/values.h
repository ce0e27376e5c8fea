/* Reading numbers and choices as users type them. Each function wants the whole text. */
#ifndef CLI_OPTIONS_VALUES_H
#define CLI_OPTIONS_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/options/table.h"

bool parse_int64(const char *text, int64_t *out);
bool parse_uint64(const char *text, uint64_t *out);
bool parse_number(const char *text, double *out);  /* finite */
bool parse_bytes(const char *text, uint64_t *out); /* K, M, G and T are powers of 1024 */
/* The position of `text` among words joined by '|', or -1. */
int parse_choice(const char *text, const char *choices);

/* Prints what is wrong with `text` as a value of this option. */
exit_status value_check(const option_spec *spec, const char *text);

#endif
