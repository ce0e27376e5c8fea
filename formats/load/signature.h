/* Recognises the files that get passed by mistake, so that a refusal can name the real cause. */
#ifndef SN_LOAD_SIGNATURE_H
#define SN_LOAD_SIGNATURE_H

#include <stdbool.h>
#include <stddef.h>

/* A phrase to follow "it is", with advice where there is any. NULL if the content is unknown. */
const char *sn_signature_describe(const unsigned char *bytes, size_t size);
bool sn_is_lfs_pointer(const unsigned char *bytes, size_t size);

#endif
