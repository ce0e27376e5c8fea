/* --show: each result, drawn on its image, on the terminal of stderr. */
#ifndef CLI_RUN_SHOW_H
#define CLI_RUN_SHOW_H

#include "cli/terminal/progress.h"
#include "core/pipeline/runner.h"
#include "core/sys/lock.h"
#include "core/sys/terminal.h"
#include "sennet_codec.h"

typedef struct preview preview;

typedef struct {
    progress *counts;
    sn_terminal_size room;
    sn_font *font;
    sn_lock lock;
    preview *waiting; /* made by the workers, until their samples are delivered */
} show;

/* Close it whatever the outcome. `font` is a file or NULL. */
sn_status show_open(show *s, const char *font, progress *counts, sn_error *error);
void show_close(show *s);

/* The first goes before the job's sink, which draws on the image itself. The second goes after it,
 * so that each picture follows its record. With NULL they do nothing. */
sn_sample_sink show_sink_before(show *s);
sn_sample_sink show_sink_after(show *s);

#endif
