#include "core/base/sort.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t size;
    int (*compare)(const void *, const void *); /* or else the next */
    int (*compare_with)(const void *, const void *, void *);
    void *context;
    char *spare;
    size_t spare_count;
} sorter;

static inline int order(const sorter *s, const char *a, const char *b)
{
    return s->compare ? s->compare(a, b) : s->compare_with(a, b, s->context);
}

/* The usual sizes are moved without a call. */
static inline void move(char *to, const char *from, size_t size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 16)
        memcpy(to, from, 16);
    else
        memcpy(to, from, size);
}

static void merge_through_spare(const sorter *s, char *items, size_t left, size_t right)
{
    const size_t size = s->size;
    const char *a = memcpy(s->spare, items, left * size), *const a_end = a + left * size;
    const char *b = items + left * size, *const b_end = b + right * size;
    for (; a < a_end && b < b_end; items += size) {
        if (order(s, a, b) <= 0) {
            move(items, a, size);
            a += size;
        } else {
            move(items, b, size);
            b += size;
        }
    }
    memcpy(items, a, (size_t)(a_end - a));
}

static void reverse(char *begin, char *end)
{
    while (end - begin > 1) {
        const char first = *begin;
        *begin++ = *--end;
        *end = first;
    }
}

/* Merges two sorted runs that follow each other. */
static void merge(const sorter *s, char *items, size_t left, size_t right)
{
    if (left == 0 || right == 0)
        return;
    if (left <= s->spare_count) {
        merge_through_spare(s, items, left, right);
        return;
    }
    /* The left run's middle item goes to its place, and two smaller merges remain. */
    const size_t size = s->size, half = left / 2;
    char *const pivot = items + half * size, *const second = items + left * size;
    size_t smaller = 0;
    for (size_t most = right; smaller < most;) {
        const size_t middle = smaller + (most - smaller) / 2;
        if (order(s, pivot, second + middle * size) > 0)
            smaller = middle + 1;
        else
            most = middle;
    }
    reverse(pivot, second);
    reverse(second, second + smaller * size);
    reverse(pivot, second + smaller * size);
    merge(s, items, half, smaller);
    merge(s, pivot + (smaller + 1) * size, left - half - 1, right - smaller);
}

static void sort_run(const sorter *s, char *items, size_t count)
{
    if (count < 2)
        return;
    const size_t left = count / 2;
    sort_run(s, items, left);
    sort_run(s, items + left * s->size, count - left);
    merge(s, items, left, count - left);
}

static void sort(sorter s, void *items, size_t count)
{
    max_align_t nearby[32];
    const size_t wanted = count / 2 * s.size;
    char *allocated = wanted > sizeof nearby ? malloc(wanted) : NULL;
    s.spare = allocated ? allocated : (char *)nearby;
    s.spare_count = (allocated ? wanted : sizeof nearby) / s.size;
    sort_run(&s, items, count);
    free(allocated);
}

void sn_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    sort((sorter){ .size = size, .compare = compare }, items, count);
}

void sn_sort_with(void *items, size_t count, size_t size,
                  int (*compare)(const void *, const void *, void *), void *context)
{
    sort((sorter){ .size = size, .compare_with = compare, .context = context }, items, count);
}
