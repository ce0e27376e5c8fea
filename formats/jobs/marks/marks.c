#include "formats/jobs/marks/marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/phrase.h"

typedef struct {
    char figure[64];
    double limit;
} pass_mark;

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
