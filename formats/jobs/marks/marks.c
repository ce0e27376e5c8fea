#include "formats/jobs/marks/marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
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

/* Whether 1 stands for 100% of the figure. */
static bool is_fraction(const char *figure)
{
    static const char *const stems[] = { "top", "map", "mar", "agreement", "cosine", "drift" };
    for (int i = 0; i < SN_COUNT_OF(stems); i++)
        if (strstr(figure, stems[i]))
            return true;
    return false;
}

/* "map_drop=1" is meant as one point, and would allow any loss at all. */
static sn_status check_reach(const pass_mark *mark, bool is_minimum, const char *text,
                             sn_error *error)
{
    const bool is_percent = strchr(text, '%');
    /* Drift can pass 100%, and a minimum that is spelt out so fails where it can be seen. */
    const bool is_meant = is_percent && (is_minimum || strcmp(mark->figure, "drift") == 0);
    const bool is_in_reach = is_minimum ? mark->limit <= 1 : mark->limit < 1;
    if (!is_fraction(mark->figure) || is_in_reach || is_meant)
        return SN_OK;
    const char *flag = is_minimum ? "min" : "max";
    const char *fault = is_minimum ? "can never be met" : "allows anything";
    if (is_percent || mark->limit > 100)
        return sn_fail(error, SN_BAD_ARGUMENT, "--%s %s %s; give a mark below 100%%", flag, text,
                       fault);
    return sn_fail(error, SN_BAD_ARGUMENT, "--%s %s %s, as 1 stands for 100%%; type --%s %s%%",
                   flag, text, fault, flag, text);
}

static sn_status validate_mark(bool is_minimum, const char *text, const char *const *figures,
                               sn_error *error)
{
    const char *flag = is_minimum ? "min" : "max";
    pass_mark mark;
    if (!parse_mark(text, &mark))
        return sn_fail(error, SN_BAD_ARGUMENT, "--%s takes FIGURE=NUMBER, such as %s=0.5, not '%s'",
                       flag, figures[0], text);
    char known[512] = "";
    for (const char *const *figure = figures; *figure; figure++) {
        if (strcmp(*figure, mark.figure) == 0)
            return check_reach(&mark, is_minimum, text, error);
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
        status = validate_mark(are_minimums, marks.values[i], figures, error);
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
