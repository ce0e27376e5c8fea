#include "formats/report/gate.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/sys/files.h"
#include "core/sys/path.h"

typedef struct {
    char figure[64];
    double limit;
} pass_mark;

void sn_report_add_verdict(sn_report *report, const char *name, bool passed, const char *format,
                           ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sn_report_add_check(report, (sn_check){ .name = name, .passed = passed, .message = message });
}

/* "Top-1=75%" means the same as "top1=0.75". */
static bool parse_mark(const char *text, pass_mark *out)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || (size_t)(equals - text) >= sizeof out->figure)
        return false;
    size_t length = 0;
    for (const char *at = text; at < equals; at++) {
        const bool joins_digit = *at == '-' && at[1] >= '0' && at[1] <= '9';
        if (*at >= 'A' && *at <= 'Z')
            out->figure[length++] = (char)(*at - 'A' + 'a');
        else if (!joins_digit)
            out->figure[length++] = (char)(*at == '-' ? '_' : *at);
    }
    out->figure[length] = '\0';

    char *rest;
    out->limit = strtod(equals + 1, &rest);
    if (rest == equals + 1 || !isfinite(out->limit))
        return false;
    /* Through text, because 99.9 / 100 is a little more than 0.999. */
    if (*rest == '%')
        out->limit = strtod(sn_phrase_format("%.15g", out->limit / 100).text, NULL);
    return rest[*rest == '%'] == '\0';
}

static sn_status validate_mark(const char *flag, const char *text, const char *const *figures,
                               sn_error *error)
{
    pass_mark mark;
    if (!parse_mark(text, &mark))
        return sn_fail(error, SN_BAD_ARGUMENT, "--%s takes FIGURE=NUMBER, such as %s=0.5, not '%s'",
                       flag, figures[0], text);
    char known[512] = "";
    for (const char *const *figure = figures; *figure; figure++) {
        if (strcmp(*figure, mark.figure) == 0)
            return SN_OK;
        sn_text_append(known, sizeof known, "%s%s", *known ? ", " : "", *figure);
    }
    return sn_fail(error, SN_BAD_ARGUMENT, "--%s %s: there is no figure '%s' here; there are %s",
                   flag, text, mark.figure, known);
}

sn_status sn_marks_validate(sn_texts marks, bool are_minimums, const char *const *figures,
                            sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; i < marks.count && status == SN_OK; i++)
        status = validate_mark(are_minimums ? "min" : "max", marks.values[i], figures, error);
    return status;
}

static void apply_mark(const pass_mark *mark, bool is_minimum, sn_report *report)
{
    char name[128];
    snprintf(name, sizeof name, "%s %s %g", mark->figure, is_minimum ? ">=" : "<=", mark->limit);
    double value;
    if (!sn_report_figure(report, mark->figure, &value)) {
        sn_report_add_verdict(report, name, false, "there was nothing to measure it on");
        return;
    }
    /* Both are false for NaN. */
    const bool passed = is_minimum ? value >= mark->limit : value <= mark->limit;
    sn_report_add_verdict(report, name, passed, "%s is %.7g", mark->figure, value);
}

void sn_marks_apply(sn_texts marks, bool are_minimums, sn_report *report)
{
    pass_mark mark;
    for (int i = 0; i < marks.count; i++)
        if (parse_mark(marks.values[i], &mark))
            apply_mark(&mark, are_minimums, report);
}

bool sn_marks_are_measured(sn_texts marks, const sn_report *report)
{
    pass_mark mark;
    double value;
    for (int i = 0; i < marks.count; i++)
        if (parse_mark(marks.values[i], &mark) && !sn_report_figure(report, mark.figure, &value))
            return false;
    return true;
}

bool sn_file_holds_data(const char *path)
{
    static const char *const extensions[] = { ".pb",   ".npy",   ".npz", ".txt", ".csv",
                                              ".json", ".jsonl", ".yml", ".yaml" };
    static const char *const reports[] = { "{\n  \"command\": ", "{\"displayTimeUnit\"", "<",
                                           "## sennet" };
    bool is_named_so = false;
    for (int i = 0; i < SN_COUNT_OF(extensions); i++)
        is_named_so |= sn_path_ends_with(path, extensions[i]);
    FILE *file = is_named_so && sn_file_is_regular(path) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    char start[64] = "";
    const size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    for (int i = 0; i < SN_COUNT_OF(reports); i++)
        if (strncmp(start, reports[i], strlen(reports[i])) == 0)
            return false;
    /* JSON without a key or a string is only a placeholder. */
    return sn_path_ends_with(path, ".json") ? strchr(start, '"') != NULL : length > 0;
}
