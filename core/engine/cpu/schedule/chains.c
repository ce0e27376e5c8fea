/* A chain is a run of steps that take one band of lines through them all before the next. The
 * buffers between them then exist only as windows of a few lines, which stay in a thread's cache.
 * Each step computes what it would have alone, so the results are the same. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/schedule/lowering.h"

enum {
    MOST_LINKS = 12,
    /* Shorter bands spend more of their time on each step's overheads, so they are a last resort.
     */
    BEST_BAND_PIXELS = 192,
    FEWEST_BAND_PIXELS = 96,
    /* Neighbouring tasks both compute the lines that they share. */
    MOST_REPEATED_PERCENT = 6,
    /* Tasks take whole lines, which a low image cannot share out evenly. */
    MOST_UNEVEN_PERCENT = 15,
    /* Copies, pools and depthwise layers fall under this, and so do the thinnest GEMMs. */
    LIGHT_FLOPS_PER_BYTE = 16,
};

typedef struct {
    const sn_buffer *buffer;
    int64_t line_bytes, height;
    int64_t capacity, offset; /* lines, and bytes into the scratch */
} window;

typedef struct {
    sn_step links[MOST_LINKS];
    int link_count, window_count;
    window windows[MOST_LINKS]; /* from 1, as sn_buffer counts them */
    int64_t band_lines, task_lines, tasks_per_image;
    int64_t scratch_bytes;
} chain;

/* A task's progress, in lines of one image. */
typedef struct {
    int64_t next[MOST_LINKS], end[MOST_LINKS]; /* of each link's band */
    int64_t low[MOST_LINKS], high[MOST_LINKS]; /* that each window must hold for this band */
} cursor;

static const sn_step *last_link(const chain *c)
{
    return &c->links[c->link_count - 1];
}

static int window_of(const chain *c, const sn_buffer *buffer)
{
    for (int w = 1; w <= c->window_count; w++)
        if (c->windows[w].buffer == buffer)
            return w;
    return 0;
}

static int64_t first_line_read(const sn_step *link, int read, int64_t line)
{
    const sn_window_axis *halo = &link->bands.halo;
    return read > 0 ? line : sn_clamp(line * halo->stride - halo->pad_before, 0, halo->input);
}

static int64_t end_line_read(const sn_step *link, int read, int64_t end)
{
    const sn_window_axis *halo = &link->bands.halo;
    const int64_t last = sn_round_up(end, link->bands.grain) - 1;
    const int64_t reach = (halo->kernel - 1) * halo->dilation + 1;
    return read > 0 ? end
                    : sn_clamp(last * halo->stride - halo->pad_before + reach, 0, halo->input);
}

/* Works back from the last link's band to what each link must do first, and each window hold. */
static void plan_band(const chain *c, cursor *at, int64_t first, int64_t end, bool starts_task)
{
    at->low[0] = first;
    at->high[0] = end;
    for (int w = 1; w <= c->window_count; w++) {
        at->low[w] = c->windows[w].height;
        at->high[w] = 0;
    }
    for (int i = c->link_count - 1; i >= 0; i--) {
        const sn_step *link = &c->links[i];
        const int64_t grain = link->bands.grain;
        const int out = window_of(c, link->writes[0].buffer);
        at->next[i] = starts_task ? at->low[out] / grain * grain : at->end[i];
        at->end[i] = sn_min(sn_round_up(at->high[out], grain), link->bands.halo.output);
        at->end[i] = sn_max(at->end[i], at->next[i]);
        at->low[out] = sn_min(at->low[out], at->next[i]);
        at->high[out] = at->end[i];
        for (int read = 0; read < link->read_count; read++) {
            const int w = window_of(c, link->reads[read].buffer);
            if (w == 0)
                continue;
            at->low[w] = sn_min(at->low[w], first_line_read(link, read, at->next[i]));
            at->high[w] = sn_max(at->high[w], end_line_read(link, read, at->end[i]));
        }
    }
}

/* Moves the lines that are still needed to the start of a window that has no room for the band. */
static void slide(const window *w, char *memory, int64_t *start, int64_t low, int64_t high,
                  int64_t written)
{
    if (high - *start <= w->capacity)
        return;
    if (written > low)
        memmove(memory, memory + (low - *start) * w->line_bytes,
                (size_t)((written - low) * w->line_bytes));
    *start = low;
}

