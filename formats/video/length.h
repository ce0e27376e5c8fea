/* Telling a video that is cut off from one that is short. FFmpeg ends both in the same way. */
#ifndef SN_VIDEO_LENGTH_H
#define SN_VIDEO_LENGTH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Whether an MP4, AVI, Matroska or MPEG transport stream of `size` bytes has fewer than its own
 * structure calls for. It moves the file's position. */
bool sn_video_is_cut_off(FILE *file, int64_t size);

#endif
