#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "sennet_task.h"

const char *sn_labels_name(const sn_labels *labels, int index)
{
    return labels && index >= 0 && index < labels->count ? labels->names[index] : NULL;
}

static int find_name(const sn_labels *labels, const char *text,
                     int (*compare)(const char *, const char *))
{
    for (int index = 0; labels && index < labels->count; index++)
        if (labels->names[index] && compare(labels->names[index], text) == 0)
            return index;
    return -1;
}

int sn_labels_find(const sn_labels *labels, const char *text)
{
    int index = find_name(labels, text, strcmp);
    if (index < 0)
        index = find_name(labels, text, strcasecmp);
    const size_t digits = strspn(text, "0123456789");
    if (index < 0 && digits > 0 && digits <= 9 && text[digits] == '\0')
        index = (int)strtol(text, NULL, 10);
    return index;
}
