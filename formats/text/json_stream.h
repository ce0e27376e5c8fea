/* JSON one entry at a time, through yajl: the tree of a whole file takes ten times its size. */
#ifndef SN_TEXT_JSON_STREAM_H
#define SN_TEXT_JSON_STREAM_H

#include <jansson.h>
#include <stdio.h>

#include "sennet.h"

/* `list` is the key of the array that holds `entry`, or "" if it has none. The entry is borrowed.
 * Its strings hold the byte NN where the file has \udcNN, so they may not be UTF-8. */
typedef sn_status sn_json_visitor(void *context, const char *list, json_t *entry, sn_error *error);

/* Entries are the values of the file, or of its outermost arrays. Zeroed but for its first part. */
typedef struct {
    FILE *file; /* or NULL, for this text: */
    const char *text;
    size_t text_length;
    bool has_lists; /* the file may be an object, whose members are the arrays of entries */
    int max_depth;  /* inside an entry */
    sn_json_visitor *visit;
    void *context;

    int64_t line_breaks; /* so far, or before a fault */
    bool has_ended;

    struct yajl_handle_t *parser;
    char *chunk;
    size_t capacity;
    json_t *open;  /* the containers that have not ended, outermost first */
    size_t outer;  /* how many of those lie around the entries */
    json_t *key;   /* of the next member */
    json_t *list;  /* the key of the outer array */
    int64_t index; /* of the next entry in it */
    sn_error *error;
} sn_json_stream;

/* Reads up to the next closing brace, so at most one entry that is an object is visited. */
sn_status sn_json_stream_advance(sn_json_stream *stream, sn_error *error);
/* Leaves the file open. */
void sn_json_stream_release(sn_json_stream *stream);

#endif