static void chain_task(const void *state, int64_t task, const sn_thread *given)
{
    const chain *c = state;
    const int64_t entry = task / c->tasks_per_image;
    const int64_t first = task % c->tasks_per_image * c->task_lines;
    const int64_t end = sn_min(first + c->task_lines, last_link(c)->bands.halo.output);
    uintptr_t origins[MOST_LINKS];
    int64_t starts[MOST_LINKS], written[MOST_LINKS] = { 0 };
    sn_thread thread = *given;
    thread.windows = origins;
    cursor at;
    for (int64_t line = first; line < end && !sn_must_stop(given); line += c->band_lines) {
        plan_band(c, &at, line, sn_min(line + c->band_lines, end), line == first);
        for (int i = 1; i <= c->window_count; i++) {
            const window *w = &c->windows[i];
            char *memory = thread.scratch + w->offset;
            starts[i] = line == first ? at.low[i] : starts[i];
            slide(w, memory, &starts[i], at.low[i], at.high[i], written[i]);
            written[i] = at.high[i];
            origins[i] =
                (uintptr_t)memory - (uintptr_t)((entry * w->height + starts[i]) * w->line_bytes);
        }
        for (int i = 0; i < c->link_count; i++) {
            const sn_step *link = &c->links[i];
            const int64_t top = entry * link->bands.halo.output;
            *thread.held = -1;
            if (at.next[i] < at.end[i])
                link->bands.run(link->state, top + at.next[i], top + at.end[i], &thread);
        }
    }
}

static bool fits_cache(const sn_cpu *cpu, const chain *c)
{
    int64_t footprint = 0;
    for (const sn_step *link = c->links; link <= last_link(c); link++)
        footprint += link->bands.weight_bytes;
    for (int w = 1; w <= c->window_count; w++)
        footprint += c->windows[w].capacity * c->windows[w].line_bytes;
    return footprint <= cpu->target.l2_bytes * 3 / 4;
}

/* Walks one image without computing it, to size the windows. Returns the work that is done, which
 * is infinite if they outgrow the cache. */
static double rehearse(const sn_cpu *cpu, chain *c)
{
    const int64_t height = last_link(c)->bands.halo.output;
    double work = 0;
    cursor at;
    for (int w = 1; w <= c->window_count; w++)
        c->windows[w].capacity = 0;
    for (int64_t first = 0; first < height; first += c->task_lines) {
        const int64_t end = sn_min(first + c->task_lines, height);
        for (int64_t line = first; line < end; line += c->band_lines) {
            plan_band(c, &at, line, sn_min(line + c->band_lines, end), line == first);
            for (int w = 1; w <= c->window_count; w++)
                c->windows[w].capacity = sn_max(c->windows[w].capacity, at.high[w] - at.low[w]);
            if (!fits_cache(cpu, c))
                return INFINITY;
            for (int i = 0; i < c->link_count; i++)
                work += (double)c->links[i].flops * (double)(at.end[i] - at.next[i]) /
                        (double)c->links[i].bands.halo.output;
        }
    }
    return work;
}

static bool takes_lines_of(const window *w, const sn_access *access, int64_t height)
{
    return access->line_bytes == w->line_bytes && height == w->height;
}

/* Every link but the last must write a buffer that nothing outside the steps `first` to `last`
 * touches, and all must agree on its lines. */
static bool find_windows(chain *c, int first, int last)
{
    const sn_buffer *result = last_link(c)->writes[0].buffer;
    c->window_count = 0;
    for (const sn_step *link = c->links; link <= last_link(c); link++) {
        const sn_bands *bands = &link->bands;
        for (int read = 0; read < link->read_count; read++) {
            const int w = window_of(c, link->reads[read].buffer);
            const int64_t height = read == 0 ? bands->halo.input : bands->halo.output;
            if (link->reads[read].buffer == result ||
                (w > 0 && !takes_lines_of(&c->windows[w], &link->reads[read], height)))
                return false;
        }
        const sn_buffer *buffer = link->writes[0].buffer;
        if (link == last_link(c))
            return true;
        if (buffer == result || buffer->first_step < first || buffer->last_step > last ||
            (int64_t)buffer->size != bands->batch * bands->halo.output * bands->line_bytes)
            return false;
        if (window_of(c, buffer) == 0)
            c->windows[++c->window_count] =
                (window){ buffer, bands->line_bytes, bands->halo.output, 0, 0 };
        if (!takes_lines_of(&c->windows[window_of(c, buffer)], link->writes, bands->halo.output))
            return false;
    }
    return true;
}

/* Whether a link does so little with the buffer that it waits even for the second-level cache, or
 * for the lines that it shares with another thread. */
