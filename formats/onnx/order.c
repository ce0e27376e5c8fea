/* A depth-first topological sort with a stack of its own, as chains can be very long. */
#include "core/base/memory.h"
#include "formats/onnx/importer.h"

typedef enum { UNSEEN, WAITING, PLACED } progress;

typedef struct {
    sn_node *node;
    int next_slot;
} visit;

typedef struct {
    unsigned char *progress_by_value;
    visit *stack;
    sn_node **order;
    int64_t height, placed;
} sorter;

static void mark(sorter *sort, const sn_node *node, progress now)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i])
            sort->progress_by_value[node->out[i]->id] = (unsigned char)now;
}

static bool is_placed(const sorter *sort, const sn_node *node)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i])
            return sort->progress_by_value[node->out[i]->id] == PLACED;
    return false;
}

static void push(sorter *sort, sn_node *node)
{
    mark(sort, node, WAITING);
    sort->stack[sort->height++] = (visit){ node, 0 };
}

static sn_status place_with_producers(sorter *sort, sn_node *root, sn_error *error)
{
    push(sort, root);
    while (sort->height > 0) {
        visit *top = &sort->stack[sort->height - 1];
        if (top->next_slot == top->node->in_count + top->node->capture_count) {
            mark(sort, top->node, PLACED);
            sort->order[sort->placed++] = top->node;
            sort->height--;
            continue;
        }
        const sn_value *input = top->node->in[top->next_slot++];
        if (!input || !input->producer || sort->progress_by_value[input->id] == PLACED)
            continue;
        if (sort->progress_by_value[input->id] == WAITING)
            return sn_fail(error, SN_BAD_MODEL,
                           "the graph has a cycle: node \"%s\" (%s) needs \"%s\", which depends on "
                           "that node's own output",
                           sn_node_label(top->node), top->node->op->name, input->name);
        push(sort, input->producer);
    }
    return SN_OK;
}

sn_status sn_import_sort(sn_graph *graph, sn_arena *scratch, sn_error *error)
{
    int64_t count = 0;
    for (const sn_node *node = graph->first; node; node = node->next)
        count++;
    sorter sort = {
        .progress_by_value = sn_arena_array(scratch, graph->value_count, 1),
        .stack = sn_arena_array(scratch, count, sizeof(visit)),
        .order = sn_arena_array(scratch, count + 1, sizeof(sn_node *)),
    };
    if (!sort.progress_by_value || !sort.stack || !sort.order)
        return sn_fail_no_memory(error);
    for (sn_node *node = graph->first; node; node = node->next)
        if (!is_placed(&sort, node) && place_with_producers(&sort, node, error) != SN_OK)
            return error->status;

    graph->first = sort.order[0];
    graph->last = NULL;
    for (int64_t i = 0; i < count; i++) {
        sort.order[i]->previous = graph->last;
        sort.order[i]->next = sort.order[i + 1];
        graph->last = sort.order[i];
    }
    return SN_OK;
}
