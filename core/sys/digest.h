/* 64-bit XXH3 of bytes and of files. Side files store its results. */
#ifndef SN_SYS_DIGEST_H
#define SN_SYS_DIGEST_H

#include "sennet.h"

/* Chains: pass one result as the next call's `seed`. Start from 0. */
uint64_t sn_digest_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t sn_digest_text(uint64_t seed, const char *text);
uint64_t sn_digest_number(uint64_t seed, uint64_t number);

/* What a file holds. */
typedef struct {
    int64_t size;
    uint64_t digest; /* as sn_digest_bytes gives it from a seed of 0 */
} sn_content;

/* False unless it is a regular file that can be read to its end. */
bool sn_content_of_file(const char *path, sn_content *out);
bool sn_contents_equal(sn_content a, sn_content b);

/* What an input's file was when it was read. Both are 0 if it could not be. */
typedef struct {
    uint64_t content; /* the digest of its bytes */
    uint64_t stamp;   /* of its size and times: while it stays, the file need not be read again */
} sn_file_mark;

/* Reads the file only if its stamp is not that of `earlier`, which may be zeroed. */
sn_file_mark sn_file_mark_renew(const char *path, sn_file_mark earlier);

#endif