static bool has_light_link(const chain *c, const sn_buffer *buffer)
{
    for (const sn_step *link = c->links; link <= last_link(c); link++) {
        const bool touches = link->writes[0].buffer == buffer ||
                             (link->read_count > 0 && link->reads[0].buffer == buffer);
        if (touches && link->flops < LIGHT_FLOPS_PER_BYTE * (int64_t)buffer->size)
            return true;
    }
    return false;
}

static int64_t smallest_chained_bytes(const sn_cpu *cpu)
{
    return cpu->target.l2_bytes / 16;
}

static bool gains_from_window(const sn_cpu *cpu, const chain *c, const sn_buffer *buffer)
{
    const int64_t share = (int64_t)buffer->size / cpu->threads;
    return share >
           (has_light_link(c, buffer) ? smallest_chained_bytes(cpu) : cpu->target.l2_bytes / 2);
}

static bool keeps_threads_busy(const sn_cpu *cpu, const chain *c)
{
    const sn_bands *bands = &last_link(c)->bands;
    const int64_t turns = sn_divide_up(bands->batch * c->tasks_per_image, cpu->threads);
    const int64_t most_lines = turns * sn_min(c->task_lines, bands->halo.output);
    return 100 * most_lines * cpu->threads <=
           (100 + MOST_UNEVEN_PERCENT) * bands->batch * bands->halo.output;
}

/* The bytes that the chain would keep from leaving the cache. */
static int64_t saved_bytes(const sn_cpu *cpu, const chain *c)
{
    int64_t saved = 0;
    for (int w = 1; w <= c->window_count; w++)
        if (gains_from_window(cpu, c, c->windows[w].buffer))
            saved += (int64_t)c->windows[w].buffer->size;
    return saved;
}

/* Returns false if bands of that length do not pay. */
static bool plan_bands(const sn_cpu *cpu, chain *c, int64_t band_pixels)
{
    const sn_step *last = last_link(c);
    const int64_t batch = last->bands.batch, height = last->bands.halo.output;
    const int64_t parts = batch % cpu->threads == 0 ? 1 : cpu->threads;
    c->band_lines = sn_round_up(sn_divide_up(band_pixels, last->bands.width), last->bands.grain);
    c->task_lines = sn_round_up(sn_divide_up(height, parts), last->bands.grain);
    c->tasks_per_image = sn_divide_up(height, c->task_lines);
    if (!keeps_threads_busy(cpu, c))
        return false;

    double needed_work = 0;
    c->scratch_bytes = 0;
    for (const sn_step *link = c->links; link <= last; link++) {
        needed_work += (double)link->flops;
        c->scratch_bytes = sn_max(c->scratch_bytes, sn_round_up(link->scratch_bytes, SN_ALIGNMENT));
    }
    if (rehearse(cpu, c) > needed_work * (1 + MOST_REPEATED_PERCENT / 100.0))
        return false;
    for (window *w = &c->windows[1]; w <= &c->windows[c->window_count]; w++)
        w->offset = sn_reserve(&c->scratch_bytes, w->capacity * w->line_bytes);
    return true;
}

/* With the longest bands that fit. Returns its worth, which is about the bytes that it saves, or 0
 * if that would be below `least`. */
static int64_t plan_chain(const sn_cpu *cpu, chain *c, int64_t least)
{
    const int64_t eighth = saved_bytes(cpu, c) / 8;
    int64_t worth = 8 * eighth;
    for (int64_t pixels = BEST_BAND_PIXELS; pixels >= FEWEST_BAND_PIXELS && worth >= least;
         pixels /= 2, worth -= eighth)
        if (plan_bands(cpu, c, pixels))
            return worth;
    return 0;
}

static bool reads_any_link(const sn_step *step, const chain *c)
{
    for (int read = 0; read < step->read_count; read++)
        for (int i = 0; i < c->link_count; i++)
            if (step->reads[read].buffer == c->links[i].writes[0].buffer)
                return true;
    return false;
}

/* A step that only prepares, such as one that packs weights, can run before the chain instead of
 * between its links. */
static bool only_prepares(const sn_step *step)
{
    return step->kind == SN_STEP_TUNED && !step->result;
}

/* What is best to do with the steps from one on. */
typedef struct {
    int end;       /* the step after the chain that starts here, or 0 for none */
    int64_t worth; /* of that chain and all later ones */
} choice;

/* Returns false if the step can neither join the chain nor run before it. */
static bool extend(chain *c, const sn_step *step)
{
    if (c->link_count > 0 && only_prepares(step) && !reads_any_link(step, c))
        return true;
    if (c->link_count == MOST_LINKS || !step->bands.run ||
        (c->link_count > 0 && step->bands.batch != c->links[0].bands.batch))
        return false;
    c->links[c->link_count++] = *step;
    return true;
}

