/* The table of settings: their names, and how their text becomes part of a recipe. */
#ifndef SN_RECIPE_SETTINGS_H
#define SN_RECIPE_SETTINGS_H

#include "core/base/arena.h"
#include "sennet_recipe.h"

#define SN_MAX_SETTINGS 80

typedef enum { SN_DEPTH_AUTO, SN_DEPTH_8, SN_DEPTH_FULL } sn_bit_depth;

/* What settings are parsed into. */
typedef struct {
    sn_recipe recipe;
    double crop_share; /* the crop's side over the short side; 0 if unused */
    sn_decode_options decoding;
    sn_bit_depth bit_depth;
} sn_resolved;

typedef enum {
    SN_KIND_TEXT, /* not parsed here */
    SN_KIND_HEAD,
    SN_KIND_PRESET,
    SN_KIND_SWITCH,
    SN_KIND_CHOICE,
    SN_KIND_INTEGER,
    SN_KIND_NUMBER,
    SN_KIND_SHARE,    /* a double */
    SN_KIND_CHANNELS, /* one number for all channels, or one for each */
    SN_KIND_PAIR,     /* "WxH" or "N", into two ints that lie side by side */
    SN_KIND_PAD,
    SN_KIND_ALPHA, /* an sn_alpha */
    SN_KIND_RANGE, /* "LOW,HIGH", into two doubles */
    SN_KIND_BANDS, /* one, three or four ints */
} sn_setting_kind;

typedef struct {
    const char *name, *argument, *help;
    sn_setting_kind kind;
    size_t offset;              /* in sn_resolved */
    const char *fallback;       /* the default, or NULL */
    double low, high;           /* for numbers */
    const char *const *choices; /* in the order of their enum, up to a NULL */
} sn_setting;

struct sn_settings {
    sn_arena arena;
    const char *values[SN_MAX_SETTINGS];
    struct {
        const char *path;
        sn_settings *settings;
    } stages[SN_MAX_LATER_STAGES];
    int stage_count;
    /* Of a stage that a recipe file lists: its object there, and the file's path. Else NULL. */
    const char *recipe_json, *recipe_path;
};

/* Unless `target` has stages already. `source` may be NULL. */
sn_status sn_settings_copy_stages(sn_settings *target, const sn_settings *source, sn_error *error);

int sn_setting_count(void);
const sn_setting *sn_setting_by_index(int index);
int sn_setting_find(const char *name); /* or -1 */
sn_setting_group sn_setting_group_of(int index);

/* The message names the flag, and says what it takes. */
sn_status sn_setting_parse(const sn_setting *setting, const char *text, sn_resolved *out,
                           sn_error *error);
/* How many bytes of sn_resolved the setting fills. */
size_t sn_setting_size(const sn_setting *setting);

/* A preset's settings, as "name=value name=value". NULL if there is no such preset. */
const char *sn_preset_settings(const char *name);
/* The score from which its family reports an object, or NULL. `name` may be NULL. */
const char *sn_preset_conf(const char *name);

#endif
