/* One repository in the cache that is shared with huggingface_hub:
 *
 *   models--OWNER--NAME/
 *     blobs/ETAG              a file's content; ETAG.incomplete until it is checked
 *     snapshots/COMMIT/FILE   a link to that, or the file itself without links
 *     refs/REVISION           the commit that a branch or a tag was last seen at
 *     .no_exist/COMMIT/FILE   there is no such file
 *     trees/COMMIT.json       the files, as huggingface_hub lists them
 *     .sennet/COMMIT.json     the files, as sennet lists them
 *   .locks/models--OWNER--NAME/ETAG.lock
 *
 * Every commit, etag, file and revision that is passed here must have been checked. */
#ifndef SN_HUB_CACHE_H
#define SN_HUB_CACHE_H

#include "core/sys/path.h"
#include "formats/hub/config.h"
#include "formats/hub/listing.h"

typedef struct {
    const sn_hub_config *config;
    char name[256]; /* models--OWNER--NAME */
} sn_hub_cache;

sn_hub_cache sn_hub_cache_of(const sn_hub_config *config, const char *repository);

sn_path sn_hub_cache_file(const sn_hub_cache *cache, const char *commit, const char *file);
sn_path sn_hub_cache_blob(const sn_hub_cache *cache, const char *etag);
sn_path sn_hub_cache_lock(const sn_hub_cache *cache, const char *etag);

/* What the cache knows of a revision: all its files if that was noted, and else those that it
 * holds. The commit is empty if the revision is unknown. */
sn_listing sn_hub_cache_recall(const sn_hub_cache *cache, const char *revision, sn_arena *arena);
bool sn_hub_cache_knows_absent(const sn_hub_cache *cache, const char *commit, const char *file);

/* These only save later questions, so a cache that cannot be written to is no failure. */
void sn_hub_cache_note_listing(const sn_hub_cache *cache, const sn_listing *listing);
void sn_hub_cache_note_revision(const sn_hub_cache *cache, const char *revision,
                                const char *commit);
void sn_hub_cache_note_absent(const sn_hub_cache *cache, const char *commit, const char *file);
/* Tells backup programs to leave the cache out. */
void sn_hub_cache_tag(const sn_hub_cache *cache);

/* Makes a blob appear in a snapshot. Without links, one that `is_new` is moved there, and any other
 * is copied, as other snapshots may lead to it. */
sn_status sn_hub_cache_place(const sn_hub_cache *cache, const char *etag, bool is_new,
                             const char *commit, const char *file, sn_error *error);

#endif
