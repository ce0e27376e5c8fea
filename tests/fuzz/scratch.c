#include "tests/fuzz/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/sys/files.h"

enum { MOST_OPEN_FOLDERS = 16 };

static sn_path folder, first_folder;

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts;
    (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

static void empty_folder(void)
{
    if (nftw(folder.text, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
        abort();
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder.text);
}

static void create_folder_once(void)
{
    if (folder.text[0])
        return;
    const char *parent = getenv("TMPDIR");
    folder = sn_path_format("%s/sennet-fuzz-XXXXXX", parent && parent[0] == '/' ? parent : "/tmp");
    if (!mkdtemp(folder.text) || atexit(remove_folder) != 0 ||
        !getcwd(first_folder.text, sizeof first_folder.text))
        abort();
}

sn_path fuzz_scratch_write(const char *name, const void *bytes, size_t size)
{
    create_folder_once();
    const sn_path path = sn_path_format("%s/%s", folder.text, name);
    sn_error error;
    FILE *file = fopen(path.text, "wb");
    if (!file && sn_file_make_parents(path.text, &error) == SN_OK)
        file = fopen(path.text, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
    return path;
}

void fuzz_scratch_enter(void)
{
    create_folder_once();
    empty_folder();
    if (chdir(folder.text) != 0)
        abort();
}

void fuzz_scratch_leave(void)
{
    if (chdir(first_folder.text) != 0)
        abort();
}
