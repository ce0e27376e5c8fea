/* The files of a repository at one commit, and which of them make up a model. */
#ifndef SN_HUB_LISTING_H
#define SN_HUB_LISTING_H

#include "formats/hub/name.h"

/* Zeroed, it is empty and not whole. */
typedef struct {
    char commit[SN_COMMIT_LENGTH + 1];
    const char **files; /* with forward slashes; they may be unsafe */
    int count;
    bool is_whole; /* else there may be other files */
} sn_listing;

/* Reads the Hub's description of a model: its "sha" and its "siblings". */
sn_status sn_listing_parse(const char *text, size_t size, sn_arena *arena, sn_listing *out,
                           sn_error *error);
/* The least that sn_listing_parse reads back, for the caller to free. NULL when out of memory. */
char *sn_listing_to_text(const sn_listing *listing);
/* Keeps `file` itself. False when out of memory. */
bool sn_listing_add(sn_listing *listing, sn_arena *arena, const char *file);
bool sn_listing_has(const sn_listing *listing, const char *file);

/* Where the listing is from, for messages that say what to type: `before`, a file, then `after`. */
typedef struct {
    const char *before, *after;
} sn_listing_place;

/* How many ONNX files lie in or under `folder`, which is "" for the top. */
int sn_listing_count_models(const sn_listing *listing, const char *folder);
/* The model that is meant by `wanted`, which is a file, a folder, or "" for the top: that file, the
 * folder's only ONNX file, or the one with the usual name. */
sn_status sn_listing_choose(const sn_listing *listing, const char *wanted, sn_listing_place place,
                            const char **out, sn_error *error);

enum { SN_MOST_SIDE_FILES = 9 };

/* The paths at which a setup looks for the side files of `model`. The first is its recipe. Returns
 * how many there are, or 0 when out of memory. */
int sn_side_files_of(const char *model, sn_arena *arena, const char *out[SN_MOST_SIDE_FILES]);

#endif
