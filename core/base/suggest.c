#include "core/base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define LONGEST_NAME 96

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters to add, drop, change or swap with a neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const int changed = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            cost[i][j] = smaller(changed, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void sn_suggestion_offer(sn_suggestion *nearest, const char *name)
{
    const int typed_length = (int)strnlen(nearest->typed, LONGEST_NAME);
    const int name_length = (int)strnlen(name, LONGEST_NAME);
    const int distance = edit_distance(nearest->typed, typed_length, name, name_length);
    const int shared = smaller(typed_length, name_length);
    const bool one_starts_other = shared >= 3 && !strncmp(nearest->typed, name, (size_t)shared);
    const bool is_close = one_starts_other || distance <= (typed_length + 2) / 3;
    if (is_close && (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}
