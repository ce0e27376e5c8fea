/* The functions of POSIX that sennet uses and MinGW lacks. include/ declares them. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

ssize_t getdelim(char **line, size_t *capacity, int delimiter, FILE *stream)
{
    ssize_t length = 0;
    _lock_file(stream);
    for (int byte = EOF; byte != delimiter && (byte = _getc_nolock(stream)) != EOF;) {
        if (!*line || (size_t)length + 2 > *capacity) {
            const size_t size = 2 * (size_t)length + 128;
            char *larger = realloc(*line, size);
            if (!larger) {
                errno = ENOMEM;
                length = 0;
                break;
            }
            *line = larger;
            *capacity = size;
        }
        (*line)[length++] = (char)byte;
    }
    _unlock_file(stream);
    if (length == 0)
        return -1;
    (*line)[length] = '\0';
    return length;
}

ssize_t getline(char **line, size_t *capacity, FILE *stream)
{
    return getdelim(line, capacity, '\n', stream);
}

char *stpcpy(char *to, const char *from)
{
    const size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

char *strcasestr(const char *text, const char *part)
{
    const size_t length = strlen(part);
    for (; strncasecmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

void *memmem(const void *bytes, size_t size, const void *part, size_t part_size)
{
    for (size_t at = 0; at + part_size <= size; at++)
        if (memcmp((const char *)bytes + at, part, part_size) == 0)
            return (char *)bytes + at;
    return NULL;
}

/* POSIX fixes the generator, so a seed gives the same numbers everywhere. */
double erand48(unsigned short state[3])
{
    const uint64_t before = (uint64_t)state[2] << 32 | (uint64_t)state[1] << 16 | state[0];
    const uint64_t after = (before * 0x5DEECE66D + 0xB) & 0xFFFFFFFFFFFF;
    for (int i = 0; i < 3; i++)
        state[i] = (unsigned short)(after >> 16 * i);
    return (double)after * 0x1p-48;
}

#undef strerror
const char *sn_windows_strerror(int code)
{
    switch (code) {
    case EBUSY:
        return "Another program has it open";
    case EILSEQ:
        return "Windows does not allow this name";
    case ENAMETOOLONG:
        return "File name too long";
    case ENOMEM:
        return "Cannot allocate memory";
    case ENODEV:
        return "The drive is not ready";
    case ELOOP:
        return "Too many levels of symbolic links";
    default:
        return strerror(code);
    }
}
