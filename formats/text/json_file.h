/* A small JSON file as one tree. */
#ifndef SN_TEXT_JSON_FILE_H
#define SN_TEXT_JSON_FILE_H

#include <jansson.h>

/* json_load_file for a UTF-8 path. */
json_t *sn_json_load_file(const char *path, json_error_t *fault);

#endif
