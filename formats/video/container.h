/* One video file, open for its packets. FFmpeg gets its bytes, and never a name to open. */
#ifndef SN_VIDEO_CONTAINER_H
#define SN_VIDEO_CONTAINER_H

#include <stdio.h>

#include "formats/video/libraries.h"

typedef struct {
    FILE *file;
    int64_t size;
    bool is_cut_off;
    AVIOContext *bytes;
    AVFormatContext *format;
    AVPacket *packet;
} sn_container;

/* No frame of more than `max_pixels` is decoded to learn about the streams. The container must not
 * move. Close it whatever the outcome. */
sn_status sn_container_open(sn_container *c, const char *path, int64_t max_pixels, sn_error *error);
/* Accepts a zeroed one. */
void sn_container_close(sn_container *c);

/* Gives the main stream of that type, or NULL, and has the others skipped. */
AVStream *sn_container_choose(sn_container *c, enum AVMediaType type);
/* Puts that stream's next packet in `packet`. Returns FFmpeg's code. */
int sn_container_read(sn_container *c, const AVStream *stream);
/* When the file starts to play, in the stream's units. */
int64_t sn_container_start(const sn_container *c, const AVStream *stream);

#endif
