/* Windows' rules for names and command lines, which are plain text and so hold on every system.
 * The expected values are from Microsoft's "Naming Files, Paths, and Namespaces" and "Parsing C
 * command-line arguments". */
#include <string.h>

#include "core/sys/path.h"
#include "core/sys/wildcards.h"
#include "core/sys/windows_names.h"
#include "tests/unit/harness.h"

static void roots_are_drives_shares_and_slashes(sn_test *t)
{
    static const char *const cases[][2] = {
        { "C:\\a", "C:\\" }, { "z:/a/b", "z:/" },
        { "C:a", "C:" },     { "\\a", "\\" },
        { "a/b", "" },       { "hf:a/b", "" },
        { "1:a", "" },       { "", "" },
        { "//s", "//s" },    { "\\\\server\\share\\a", "\\\\server\\share\\" },
    };
    for (int i = 0; i < SN_COUNT_OF(cases); i++)
        SN_EXPECT_THAT(t, sn_windows_root_length(cases[i][0]) == strlen(cases[i][1]), "%s",
                       cases[i][0]);
}

static void every_spelling_gets_slashes(sn_test *t)
{
    static const char *const cases[][2] = {
        { ".\\a\\b/c", "./a/b/c" },
        { "\\\\?\\C:\\a", "C:/a" },
        { "\\\\?\\UNC\\server\\share\\a", "//server/share/a" },
        { "\\\\.\\pipe\\a", "//./pipe/a" },
    };
    for (int i = 0; i < SN_COUNT_OF(cases); i++) {
        sn_path path = sn_path_format("%s", cases[i][0]);
        sn_windows_use_slashes(path.text);
        SN_EXPECT_THAT(t, strcmp(path.text, cases[i][1]) == 0, "%s", path.text);
    }
}

static void refused_names_are_mended_and_others_kept(sn_test *t)
{
    static const char *const cases[][2] = {
        { "CON", "_CON" },
        { "nul.tar.gz", "_nul.tar.gz" },
        { "Aux .jpg", "_Aux .jpg" },
        { "com1", "_com1" },
        { "LPT\u00b2", "_LPT\u00b2" },
        { "a:b?", "a_b_" },
        { "a.", "a_" },
        { "a ", "a_" },
        { "a\tb", "a_b" },
        { "cone", "cone" },
        { "com10", "com10" },
        { "a.nul", "a.nul" },
        { "\u732b", "\u732b" },
    };
    for (int i = 0; i < SN_COUNT_OF(cases); i++) {
        sn_path name = sn_path_format("%s", cases[i][0]);
        const bool changes = strcmp(cases[i][0], cases[i][1]) != 0;
        SN_EXPECT(t, sn_windows_refuses_name(name.text, strlen(name.text)) == changes);
        sn_windows_mend_name(name.text);
        SN_EXPECT_THAT(t, strcmp(name.text, cases[i][1]) == 0, "%s", name.text);
        SN_EXPECT(t, !sn_windows_refuses_name(name.text, strlen(name.text)));
    }
}

static void any_wide_name_comes_back_from_utf8(sn_test *t)
{
    static const uint16_t units[] = { 'a', 0xE9, 0x732B, 0xD83D, 0xDE00, 0xDBFF, 0xDFFF, 0xFFFF };
    for (int trial = 0; trial < 1000; trial++) {
        uint16_t wide[7] = { 0 }, back[7] = { 0 };
        char text[3 * 7];
        for (int i = 0; i < 6; i++)
            wide[i] = units[sn_test_between(t, 0, SN_COUNT_OF(units) - 1)];
        SN_EXPECT(t, sn_text_narrow(wide, text, sizeof text) == strlen(text) + 1);
        SN_EXPECT(t, sn_text_widen(text, back, 7) == 7 && memcmp(wide, back, sizeof wide) == 0);
        SN_EXPECT(t, sn_text_widen(text, back, 6) == 0);
    }
    char text[8];
    sn_text_narrow((const uint16_t[]){ 0xD83D, 0xDE00, 0 }, text, sizeof text);
    SN_EXPECT(t, strcmp(text, "\xF0\x9F\x98\x80") == 0);
    SN_EXPECT(t, sn_text_widen("caf\xE9", (uint16_t[8]){ 0 }, 8) == 0);
}

