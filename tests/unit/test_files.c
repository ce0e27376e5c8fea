/* What the rest of the program expects of files, on every system. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/atomic_file.h"
#include "core/sys/environment.h"
#include "core/sys/folder.h"
#include "core/sys/machine.h"
#include "core/sys/mapping.h"
#include "core/sys/streams.h"
#include "tests/unit/harness.h"

/* A name in a folder that does not exist yet, and that `clear_up` removes. */
static sn_path fresh_path(const char *name)
{
    const char *top = sn_environment_get(sn_path_is_absolute("C:/") ? "TEMP" : "TMPDIR");
    sn_path path =
        sn_path_format("%s/sennet-%" PRIx64 "/%s", top ? top : "/tmp", sn_machine_random(), name);
    sn_path_use_slashes(path.text);
    sn_error ignored;
    sn_file_make_parents(path.text, &ignored);
    return path;
}

/* Nothing else may be left in the file's folders, which lie `depth` deep. */
static void clear_up(sn_test *t, sn_path path, int depth)
{
    sn_error error;
    SN_EXPECT(t, sn_file_remove(path.text, &error) == SN_OK);
    for (int i = 0; i < depth; i++) {
        *strrchr(path.text, '/') = '\0';
        sn_folder_remove_if_empty(path.text);
    }
    SN_EXPECT(t, !sn_file_exists(path.text));
}

static bool put(const char *path, const char *text)
{
    sn_atomic_file file;
    sn_error error;
    const sn_status status = sn_atomic_file_open(&file, path, 0, &error);
    if (status == SN_OK)
        fputs(text, file.stream);
    return sn_atomic_file_close(&file, status, &error) == SN_OK;
}

static bool reads(FILE *stream, const char *text)
{
    char found[64] = "";
    return stream && fread(found, 1, sizeof found - 1, stream) == strlen(text) &&
           strcmp(found, text) == 0;
}

static bool holds(const char *path, const char *text)
{
    FILE *stream = sn_file_open(path, "r");
    const bool is_same = reads(stream, text);
    if (stream)
        fclose(stream);
    return is_same;
}

static void long_unicode_paths_hold_any_bytes(sn_test *t)
{
    const sn_path path = fresh_path(sn_path_format("%0200d/%0200d/\u732b\U0001F600", 1, 2).text);
    SN_EXPECT(t, put(path.text, "a\r\nb\n\x1A!") && holds(path.text, "a\r\nb\n\x1A!"));
    SN_EXPECT(t, sn_file_examine(path.text).size == 7);

    sn_arena arena = { 0 };
    sn_folder folder = { 0 };
    sn_error error;
    sn_folder_list(sn_path_parent(&arena, path.text), &arena, &folder, &error);
    SN_EXPECT(t, folder.count == 1 && strcmp(folder.entries[0].path, path.text) == 0);
    sn_arena_clear(&arena);
    clear_up(t, path, 3);
}

static void an_open_file_can_be_replaced_or_removed(sn_test *t)
{
    const sn_path path = fresh_path("a");
    sn_error error;
    put(path.text, "first");
    const sn_file_id id = sn_file_examine(path.text).id;
    FILE *first = sn_file_open(path.text, "rb");
    SN_EXPECT(t, put(path.text, "second") && holds(path.text, "second"));
    SN_EXPECT(t, !sn_file_ids_equal(id, sn_file_examine(path.text).id));

    FILE *second = sn_file_open(path.text, "rb");
    SN_EXPECT(t, sn_file_remove(path.text, &error) == SN_OK);
    SN_EXPECT(t, sn_file_examine(path.text).kind == SN_FILE_MISSING);
    SN_EXPECT(t, put(path.text, "third"));
    SN_EXPECT(t, reads(first, "first") && reads(second, "second"));
    fclose(first);
    fclose(second);
    SN_EXPECT(t, holds(path.text, "third"));
    clear_up(t, path, 1);
}

