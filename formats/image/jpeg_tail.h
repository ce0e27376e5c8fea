/* Looking at a JPEG's bytes for what libjpeg does not notice: trailers, filler and holes. */
#ifndef SN_FORMATS_IMAGE_JPEG_TAIL_H
#define SN_FORMATS_IMAGE_JPEG_TAIL_H

#include "sennet.h"

/* The size without the trailer that Samsung's phones add, which says where it starts. */
size_t sn_jpeg_size_before_trailer(const uint8_t *bytes, size_t size);
/* Where the first marker from `at` on starts, or `size`. */
size_t sn_jpeg_find_marker(const uint8_t *bytes, size_t size, size_t at);
/* Where the run of equal bytes starts that ends before `end`. */
size_t sn_jpeg_start_of_run(const uint8_t *bytes, size_t end);
bool sn_jpeg_ends_in_text(const uint8_t *bytes, size_t end);
/* Whether there are as many zeros in a row as a lost sector leaves. */
bool sn_jpeg_has_hole(const uint8_t *bytes, size_t size);

#endif
