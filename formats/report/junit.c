/* JUnit XML, as CI services read it: one suite, with a test case for each check. */
#include "formats/report/escape.h"
#include "formats/report/sections.h"

static void write_attribute(const char *name, const char *value, FILE *stream)
{
    fprintf(stream, " %s=\"", name);
    sn_write_markup(stream, value);
    fputc('"', stream);
}

static void write_totals(const sn_report *report, FILE *stream)
{
    double seconds = 0;
    for (int i = 0; i < report->check_count; i++)
        seconds += report->checks[i].seconds;
    fprintf(stream, " tests=\"%d\" failures=\"%d\" errors=\"0\" time=\"%.3f\"", report->check_count,
            report->failed_count, seconds);
}

static void write_facts(const sn_report *report, sn_arena *scratch, FILE *stream)
{
    fputs("    <properties>\n", stream);
    fprintf(stream, "      <property name=\"sennet\" value=\"%s\"/>\n", sn_version());
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *section = &report->sections[i];
        if (section->kind != SN_SECTION_FACT || !section->key)
            continue;
        fputs("      <property", stream);
        write_attribute("name", section->key, stream);
        write_attribute("value", sn_cell_format(section->rows[0][0], scratch), stream);
        fputs("/>\n", stream);
    }
    fputs("    </properties>\n", stream);
}

static void write_case(const sn_check *check, const char *suite, FILE *stream)
{
    const char *message = check->message ? check->message : "";
    fputs("    <testcase", stream);
    write_attribute("classname", suite, stream);
    write_attribute("name", check->name, stream);
    fprintf(stream, " time=\"%.3f\">", check->seconds);
    if (!check->passed) {
        /* Some services show the attribute, and others the body. */
        fputs("<failure", stream);
        write_attribute("message", message, stream);
        fputc('>', stream);
        sn_write_markup(stream, message);
        fputs("</failure>", stream);
    } else if (*message) {
        fputs("<system-out>", stream);
        sn_write_markup(stream, message);
        fputs("</system-out>", stream);
    }
    fputs("</testcase>\n", stream);
}

void sn_report_write_junit(const sn_report *report, sn_arena *scratch, FILE *stream)
{
    const char *suite =
        sn_arena_format(scratch, "sennet %s%s%s", report->command, report->subject ? " " : "",
                        report->subject ? report->subject : "");
    if (!suite)
        return;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", stream);
    write_totals(report, stream);
    fputs(">\n  <testsuite", stream);
    write_attribute("name", suite, stream);
    write_totals(report, stream);
    fputs(" skipped=\"0\">\n", stream);
    write_facts(report, scratch, stream);
    for (int i = 0; i < report->check_count; i++)
        write_case(&report->checks[i], suite, stream);
    fputs("  </testsuite>\n</testsuites>\n", stream);
}
