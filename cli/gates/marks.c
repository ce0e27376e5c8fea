/* Pass marks: --min FIGURE=X and --max FIGURE=X. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/gates/gate.h"
#include "cli/terminal/print.h"
#include "core/base/phrase.h"

typedef struct {
    char figure[64];
    double limit;
} pass_mark;

static const char *const flags[] = { "min", "max" };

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

static exit_status validate_mark(const char *flag, const char *text, const char *const *figures)
{
    pass_mark mark;
    if (!parse_mark(text, &mark))
        return usage_error("--%s takes FIGURE=NUMBER, such as %s=0.5, not '%s'", flag, figures[0],
                           text);
    char known[512] = "";
    for (const char *const *figure = figures; *figure; figure++) {
        if (strcmp(*figure, mark.figure) == 0)
            return EXIT_OK;
        sn_text_append(known, sizeof known, "%s%s", *known ? ", " : "", *figure);
    }
    return usage_error("--%s %s: there is no figure '%s' here; there are %s", flag, text,
                       mark.figure, known);
}

exit_status marks_validate(const cli_options *options, const char *const *figures)
{
    exit_status status = EXIT_OK;
    for (int f = 0; f < COUNT_OF(flags); f++)
        for (int i = 0; i < options_count(options, flags[f]) && status == EXIT_OK; i++)
            status = validate_mark(flags[f], options_nth(options, flags[f], i), figures);
    return status;
}

static void apply_mark(const pass_mark *mark, bool is_minimum, sn_report *report)
{
    char name[128];
    snprintf(name, sizeof name, "%s %s %g", mark->figure, is_minimum ? ">=" : "<=", mark->limit);
    double value;
    if (!sn_report_figure(report, mark->figure, &value)) {
        gate_add_check(report, name, false, "there was nothing to measure it on");
        return;
    }
    /* Both are false for NaN. */
    const bool passed = is_minimum ? value >= mark->limit : value <= mark->limit;
    gate_add_check(report, name, passed, "%s is %.7g", mark->figure, value);
}

void marks_apply(const cli_options *options, sn_report *report)
{
    for (int f = 0; f < COUNT_OF(flags); f++) {
        for (int i = 0; i < options_count(options, flags[f]); i++) {
            pass_mark mark;
            if (parse_mark(options_nth(options, flags[f], i), &mark))
                apply_mark(&mark, f == 0, report);
        }
    }
}

bool marks_given(const cli_options *options)
{
    return options_has(options, "min") || options_has(options, "max");
}
