#include "cli/terminal/progress.h"

#include <inttypes.h>

#include "cli/terminal/print.h"
#include "core/base/phrase.h"
#include "core/sys/clock.h"
#include "core/sys/terminal.h"

#define SECONDS_BETWEEN_LINES 0.1
#define BAR_WIDTH 20

static sn_phrase duration(double seconds)
{
    const int64_t whole = (int64_t)seconds;
    if (seconds < 60)
        return sn_phrase_format("%.1f s", seconds);
    if (seconds < 3600)
        return sn_phrase_format("%d min %d s", (int)(whole / 60), (int)(whole % 60));
    return sn_phrase_format("%" PRId64 " h %d min", whole / 3600, (int)(whole / 60 % 60));
}

/* ", 3 failed", or nothing for none. */
static sn_phrase if_any(int64_t count, const char *what)
{
    return count > 0 ? sn_phrase_format(", %" PRId64 " %s", count, what) : (sn_phrase){ "" };
}

static double rate_of(const progress *p, double now)
{
    return now > p->started ? (double)(p->done - p->reused) / (now - p->started) : 0;
}

void progress_start(progress *p, const char *noun, int64_t total)
{
    const double now = sn_clock_seconds();
    *p = (progress){
        .noun = noun,
        .unit = "",
        .total = total,
        .has_line = total != 1 && obeys_escapes(stderr) && !print_is_quiet(),
        .started = now,
        .last_shown = now,
    };
}

void progress_count(progress *p, const sn_record *record, bool is_reused)
{
    p->done++;
    p->reused += is_reused;
    p->failed += !record->result;
    p->failed_in_model += sn_record_failed_in_model(record);
    if (record->result && sn_task_finds_objects(record->result->task)) {
        p->counts_objects = true;
        p->objects += record->result->detection_count;
        p->with_objects += record->result->detection_count > 0;
        p->truncated += record->result->is_truncated;
    }
    /* Reading earlier results is no part of the rate. */
    if (p->reused == p->done)
        p->started = sn_clock_seconds();
}

void progress_show(progress *p)
{
    if (!p->has_line)
        return;
    const double now = sn_clock_seconds();
    if (now - p->last_shown < SECONDS_BETWEEN_LINES)
        return;
    p->last_shown = now;
    p->line_is_shown = true;

    const double rate = rate_of(p, now);
    sn_phrase line;
    if (p->total > 0) {
        const int filled = (int)(BAR_WIDTH * p->done / p->total);
        line = sn_phrase_format("[%.*s%*s] %" PRId64 "/%" PRId64 "%s, %.1f%s/s, %s left%s", filled,
                                "####################", BAR_WIDTH - filled, "", p->done, p->total,
                                p->unit, rate, p->unit,
                                rate > 0 ? duration((double)(p->total - p->done) / rate).text : "?",
                                if_any(p->failed, "failed").text);
    } else {
        line = sn_phrase_format("%" PRId64 " %s, %.1f/s%s", p->done, p->noun, rate,
                                if_any(p->failed, "failed").text);
    }
    if (p->title)
        line = sn_phrase_format("%s %s", p->title, line.text);
    /* A line that wraps cannot be drawn over. */
    fprintf(stderr, "\r%.*s\033[K", sn_terminal_measure(stderr).columns - 1, line.text);
    fflush(stderr);
}

void progress_hide(progress *p)
{
    if (!p->line_is_shown)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    p->line_is_shown = false;
}

void progress_summarize(progress *p, const char *skipped)
{
    progress_hide(p);
    if (p->truncated > 0)
        print_warning("--max-det left objects out of %" PRId64 " of the %s", p->truncated, p->noun);
    if (p->done == 1 && *skipped)
        print_note("%s", skipped);
    if (p->done == 1)
        return;
    const double now = sn_clock_seconds();
    sn_phrase found = { "" };
    if (p->counts_objects)
        found = sn_phrase_format("; %" PRId64 " detections in %" PRId64 " of them", p->objects,
                                 p->with_objects);
    print_note("%" PRId64 " %s in %s (%.1f/s)%s%s%s%s%s", p->done, p->noun,
               duration(now - p->started).text, rate_of(p, now),
               if_any(p->reused, "from the earlier run").text, if_any(p->failed, "failed").text,
               found.text, *skipped ? "; " : "", skipped);
}

void progress_summarize_tracks(const sn_tracker *tracker)
{
    if (!tracker)
        return;
    const sn_track_tally *tallies;
    const int count = sn_tracker_tallies(tracker, &tallies);
    sn_phrase classes = { "" };
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        if (tallies[i].count > 0)
            sn_text_append(classes.text, sizeof classes.text, "%s %" PRId64 " %s",
                           total > 0 ? "," : ":", tallies[i].count, tallies[i].label);
        total += tallies[i].count;
    }
    print_note("tracked %" PRId64 " %s%s", total, total == 1 ? "object" : "objects", classes.text);
}
