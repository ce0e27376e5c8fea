/* Reading text files whole. Errors do not name the file. */
#ifndef SN_TEXT_FILE_H
#define SN_TEXT_FILE_H

#include <jansson.h>

#include "sennet.h"

/* Gives UTF-8 without a byte-order mark, for the caller to free; NULL on failure. */
sn_status sn_read_text_file(const char *path, char **out, sn_error *error);
/* Of the LF, CR or CRLF at `text`, or the CRCRLF of a file that was converted twice. 0 at the end.
 */
size_t sn_line_break_length(const char *text);
/* Cuts spaces and tabs off both ends, in place. */
char *sn_trim(char *text);

sn_status sn_parse_json(const char *text, json_t **out, sn_error *error);
/* Refuses brackets that nest deeper than `max_depth`, or 64 if that is 0. */
sn_status sn_check_depth(const char *text, int max_depth, sn_error *error);
sn_status sn_read_json_file(const char *path, int max_depth, json_t **out, sn_error *error);

#endif