static void a_mapping_outlives_the_replacement_of_its_file(sn_test *t)
{
    const sn_path path = fresh_path("a");
    sn_mapping mapping;
    sn_error error;
    put(path.text, "old");
    if (!SN_EXPECT(t, sn_mapping_open(path.text, &mapping, &error) == SN_OK))
        return;
    SN_EXPECT(t, put(path.text, "new") && holds(path.text, "new"));
    SN_EXPECT(t, mapping.size == 3 && memcmp(mapping.bytes, "old", 3) == 0);
    sn_mapping_close(&mapping);
    clear_up(t, path, 1);
}

static void a_lock_keeps_out_other_holders_but_not_readers(sn_test *t)
{
    const sn_path path = fresh_path("a");
    sn_locked_file holders[2], late;
    sn_error error;
    for (int i = 0; i < 2; i++)
        if (!SN_EXPECT(t, !sn_file_open_locked(path.text, SN_LOCK_SHARED, &holders[i], &error)))
            return;
    for (int turn = 0; turn < 4; turn++) {
        fputc('0' + turn, holders[turn % 2].stream);
        fflush(holders[turn % 2].stream);
    }
    SN_EXPECT(t, sn_file_sync(holders[0].stream, path.text, &error) == SN_OK);
    SN_EXPECT(t, !sn_file_open_locked(path.text, SN_LOCK_EXCLUSIVE, &late, &error) && !late.stream);
    fclose(holders[0].stream);
    fclose(holders[1].stream);

    sn_file_open_locked(path.text, SN_LOCK_EXCLUSIVE, &late, &error);
    if (!SN_EXPECT(t, late.is_held))
        return;
    SN_EXPECT(t, holds(path.text, "0123"));
    SN_EXPECT(t, sn_file_truncate(late.stream, path.text, 2, &error) == SN_OK);
    fputc('!', late.stream);
    fclose(late.stream);
    SN_EXPECT(t, holds(path.text, "01!"));
    clear_up(t, path, 1);
}

static void a_memory_stream_can_be_used_again(sn_test *t)
{
    sn_memory_stream memory;
    if (!SN_EXPECT(t, sn_memory_stream_open(&memory)))
        return;
    fprintf(memory.stream, "%9000d", 1);
    SN_EXPECT(t, sn_memory_stream_collect(&memory) && memory.length == 9000);
    rewind(memory.stream);
    fputs("a\n", memory.stream);
    SN_EXPECT(t, sn_memory_stream_collect(&memory) && memory.length == 2);
    SN_EXPECT(t, memcmp(memory.text, "a\n", 2) == 0);
    free(sn_memory_stream_close(&memory));
}

/* Microsoft's own functions round halves up, write three digits of exponent, and know no %z. */
static void numbers_are_written_and_read_as_c_says(sn_test *t)
{
    const sn_path text = sn_path_format("%.2f %g %.17g %zu", 0.125, 1e-7, 1e23, (size_t)7);
    SN_EXPECT_THAT(t, strcmp(text.text, "0.12 1e-07 9.9999999999999992e+22 7") == 0, "%s",
                   text.text);
    SN_EXPECT(t, strtod("0x1p-2", NULL) == 0.25 && strtod("inf", NULL) > 1e308);
    SN_EXPECT(t, strtof("1.00000005960464477539062500001", NULL) == 0x1.000002p0F);
    /* POSIX's generator: 1 * 0x5DEECE66D + 0xB. */
    SN_EXPECT(t, erand48((unsigned short[]){ 1, 0, 0 }) == 0x5DEECE678p-48);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(long_unicode_paths_hold_any_bytes),
        SN_TEST_CASE(an_open_file_can_be_replaced_or_removed),
        SN_TEST_CASE(a_mapping_outlives_the_replacement_of_its_file),
        SN_TEST_CASE(a_lock_keeps_out_other_holders_but_not_readers),
        SN_TEST_CASE(a_memory_stream_can_be_used_again),
        SN_TEST_CASE(numbers_are_written_and_read_as_c_says),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