static void command_lines_split_as_microsoft_says(sn_test *t)
{
    static const char *const cases[][2] = {
        { "p \"a b c\" d e", "p|a b c|d|e|" },
        { "p \"ab\\\"c\" \"\\\\\" d", "p|ab\"c|\\|d|" },
        { "p a\\\\\\b d\"e f\"g h", "p|a\\\\\\b|de fg|h|" },
        { "p a\\\\\\\"b c d", "p|a\\\"b|c|d|" },
        { "p a\\\\\\\\\"b c\" d e", "p|a\\\\b c|d|e|" },
        { "p a\"b\"\" c d", "p|ab\" c d|" },
        { "\"C:\\a b\\p\"  \"\"\tx ", "C:\\a b\\p||x|" },
        { "p \"5\\\" disk\" x", "p|5\" disk|x|" },
        /* The exception, for a folder's name as PowerShell completes it. */
        { "p \".\\my photos\\\" -o \"C:\\a b\\\"", "p|.\\my photos\\|-o|C:\\a b\\|" },
    };
    for (int i = 0; i < SN_COUNT_OF(cases); i++) {
        sn_path line = sn_path_format("%s", cases[i][0]), joined = { "" };
        char *words[32];
        const int count = sn_windows_split_command_line(line.text, words);
        for (int word = 0; word < count; word++)
            joined = sn_path_format("%s%s|", joined.text, words[word]);
        SN_EXPECT_THAT(t, strcmp(joined.text, cases[i][1]) == 0 && !words[count], "%s",
                       joined.text);
    }
}

static void wildcards_match_whole_names(sn_test *t)
{
    SN_EXPECT(t, sn_wildcard_matches("*.jpg", "a.jpg.jpg"));
    SN_EXPECT(t, sn_wildcard_matches("?.jpg*", "\u732b.jpg"));
    SN_EXPECT(t, sn_wildcard_matches("[1]*", "[1].png"));
    SN_EXPECT(t, !sn_wildcard_matches("*.jpg", "a.jpgx"));
    SN_EXPECT(t, !sn_wildcard_matches("*??", "\u732b"));
    SN_EXPECT(t, !sn_wildcard_matches("a?", "a"));
    sn_path name = { "" };
    memset(name.text, 'a', 250);
    SN_EXPECT(t, !sn_wildcard_matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", name.text));
}

static void names_that_leave_a_folder_are_known(sn_test *t)
{
    static const char *const outside[] = { "", "/a", "..", "../a", "a/../../b", "a//.." };
    for (int i = 0; i < SN_COUNT_OF(outside); i++)
        SN_EXPECT_THAT(t, !sn_path_stays_inside(outside[i]), "%s", outside[i]);
    SN_EXPECT(t, sn_path_stays_inside("a/./..b/c..d"));

    static const char *const on_windows[] = { "..\\a", "C:/a", "C:a", "\\a", "a/.. /b", "a/NUL" };
    for (int i = 0; i < SN_COUNT_OF(on_windows); i++)
        SN_EXPECT_THAT(t, sn_path_stays_inside(on_windows[i]) == !sn_path_is_absolute("C:/"), "%s",
                       on_windows[i]);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(roots_are_drives_shares_and_slashes),
        SN_TEST_CASE(every_spelling_gets_slashes),
        SN_TEST_CASE(refused_names_are_mended_and_others_kept),
        SN_TEST_CASE(any_wide_name_comes_back_from_utf8),
        SN_TEST_CASE(command_lines_split_as_microsoft_says),
        SN_TEST_CASE(wildcards_match_whole_names),
        SN_TEST_CASE(names_that_leave_a_folder_are_known),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
