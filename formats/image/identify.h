/* Telling formats apart by their first bytes. */
#ifndef SN_FORMATS_IMAGE_IDENTIFY_H
#define SN_FORMATS_IMAGE_IDENTIFY_H

#include "formats/image/codec.h"

#define SN_IDENTIFY_BYTES 256 /* enough to decide */

typedef struct {
    const char *name, *title;
    sn_status (*decode)(sn_decoding *decoding); /* NULL if this build lacks it */
    const char *package;                        /* that a build needs for it, if it is optional */
} sn_image_format;

/* NULL for what cannot be decoded, with an error that says what it is instead. */
const sn_image_format *sn_image_identify(const uint8_t *bytes, size_t size, sn_error *error);

/* Those that sn_path_is_image knows, as "jpg png". */
extern const char sn_image_extensions[];
/* In any letter case. */
bool sn_path_has_extension_of(const char *path, const char *extensions);

#endif
