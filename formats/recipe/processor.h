/* Hugging Face's image processors: what the files of this name share. */
#ifndef SN_RECIPE_PROCESSOR_H
#define SN_RECIPE_PROCESSOR_H

#include "formats/recipe/sources.h"

/* Whose code turns the keys into sizes. */
typedef enum {
    SN_SIZING_PLAIN,
    SN_SIZING_APERTUS,
    SN_SIZING_ARIA,
    SN_SIZING_CLIP,
    SN_SIZING_CONVNEXT,
    SN_SIZING_DETR,
    SN_SIZING_DONUT,
    SN_SIZING_DPT,
    SN_SIZING_EMU3,
    SN_SIZING_EOMT,
    SN_SIZING_GLPN,
    SN_SIZING_IDEFICS,
    SN_SIZING_JANUS,
    SN_SIZING_LEVIT,
    SN_SIZING_LLAVA,
    SN_SIZING_MASKFORMER,
    SN_SIZING_NOUGAT,
    SN_SIZING_OWLV2,
    SN_SIZING_PERCEIVER,
    SN_SIZING_PIXTRAL,
    SN_SIZING_POOLFORMER,
    SN_SIZING_PP_LCNET,
    SN_SIZING_PP_OCR_DET,
    SN_SIZING_PP_OCR_REC,
    SN_SIZING_SAM,
    SN_SIZING_SAPIENS2,
    SN_SIZING_SLANEXT,
    SN_SIZING_SWIN2SR,
    SN_SIZING_TEXTNET,
    SN_SIZING_VIDEO_LLAVA,
    SN_SIZING_VILT,
    SN_SIZING_YOLOS,
    SN_SIZING_ZOEDEPTH,
} sn_sizing;

/* Where a class leaves the common steps. A key for a step that it lacks does nothing. */
enum {
    SN_PROCESSOR_CROPS = 1 << 0, /* reads do_center_crop */
    SN_PROCESSOR_PADS = 1 << 1,  /* reads do_pad and pad_size */
    SN_PROCESSOR_NEVER_RESCALES = 1 << 2,
    SN_PROCESSOR_NEVER_NORMALIZES = 1 << 3,
    SN_PROCESSOR_TORCH = 1 << 4,            /* has no Pillow backend */
    SN_PROCESSOR_FLOATS = 1 << 5,           /* resizes floats */
    SN_PROCESSOR_ROUNDS = 1 << 6,           /* and then rounds them to levels */
    SN_PROCESSOR_RESCALES_FIRST = 1 << 7,   /* so it resizes floats, if it rescales at all */
    SN_PROCESSOR_NORMALIZES_FIRST = 1 << 8, /* likewise */
    SN_PROCESSOR_NO_ANTIALIAS = 1 << 9,
    SN_PROCESSOR_ALIGNS_CORNERS = 1 << 10,
    SN_PROCESSOR_ALWAYS_LINEAR = 1 << 11, /* whatever `resample` says */
    SN_PROCESSOR_BGR_FIRST = 1 << 12,     /* its statistics are in BGR order */
    SN_PROCESSOR_BGR_LAST = 1 << 13,      /* they are in RGB order */
};

typedef struct {
    const char *name;        /* without "ImageProcessor" */
    const char *model_types; /* that use it where the file names no class, with spaces between */
    sn_sizing sizing;
    unsigned traits;
    /* Members of a JSON object. A switch of the class's own must be here, even if it is off. */
    const char *defaults;
} sn_processor_class;

/* By its name as any version of transformers writes it. NULL if it is not implemented. */
const sn_processor_class *sn_find_processor_class(const char *name);
const sn_processor_class *sn_processor_class_for(const char *model_type);
/* Whether some class has this key. */
bool sn_is_processor_key(const char *key);

typedef struct {
    const sn_processor_class *class;
    const json_t *file;
    json_t *defaults;
    sn_preprocessing *out;
} sn_processor;

/* Each gives the file's value, or else the class's. A value of the wrong kind is refused. */
const json_t *sn_processor_value(const sn_processor *processor, const char *key);
bool sn_processor_switch(const sn_processor *processor, const char *key);
double sn_processor_number(const sn_processor *processor, const char *key); /* above 0, or 0 */
void sn_processor_refuse(const sn_processor *processor, const char *key);

/* Sets the fit and all that goes with it. */
void sn_read_processor_sizes(const sn_processor *processor);

#endif
