/* sennet similar: neighbours and groups of near-duplicates among saved embeddings. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/options/options.h"
#include "cli/terminal/print.h"
#include "formats/embeddings/embeddings.h"
#include "formats/results/numbers.h"

#define DEFAULT_TOP 10

static void print_neighbour(const cli_options *options, const char *name, double cosine)
{
    if (choice_is(options->format, "jsonl")) {
        fputs("{\"input\":", stdout);
        sn_text_write_json(stdout, name);
        printf(",\"score\":%s}\n", sn_score_text(cosine).text);
    } else {
        printf("%7.4f  ", cosine);
        sn_text_write_plain(stdout, name);
        putchar('\n');
    }
}

static exit_status list_neighbours(const cli_options *options, const sn_embeddings *embeddings)
{
    const sn_vectors *vectors = &embeddings->vectors;
    sn_error error;
    int64_t row;
    if (sn_embeddings_find(embeddings, options->to, &row, &error) != SN_OK)
        return report_error(&error);
    if (!sn_vector_has_direction(vectors, row)) {
        print_error("the vector of %s is zero or not finite, so nothing is near it", options->to);
        return EXIT_SOME_INPUTS_FAILED;
    }
    sn_neighbour *ranked = calloc((size_t)vectors->count, sizeof *ranked);
    if (!ranked)
        return report_no_memory();
    const int64_t count =
        sn_min(sn_rank_neighbours(vectors, row, ranked), options->top ? options->top : DEFAULT_TOP);
    for (int64_t i = 0; i < count; i++)
        print_neighbour(options, embeddings->names[ranked[i].row], ranked[i].cosine);
    free(ranked);
    return EXIT_OK;
}

/* `next` leads from each row to the next of its group, or to 0. Returns the group's size. */
static int64_t print_group(bool is_json, const char *const *names, const int64_t *next,
                           int64_t first)
{
    int64_t size = 0;
    for (int64_t row = first; size == 0 || row != 0; row = next[row], size++) {
        if (is_json) {
            fputs(size == 0 ? "{\"inputs\":[" : ",", stdout);
            sn_text_write_json(stdout, names[row]);
        } else {
            sn_text_write_plain(stdout, names[row]);
            putchar('\n');
        }
    }
    puts(is_json ? "]}" : "");
    return size;
}

static void print_groups(const cli_options *options, const sn_embeddings *embeddings,
                         const int64_t *groups, int64_t *next)
{
    const int64_t count = embeddings->vectors.count;
    for (int64_t row = count - 1; row > 0; row--) {
        if (groups[row] != row) {
            next[row] = next[groups[row]];
            next[groups[row]] = row;
        }
    }
    int64_t group_count = 0, grouped = 0;
    for (int64_t row = 0; row < count; row++) {
        if (groups[row] == row && next[row] != 0) {
            grouped +=
                print_group(choice_is(options->format, "jsonl"), embeddings->names, next, row);
            group_count++;
        }
    }
    fflush(stdout);
    print_note("%" PRId64 " of %" PRId64 " inputs are in %" PRId64 " group%s", grouped, count,
               group_count, group_count == 1 ? "" : "s");
}

static exit_status list_duplicates(const cli_options *options, const sn_embeddings *embeddings)
{
    const size_t count = (size_t)embeddings->vectors.count;
    int64_t *groups = calloc(2 * count + 1, sizeof *groups);
    if (!groups)
        return report_no_memory();
    sn_error error;
    const sn_status status = sn_group_duplicates(
        &embeddings->vectors, options->duplicates.value,
        options->threads ? options->threads : sn_cpu_count(), options->isa, groups, &error);
    if (status == SN_OK)
        print_groups(options, embeddings, groups, groups + count);
    free(groups);
    return status == SN_OK ? EXIT_OK : report_error(&error);
}

static void warn_of_unusable_rows(const sn_embeddings *embeddings)
{
    int64_t count = 0, first = 0;
    for (int64_t row = 0; row < embeddings->vectors.count; row++)
        if (!sn_vector_has_direction(&embeddings->vectors, row) && count++ == 0)
            first = row;
    if (count > 0)
        print_warning("vectors that are zero or not finite are left out: %" PRId64
                      ", the first being %s",
                      count, embeddings->names[first]);
}

exit_status command_similar(const cli_options *options)
{
    if ((options->to != NULL) == options->duplicates.given)
        return usage_error("give either --to NAME for an input's neighbours, or --duplicates X for "
                           "groups, such as --duplicates 0.95");
    if (options->top && !options->to)
        return usage_error("--top goes with --to; --duplicates prints every group");
    sn_embeddings embeddings;
    sn_error error;
    exit_status status;
    if (sn_embeddings_load(options->operands[0], &embeddings, &error) == SN_OK) {
        warn_of_unusable_rows(&embeddings);
        status = (options->to ? list_neighbours : list_duplicates)(options, &embeddings);
    } else {
        print_error("%s", error.message);
        status = error.status == SN_NO_MEMORY ? EXIT_CANNOT_RUN : EXIT_SOME_INPUTS_FAILED;
    }
    sn_embeddings_release(&embeddings);
    return status;
}
