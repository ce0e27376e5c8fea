#include "formats/onnx/scope.h"

bool sn_scope_bind(sn_scope *scope, const char *name, sn_symbol binding)
{
    sn_symbol *kept = sn_arena_copy(&scope->arena, &binding, sizeof binding);
    return kept && sn_map_put_name(&scope->bindings, &scope->arena, name, kept);
}

sn_symbol *sn_scope_own(const sn_scope *scope, const char *name)
{
    return sn_map_get_name(&scope->bindings, name);
}

/* -1 when out of memory. */
static int capture_slot(sn_capture_list *captures, sn_value *outer)
{
    const int *known = sn_map_get(&captures->slots, &outer->id, sizeof outer->id);
    if (known)
        return *known;
    int *slot = sn_arena_copy(captures->arena, &captures->count, sizeof *slot);
    sn_value **values =
        sn_arena_grow(captures->arena, captures->values, captures->count, sizeof(sn_value *));
    if (!slot || !values ||
        !sn_map_put(&captures->slots, captures->arena, &outer->id, sizeof outer->id, slot))
        return -1;
    values[captures->count++] = outer;
    captures->values = values;
    return *slot;
}

static sn_value *make_inner_value(sn_level *level, const sn_symbol *outer)
{
    if (sn_is_constant(outer->value) && !outer->is_overridable) {
        sn_value *repeated =
            sn_graph_add_constant(level->graph, outer->value->name, &outer->value->tensor);
        if (repeated)
            repeated->is_lasting = true;
        return repeated;
    }
    sn_value *inner = sn_graph_add_value(level->graph, outer->value->name);
    const int slot = capture_slot(level->captures, outer->value);
    return slot >= 0 && sn_graph_add_capture(level->graph, inner, slot) ? inner : NULL;
}

/* A value from further out passes through every level on its way. */
static const sn_symbol *bring_in(sn_level *level, const sn_symbol *binding)
{
    if (binding->level == level || !binding->value)
        return binding;
    const sn_symbol *outer = bring_in(level->outer, binding);
    if (!outer)
        return NULL;
    const int *id = &outer->value->id;
    sn_symbol *inner = sn_map_get(&level->brought_in, id, sizeof *id);
    if (inner)
        return inner;
    inner = sn_arena_alloc(&level->arena, sizeof *inner);
    if (!inner)
        return NULL;
    *inner = (sn_symbol){ .value = make_inner_value(level, outer), .level = level };
    return inner->value && sn_map_put(&level->brought_in, &level->arena, id, sizeof *id, inner)
               ? inner
               : NULL;
}

const sn_symbol *sn_scope_find(const sn_scope *scope, const char *name, bool *no_memory)
{
    const sn_symbol *found = NULL;
    for (const sn_scope *around = scope; around && !found; around = around->outer)
        found = sn_scope_own(around, name);
    const sn_symbol *here = found ? bring_in(scope->level, found) : NULL;
    *no_memory = found && !here;
    return here;
}
