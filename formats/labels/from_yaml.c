/* Labels in YAML: a dataset's `names`, or a bare list or map. */
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/labels/labels.h"

static const char *scalar_of(yaml_document_t *document, int id)
{
    const yaml_node_t *node = yaml_document_get_node(document, id);
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static const yaml_node_t *find_names(yaml_document_t *document, const yaml_node_t *root)
{
    if (root->type != YAML_MAPPING_NODE)
        return root;
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const char *key = scalar_of(document, pair->key);
        if (key && strcasecmp(key, "names") == 0)
            return yaml_document_get_node(document, pair->value);
    }
    return root;
}

static sn_status refuse(const yaml_node_t *names, sn_error *error)
{
    return sn_fail(error, SN_BAD_FILE,
                   "line %zu: `names` must be a list of names, or a map such as `0: person`",
                   names->start_mark.line + 1);
}

/* -1 unless the node is a class number without quotes. */
static int64_t plain_number(yaml_document_t *document, int id)
{
    const char *text = scalar_of(document, id);
    const bool is_plain =
        text && yaml_document_get_node(document, id)->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return is_plain ? sn_class_number(text) : -1;
}

/* Whether a map goes from names to numbers, as in `cat: 0` or `'10': 2`. */
static bool is_inverse(yaml_document_t *document, const yaml_node_t *map)
{
    bool has_text_key = false;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        if (plain_number(document, pair->value) < 0)
            return false;
        has_text_key |= plain_number(document, pair->key) < 0;
    }
    return has_text_key;
}

static sn_status read_names(yaml_document_t *document, const yaml_node_t *names,
                            sn_label_list *list, sn_error *error)
{
    sn_status status = SN_OK;
    if (names->type == YAML_SEQUENCE_NODE) {
        const yaml_node_item_t *first = names->data.sequence.items.start;
        for (int64_t i = 0; status == SN_OK && first + i < names->data.sequence.items.top; i++) {
            const char *name = scalar_of(document, first[i]);
            status = name ? sn_label_list_set(list, i, name, error) : refuse(names, error);
        }
        return status;
    }
    if (names->type != YAML_MAPPING_NODE)
        return refuse(names, error);
    const bool has_names_first = is_inverse(document, names);
    for (const yaml_node_pair_t *pair = names->data.mapping.pairs.start;
         status == SN_OK && pair < names->data.mapping.pairs.top; pair++) {
        const char *number = scalar_of(document, has_names_first ? pair->value : pair->key);
        const char *name = scalar_of(document, has_names_first ? pair->key : pair->value);
        if (!number || !name || sn_class_number(number) < 0)
            return refuse(names, error);
        status = sn_label_list_set(list, sn_class_number(number), name, error);
    }
    return status;
}

/* YAML forbids indenting with tabs. One becomes the indent that the file uses elsewhere. */
static const char *expand_tabs(sn_arena *arena, const char *text)
{
    const char *indented = strstr(text, "\n ");
    const size_t width = indented ? (size_t)sn_min((int64_t)strspn(indented + 1, " "), 8) : 2;
    if (!strstr(text, "\n\t"))
        return text;
    char *expanded = sn_arena_array(arena, (int64_t)strlen(text) + 1, width), *out = expanded;
    for (bool is_indent = true; expanded && *text; text++) {
        is_indent = *text == '\n' || (is_indent && *text == '\t');
        const size_t length = is_indent && *text == '\t' ? width : 1;
        memset(out, is_indent && *text == '\t' ? ' ' : *text, length);
        out += length;
    }
    return expanded;
}

sn_status sn_read_yaml_labels(const char *text, sn_label_list *list, sn_error *error)
{
    yaml_parser_t parser;
    yaml_document_t document;
    text = expand_tabs(&list->arena, text);
    if (!text || !yaml_parser_initialize(&parser))
        return sn_fail_no_memory(error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    sn_status status = SN_OK;
    if (yaml_parser_load(&parser, &document)) {
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        if (root)
            status = read_names(&document, find_names(&document, root), list, error);
        yaml_document_delete(&document);
    } else {
        status =
            sn_fail(error, SN_BAD_FILE, "line %zu is not valid YAML: %s",
                    parser.problem_mark.line + 1, parser.problem ? parser.problem : "no memory");
    }
    yaml_parser_delete(&parser);
    return status;
}
