/* A line of text, cut into runs that each have one script, one direction and one font. */
#ifndef SN_FORMATS_IMAGE_FONT_RUNS_H
#define SN_FORMATS_IMAGE_FONT_RUNS_H

#include "formats/image/font/faces.h"

#define SN_MAX_LINE_LENGTH 256 /* characters; the rest of a line is dropped */

typedef struct {
    int begin, length;
    hb_script_t script; /* HB_SCRIPT_COMMON for digits, spaces and signs outside a phrase */
    bool is_right_to_left;
    const sn_face *face;
} sn_text_run;

typedef struct {
    int length, run_count;
    uint32_t characters[SN_MAX_LINE_LENGTH];
    sn_text_run runs[SN_MAX_LINE_LENGTH]; /* from left to right */
} sn_text_line;

/* `fallback` shows the characters that no font has. */
void sn_text_line_split(sn_text_line *line, const char *text, sn_faces *faces,
                        const sn_face *fallback);

#endif
