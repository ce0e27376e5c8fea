/* Libraries, and those that they need, come from beside the program or from the system's folder.
 * The current folder and PATH may hold anybody's files. */
#include "core/sys/library.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/folder.h"
#include "core/sys/windows/win32.h"

#define TRUSTED_FOLDERS (LOAD_LIBRARY_SEARCH_APPLICATION_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32)

/* For libavcodec.so.59: MSYS2's libavcodec-59.dll, FFmpeg's avcodec-59.dll, and the two without
 * a version, which is how CMake names a library. */
static sn_phrase spell(const char *name, bool has_lib, bool has_version)
{
    const char *suffix = strstr(name, ".so.");
    if (!suffix || strncmp(name, "lib", 3) != 0)
        return sn_phrase_format("%s", name);
    const char *start = has_lib ? name : name + 3;
    return sn_phrase_format("%.*s%s%s.dll", (int)(suffix - start), start, has_version ? "-" : "",
                            has_version ? suffix + strlen(".so.") : "");
}

static void *load(const char *file)
{
    sn_wide_path wide;
    const bool is_path = sn_path_name(file) != file;
    if (is_path ? !sn_wide_path_make(file, &wide)
                : !MultiByteToWideChar(CP_UTF8, 0, file, -1, wide.text, SN_WIDE_PATH_MAX))
        return NULL;
    /* A damaged file must not bring up a dialog box. */
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    void *library = LoadLibraryExW(
        wide.text, NULL, TRUSTED_FOLDERS | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0));
    SetThreadErrorMode(mode, NULL);
    return library;
}

void *sn_library_open(const char *name)
{
    void *library = NULL;
    for (int spelling = 0; spelling < 4 && !library; spelling++)
        library = load(spell(name, spelling % 2 == 0, spelling < 2).text);
    return library;
}

bool sn_library_function(void *library, const char *name, void *pointer)
{
    const FARPROC address = GetProcAddress(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

/* As its makers name it. */
sn_phrase sn_library_file(const char *name)
{
    static const char *const unversioned[] = { "libheif.", "libjxl.", "libopenblas." };
    bool has_version = true;
    for (int i = 0; i < SN_COUNT_OF(unversioned); i++)
        has_version &= strncmp(name, unversioned[i], strlen(unversioned[i])) != 0;
    const bool is_ffmpeg = strncmp(name, "libav", 5) == 0 || strncmp(name, "libsw", 5) == 0;
    return spell(name, !is_ffmpeg, has_version);
}

sn_phrase sn_library_advice(const char *package)
{
    (void)package;
    return sn_phrase_format("put it, and the libraries that it needs, beside sennet.exe");
}
