/* Tells whether two runs had the same ingredients. Stored in state files, so it must not change. */
#ifndef CLI_COMMON_CHECKSUM_H
#define CLI_COMMON_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* 64-bit FNV-1a. */
#define CHECKSUM_START 0xcbf29ce484222325U

static inline uint64_t checksum_bytes(uint64_t sum, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return sum;
}

static inline uint64_t checksum_text(uint64_t sum, const char *text)
{
    return checksum_bytes(sum, text, strlen(text) + 1);
}

static inline uint64_t checksum_number(uint64_t sum, uint64_t number)
{
    return checksum_bytes(sum, &number, sizeof number);
}

#endif
