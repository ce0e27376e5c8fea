/* TensorFlow's label maps: item { id: 1 name: "/m/01g317" display_name: "person" } */
#include <stdio.h>
#include <string.h>

#include "formats/labels/labels.h"

#define SEPARATORS " \t\r\n:,;"
#define MAX_NAME 512

typedef struct {
    int64_t id;
    char name[MAX_NAME], display_name[MAX_NAME];
} item;

/* Copies the next word, brace or quoted text, and returns what follows it. */
static const char *scan_token(const char *at, char token[MAX_NAME])
{
    for (at += strspn(at, SEPARATORS); *at == '#'; at += strspn(at, SEPARATORS))
        at += strcspn(at, "\r\n");
    size_t length = 0;
    if (*at == '"' || *at == '\'') {
        const char quote = *at++;
        for (; *at && *at != quote; at++) {
            at += at[0] == '\\' && at[1] != '\0';
            if (length < MAX_NAME - 1)
                token[length++] = *at;
        }
        token[length] = '\0';
        return at + (*at != '\0');
    }
    length = *at == '{' || *at == '}' ? 1 : strcspn(at, SEPARATORS "{}");
    snprintf(token, MAX_NAME, "%.*s", (int)length, at);
    return at + length;
}

sn_status sn_read_pbtxt_labels(const char *text, sn_label_list *list, sn_error *error)
{
    item current = { .id = -1 };
    char token[MAX_NAME];
    int depth = 0;
    sn_status status = SN_OK;
    while (status == SN_OK && *text) {
        text = scan_token(text, token);
        if (strcmp(token, "{") == 0) {
            depth++;
        } else if (strcmp(token, "}") == 0 && --depth == 0) {
            status = sn_label_list_set(
                list, current.id, current.display_name[0] ? current.display_name : current.name,
                error);
            current = (item){ .id = -1 };
        } else if (depth == 1 && strcmp(token, "id") == 0) {
            text = scan_token(text, token);
            current.id = sn_class_number(token);
        } else if (depth == 1 && strcmp(token, "name") == 0) {
            text = scan_token(text, current.name);
        } else if (depth == 1 && strcmp(token, "display_name") == 0) {
            text = scan_token(text, current.display_name);
        }
    }
    if (status == SN_OK && depth != 0)
        return sn_fail(error, SN_BAD_FILE, "the label map's braces do not match");
    return status;
}
