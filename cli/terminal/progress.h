/* The progress line on a terminal, and the closing summary. */
#ifndef CLI_TERMINAL_PROGRESS_H
#define CLI_TERMINAL_PROGRESS_H

#include "core/vision/track/tracker.h"
#include "formats/results/results.h"

typedef struct {
    const char *noun;  /* "images" or "frames" */
    const char *unit;  /* goes after the counts, as in " MB"; "" for none */
    const char *title; /* goes before the bar; may be NULL */
    int64_t total;     /* -1 for a stream */
    int64_t done, failed, failed_in_model, reused, with_objects, objects, truncated;
    bool counts_objects;
    bool has_line, line_is_shown;
    double started, last_shown;
} progress;

void progress_start(progress *p, const char *noun, int64_t total);
void progress_count(progress *p, const sn_record *record, bool is_reused);
/* Draws the line, if it is due. */
void progress_show(progress *p);
/* Call it before anything else is printed to the terminal. */
void progress_hide(progress *p);
/* `skipped` tells of the files that were passed over, or is empty. */
void progress_summarize(progress *p, const char *skipped);
/* "tracked 12 objects: 9 person, 3 car". Accepts NULL. */
void progress_summarize_tracks(const sn_tracker *tracker);

#endif
