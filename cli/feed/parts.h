/* What the files behind feed.h share. */
#ifndef CLI_FEED_PARTS_H
#define CLI_FEED_PARTS_H

#include "cli/feed/feed.h"

/* The input that `text` starts with, followed by '=', or -1. Names may hold '=' themselves. */
int feed_find_named(const sn_model_info *info, const char *text, const char **value);
/* For a `text` of the form NAME=..., whose name is no input's. */
exit_status feed_refuse_name(const sn_model_info *info, const char *text);
/* "x float32[batch,3,?,?]" */
void feed_describe_port(const sn_port *port, char *text, size_t size);

/* Checks --dim and --shape against the model. */
exit_status feed_check_shape_options(const cli_options *options, const sn_model_info *info);

/* Holds a tensor that is yet to be made to --max-tensor-size, and to --max-memory together with
 * those of `feed`, which may be NULL. An open size counts as 1. */
exit_status feed_check_size(const cli_options *options, const cli_feed *feed, const sn_port *port);

typedef struct {
    double real;
    int64_t whole; /* a double cannot hold every int64 */
    bool is_whole;
} typed_number;

/* Floats may round, but an integer must hold its value exactly: false if it does not. */
bool feed_store_number(sn_tensor *tensor, int64_t index, typed_number number);
/* "0.5", "1,2,3", "[[1, 2], [3, 4]]" or "true". Returns how many there are, or 0 for other text. */
int64_t feed_count_numbers(const char *text);
exit_status feed_make_numbers(const char *text, sn_port port, sn_tensor **out);
exit_status feed_make_picture(const cli_options *options, const cli_model *model, const char *path,
                              sn_port port, sn_tensor **out);
/* A copy of a file's tensor, in the port's type if it is of another numeric one. */
exit_status feed_make_copy(const sn_tensor *tensor, const sn_port *port, const char *path,
                           sn_tensor **out);
exit_status feed_make_tensor(const sn_port *port, sn_tensor **out);
/* Gives the open axes of an input the sizes of one picture. */
void feed_settle_picture_axes(sn_port *port, const sn_preprocess *preprocess, int width,
                              int height);

#endif
