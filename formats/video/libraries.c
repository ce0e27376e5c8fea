#include "formats/video/libraries.h"

#include <stddef.h>

#include "core/base/numbers.h"
#include "core/sys/library.h"
#include "core/sys/lock.h"

sn_ffmpeg_functions sn_ffmpeg;

/* Only the versions of the headers will do, as the structs change from one to the next. */
/* clang-format off */
#define LIBRARY(name, major) { name ".so." AV_STRINGIFY(major), name AV_STRINGIFY(major) }
#define FUNCTION(name) { #name, offsetof(sn_ffmpeg_functions, name) },
/* clang-format on */

static const struct {
    const char *file, *package;
} libraries[] = {
    LIBRARY("libavformat", LIBAVFORMAT_VERSION_MAJOR),
    LIBRARY("libavcodec", LIBAVCODEC_VERSION_MAJOR),
    LIBRARY("libavutil", LIBAVUTIL_VERSION_MAJOR),
    LIBRARY("libswscale", LIBSWSCALE_VERSION_MAJOR),
    LIBRARY("libswresample", LIBSWRESAMPLE_VERSION_MAJOR),
};

static const struct {
    const char *name;
    size_t offset;
} functions[] = { SN_FFMPEG_FUNCTIONS(FUNCTION) };

static sn_status load(sn_error *error)
{
    void *opened[SN_COUNT_OF(libraries)];
    for (int i = 0; i < SN_COUNT_OF(libraries); i++) {
        opened[i] = sn_library_open(libraries[i].file);
        if (!opened[i])
            return sn_fail(error, SN_UNSUPPORTED,
                           "videos need FFmpeg's %s, which cannot be loaded; %s",
                           sn_library_file(libraries[i].file).text,
                           sn_library_advice(libraries[i].package).text);
    }
    for (int i = 0; i < SN_COUNT_OF(functions); i++) {
        bool is_found = false;
        for (int k = 0; k < SN_COUNT_OF(libraries) && !is_found; k++)
            is_found = sn_library_function(opened[k], functions[i].name,
                                           (char *)&sn_ffmpeg + functions[i].offset);
        if (!is_found)
            return sn_fail(error, SN_UNSUPPORTED,
                           "this machine's FFmpeg lacks %s; videos need version 5.1 or later",
                           functions[i].name);
    }
    sn_ffmpeg.av_log_set_level(AV_LOG_QUIET);
    return SN_OK;
}

sn_status sn_ffmpeg_open(sn_error *error)
{
    static sn_lock lock = SN_LOCK_START;
    static bool is_loaded;
    sn_lock_acquire(&lock);
    const sn_status status = is_loaded ? SN_OK : load(error);
    is_loaded = status == SN_OK;
    sn_lock_release(&lock);
    return status;
}

sn_phrase sn_ffmpeg_explain(int code)
{
    sn_phrase said;
    sn_ffmpeg.av_strerror(code, said.text, sizeof said.text);
    return said;
}