/* The longest chain may end at a large buffer, where a shorter one would leave that to the next. So
 * the choices are made from the last step back. */
static void choose_chain(const sn_lowering *lowering, int first, choice *choices, chain *trial)
{
    const sn_schedule *schedule = lowering->schedule;
    const sn_step *head = &schedule->steps[first];
    choices[first] = (choice){ 0, choices[first + 1].worth };
    if (!head->bands.run ||
        (int64_t)head->writes[0].buffer->size <= smallest_chained_bytes(lowering->cpu))
        return;
    int ends[MOST_LINKS];
    trial->link_count = 0;
    for (int i = first; i < schedule->step_count; i++) {
        const int links = trial->link_count;
        if (!extend(trial, &schedule->steps[i]))
            break;
        if (trial->link_count > links)
            ends[links] = i + 1;
    }
    /* The longest go first, as few of the others can then be worth a rehearsal. */
    for (; trial->link_count > 1; trial->link_count--) {
        const int end = ends[trial->link_count - 1];
        if (!find_windows(trial, first, end - 1))
            continue;
        /* A tie goes to the shorter chain, or to none. */
        const int64_t to_win = choices[first].worth + (choices[first].end == 0);
        const int64_t least = sn_max(to_win - choices[end].worth, 1);
        const int64_t worth = plan_chain(lowering->cpu, trial, least);
        if (worth > 0)
            choices[first] = (choice){ end, worth + choices[end].worth };
    }
}

static void plan_chosen_chain(const sn_lowering *lowering, int first, int end, chain *c)
{
    c->link_count = 0;
    for (int i = first; i < end; i++)
        extend(c, &lowering->schedule->steps[i]);
    find_windows(c, first, end - 1);
    plan_chain(lowering->cpu, c, 1);
}

static sn_step step_for(sn_arena *arena, const chain *c)
{
    int most_reads = 0;
    for (int i = 0; i < c->link_count; i++)
        most_reads += c->links[i].read_count;
    sn_access *reads = sn_arena_array(arena, most_reads, sizeof *reads);
    sn_step step = *last_link(c);
    step.node = c->links[0].node;
    step.task = chain_task;
    step.state = sn_arena_copy(arena, c, sizeof *c);
    step.task_count = step.bands.batch * c->tasks_per_image;
    step.scratch_bytes = c->scratch_bytes;
    step.reads = reads;
    step.read_count = 0;
    step.writes[0].buffer->donor =
        NULL; /* other tasks may still need the lines that it would take */
    for (int i = c->link_count - 1; i >= 0 && !arena->failed; i--) {
        const sn_step *link = &c->links[i];
        for (int read = 0; read < link->read_count; read++)
            if (window_of(c, link->reads[read].buffer) == 0)
                reads[step.read_count++] = link->reads[read];
        if (link == last_link(c))
            continue;
        link->writes[0].buffer->window = window_of(c, link->writes[0].buffer);
        link->writes[0].buffer->donor = NULL;
        if (!strstr(step.kernel, link->kernel))
            step.kernel = sn_arena_format(arena, "%s+%s", link->kernel, step.kernel);
        if (link->node != link[1].node)
            step.ops = sn_arena_format(arena, "%s+%s", link->ops, step.ops);
        step.flops += link->flops;
        step.parameters += link->parameters;
    }
    return step;
}

void sn_form_chains(sn_lowering *lowering)
{
    sn_schedule *schedule = lowering->schedule;
    sn_arena *scratch = lowering->planning->host->scratch;
    const sn_arena_mark mark = sn_arena_save(scratch);
    chain *c = sn_arena_array(scratch, 1, sizeof *c);
    choice *choices = sn_arena_array(scratch, schedule->step_count + 1, sizeof *choices);
    lowering->arena->failed |= !c || !choices;
    for (int i = schedule->step_count - 1; i >= 0 && !lowering->arena->failed; i--)
        choose_chain(lowering, i, choices, c);
    int kept = 0;
    for (int i = 0; i < schedule->step_count && !lowering->arena->failed;) {
        const int end = choices[i].end;
        if (end == 0) {
            schedule->steps[kept++] = schedule->steps[i++];
            continue;
        }
        plan_chosen_chain(lowering, i, end, c);
        for (; i < end; i++)
            if (only_prepares(&schedule->steps[i]))
                schedule->steps[kept++] = schedule->steps[i];
        schedule->steps[kept++] = step_for(lowering->arena, c);
    }
    schedule->step_count = kept;
    sn_arena_rewind(scratch, mark);
}
