/* Every kind of output folder, with the sink that fills it. */
#ifndef SN_FORMATS_JOBS_SINKS_LIST_H
#define SN_FORMATS_JOBS_SINKS_LIST_H

/* They write in this order. Blurring and drawing come last, as they change the sample's image. */
#define SN_FOLDER_SINKS(EACH)                                                                      \
    EACH(SN_FOLDER_LABELS, sn_sink_labels), EACH(SN_FOLDER_RECORD, sn_sink_cases),                 \
        EACH(SN_FOLDER_SORTED, sn_sink_sorted), EACH(SN_FOLDER_TEXT, sn_sink_texts),               \
        EACH(SN_FOLDER_CROPS, sn_sink_crops), EACH(SN_FOLDER_CUTOUT, sn_sink_cutouts),             \
        EACH(SN_FOLDER_BLUR, sn_sink_blurred), EACH(SN_FOLDER_DRAW, sn_sink_drawings)

#define SN_KIND_OF(kind, sink) kind
#define SN_SINK_OF(kind, sink) sink

typedef enum { SN_FOLDER_SINKS(SN_KIND_OF), SN_FOLDER_KINDS } sn_folder_kind;

#endif
