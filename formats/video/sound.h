/* Carrying a video's sound over into an MP4. What browsers play is copied, and the rest becomes
 * AAC. The functions that write return FFmpeg's code. */
#ifndef SN_VIDEO_SOUND_H
#define SN_VIDEO_SOUND_H

#include "formats/video/container.h"

typedef struct {
    sn_container original;
    AVStream *from, *to; /* `to` is NULL if there is no sound to carry */
    AVFormatContext *output;
    sn_phrase loss; /* why a sound that is there is left out */
    double time;    /* of the last packet that was read */
    int64_t last_stamp;
    bool has_ended;

    /* Unless it is copied. */
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler;
    int format, sample_rate, channel_count; /* that it is set up for */
    AVFrame *decoded, *resampled;
    AVPacket *encoded;
    int64_t position; /* of the next sample to encode; AV_NOPTS_VALUE before the first */
} sn_sound;

/* Opens the original. The sound must not move. Close it whatever the outcome. */
sn_status sn_sound_open(sn_sound *sound, const char *original, sn_error *error);
void sn_sound_close(sn_sound *sound);
/* Adds a stream to an output whose header is still to be written. */
int sn_sound_attach(sn_sound *sound, AVFormatContext *output);
/* Writes what is heard until then. INFINITY writes all the rest. */
int sn_sound_write_until(sn_sound *sound, double time);

#endif
