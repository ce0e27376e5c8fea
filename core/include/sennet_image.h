/* Pixels in memory: resizing them, turning them into tensors and back, and drawing on them.
 * Image files are in sennet_codec.h, and conventions in sennet.h. */
#ifndef SENNET_IMAGE_H
#define SENNET_IMAGE_H

#include "sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Pixels ---- */

/* Channels are interleaved, and alpha is not premultiplied. In a float format 1.0 is white. */
typedef enum {
    SN_PIXELS_RGB,
    SN_PIXELS_RGBA,
    SN_PIXELS_GRAY,
    SN_PIXELS_RGB_FLOAT,
    SN_PIXELS_RGBA_FLOAT,
    SN_PIXELS_GRAY_FLOAT,
} sn_pixel_format;

#define SN_MAX_IMAGE_SIDE (1 << 24)

/* A view of someone else's memory. A function writes through it only where it says so. */
typedef struct {
    void *data; /* the top left pixel */
    int width, height;
    sn_pixel_format format;
    ptrdiff_t stride; /* bytes from a row to the one below it: 0 for dense, negative for flipped */
} sn_pixels;

SN_API int sn_pixel_channels(sn_pixel_format format);
SN_API size_t sn_pixel_size(sn_pixel_format format); /* bytes */
SN_API void *sn_pixels_row(const sn_pixels *pixels, int y);
/* The part of a rectangle that lies inside `pixels`, which may be empty. Nothing is copied. */
SN_API sn_pixels sn_pixels_crop(const sn_pixels *pixels, int x, int y, int width, int height);
/* The same memory with the last row first, as OpenGL and Unity textures have it. */
SN_API sn_pixels sn_pixels_flip(const sn_pixels *pixels);
/* Writes `source` into a `target` of the same size, in the target's format. Grey is BT.601 luma,
 * a missing alpha is opaque, and an unwanted one is dropped. */
SN_API sn_status sn_pixels_copy(const sn_pixels *source, const sn_pixels *target, sn_error *error);

/* Pixels that own their memory. Keep one and use it again: its memory only ever grows, which
 * saves the page faults of a fresh buffer for each picture. */
typedef struct sn_image sn_image;

/* Starts with no pixels. */
SN_API sn_status sn_image_create(const sn_allocator *allocator, sn_image **out, sn_error *error);
SN_API void sn_image_destroy(sn_image *image);
/* Dense. Valid until the image is next reshaped, by any function. */
SN_API sn_pixels sn_image_pixels(const sn_image *image);
/* Leaves the pixels' values undefined. */
SN_API sn_status sn_image_reshape(sn_image *image, int width, int height, sn_pixel_format format,
                                  sn_error *error);
/* Reshapes `image` and copies `source`, which must lie outside it. */
SN_API sn_status sn_image_assign(sn_image *image, const sn_pixels *source, sn_pixel_format format,
                                 sn_error *error);
/* Converts the pixels where they lie, as sn_pixels_copy would. A format whose pixels are larger
 * changes nothing. */
SN_API void sn_image_narrow(sn_image *image, sn_pixel_format format);
/* Undoes an EXIF orientation. A value outside 2 to 8 changes nothing. */
SN_API sn_status sn_image_orient(sn_image *image, int orientation, sn_error *error);

/* ---- Resizing ---- */

typedef enum {
    SN_FILTER_LINEAR,  /* OpenCV's: two neighbours on each axis, no antialiasing */
    SN_FILTER_NEAREST, /* OpenCV's: the pixel at floor(i * in / out) */
    SN_FILTER_AREA,    /* OpenCV's */
    /* These six are Pillow's, which widen as the image shrinks. */
    SN_FILTER_BILINEAR,
    SN_FILTER_BICUBIC,
    SN_FILTER_LANCZOS,
    SN_FILTER_BOX,
    SN_FILTER_HAMMING,
    SN_FILTER_NEAREST_CENTER, /* Pillow's nearest: the pixel at floor((i + 0.5) * in / out) */
    /* SN_FILTER_LINEAR's formula in floats, as PyTorch and TensorFlow have it. Levels are rounded
     * once, halves upwards. */
    SN_FILTER_LINEAR_FLOAT,
    /* These four work in floats too. */
    SN_FILTER_CUBIC,          /* PyTorch's bicubic: four neighbours on each axis, no antialiasing */
    SN_FILTER_LINEAR_CORNERS, /* PyTorch's with align_corners */
    SN_FILTER_CUBIC_CORNERS,
    SN_FILTER_GAUSSIAN, /* scikit-image's: a blur that widens as the image shrinks, then linear */
} sn_filter;

/* Writes `source` over the whole of `target`, in the target's format. Each channel is resized
 * on its own. Floats may have any range, so this also serves for masks and depth maps. */
SN_API sn_status sn_pixels_resize(const sn_allocator *allocator, const sn_pixels *source,
                                  const sn_pixels *target, sn_filter filter, sn_error *error);

typedef struct {
    int width, height; /* of the whole resized image */
    int x, y;          /* where the target's top left pixel lies in it */
} sn_resize_window;

/* Computes only the part of a resized image that `target` covers, which must lie inside it. */
SN_API sn_status sn_pixels_resize_part(const sn_allocator *allocator, const sn_pixels *source,
                                       const sn_resize_window *window, const sn_pixels *target,
                                       sn_filter filter, sn_error *error);

/* ---- Pixels to a tensor and back ---- */

typedef enum {
    SN_FIT_STRETCH,
    SN_FIT_LETTERBOX,
    SN_FIT_LETTERBOX_TOPLEFT, /* always with YOLOX's rounding */
    SN_FIT_LETTERBOX_RECT, /* centred, and padded only until it differs from the size by strides */
    SN_FIT_CROP,           /* resize, then keep the centre; what is too small is padded */
    SN_FIT_NONE,           /* the image's own size */
    SN_FIT_SHORT_SIDE,     /* resize by `short_side` and `longest_side`, and keep all of it */
    SN_FIT_CROP_FIRST,     /* cut the largest centred part of the right shape, then resize it */
    SN_FIT_RESIZE,         /* resize by `resize_rule`, and keep all of it */
    SN_FIT_PAD,            /* the same, then pad on the right and below; too large is an error */
} sn_fit;

/* How SN_FIT_CROP, SN_FIT_RESIZE and SN_FIT_PAD find the resized size. The box is `resize_width` by
 * `resize_height` or, without those, the tensor's size. */
typedef enum {
    SN_RESIZE_DEFAULT, /* as SN_RESIZE_SIDES, but a crop ignores `resize_to_multiple` */
    SN_RESIZE_SIDES,   /* to `resize_width` and `resize_height`, or by the short and long side */
    SN_RESIZE_NONE,
    SN_RESIZE_INSIDE,            /* the largest that fits in the box */
    SN_RESIZE_COVER,             /* the smallest that covers it */
    SN_RESIZE_SHRINK,            /* as SN_RESIZE_INSIDE, but never larger than it was */
    SN_RESIZE_ENLARGE,           /* as SN_RESIZE_COVER, but never smaller than it was */
    SN_RESIZE_NEAREST_SCALE,     /* of inside and cover, the one whose scale is nearer to 1 */
    SN_RESIZE_AREA,              /* until it has from `min_area` to `max_area` pixels */
    SN_RESIZE_LINE,              /* a line of text: to the box's height, and as wide as it needs */
    SN_RESIZE_THUMBNAIL,         /* twice: the short side to the box's, then shrunk into the box */
    SN_RESIZE_THUMBNAIL_BICUBIC, /* the same, the second time as Pillow's `thumbnail` does */
} sn_resize_rule;

/* Which multiple of the stride a side becomes. Padding goes up, unless it is SN_STRIDE_NEXT. */
typedef enum {
    SN_STRIDE_NEAREST,
    SN_STRIDE_DOWN,
    SN_STRIDE_UP,
    SN_STRIDE_NEXT, /* up, and a whole stride more for a side that is a multiple already */
} sn_stride_rounding;

/* What is put around the image before it is resized. */
typedef enum {
    SN_BORDER_NONE,
    SN_BORDER_SQUARE,         /* padding that makes it square */
    SN_BORDER_SQUARE_TOPLEFT, /* the same, on the right or below */
    SN_BORDER_REFLECT,        /* its own reflection, 3 * sqrt(side / 2) pixels wide */
} sn_border;

/* The numbers that a resize works in. */
typedef enum {
    SN_ARITHMETIC_DEFAULT, /* those of the filter's own library */
    SN_ARITHMETIC_FLOAT,   /* floats, which are neither rounded to levels nor clamped */
    SN_ARITHMETIC_TORCH,   /* PyTorch's for bytes: 16-bit weights, and levels between the passes */
} sn_arithmetic;

/* Whose arithmetic gives sizes and offsets. They differ by a pixel at most. */
typedef enum {
    SN_ROUND_DEFAULT,            /* Ultralytics' for a letterbox, torchvision's for the others */
    SN_ROUND_YOLOX,              /* a letterbox's size is truncated */
    SN_ROUND_HUGGING_FACE,       /* a crop's offset is floored, and a capped size is DETR's */
    SN_ROUND_HUGGING_FACE_TORCH, /* its other backend, which puts an odd pixel of padding last */
    SN_ROUND_TIMM,
    SN_ROUND_SAM,
    SN_ROUND_PADDLE,
    SN_ROUND_PIXTRAL,
    SN_ROUND_ARIA,
    SN_ROUND_YOLOS,
} sn_rounding;

typedef enum { SN_IMAGE_NCHW, SN_IMAGE_NHWC } sn_image_layout;
typedef enum {
    SN_CHANNELS_RGB,
    SN_CHANNELS_BGR,
    SN_CHANNELS_GRAY, /* BT.601 luma, taken before the resize */
    SN_CHANNELS_RGBA,
    SN_CHANNELS_BGRA,
    SN_CHANNELS_GRAY_MEAN, /* the mean of red, green and blue, taken after the resize */
    SN_CHANNELS_GRAY_RGB,  /* luma, taken after the resize, in each of three channels */
} sn_channels;

SN_API int sn_channels_count(sn_channels channels);

/* value = (level * scale - mean) / std, with levels from 0 to 255. Zeroed, it stretches the image
 * to the tensor's size as RGB in NCHW, from 0 to 1. */
typedef struct {
    /* Of the tensor, or the most that a rectangular letterbox gives. One of them may be 0, to
     * follow the image's proportions. */
    int width, height;
    sn_fit fit;
    sn_rounding rounding;
    int short_side;   /* the resize before a crop; 0 for the least that covers the tensor */
    int longest_side; /* a cap on that resize, or its only rule; 0 for none */
    int resize_width, resize_height; /* stretch to this before a crop, in place of `short_side` */
    /* The stride of a rectangular letterbox (0 for 32). Where the tensor's size follows the
     * image's, it is padded to a multiple of this, on the right and below. */
    int multiple;
    bool resize_to_multiple; /* stretch to a multiple instead */
    sn_filter filter;
    float pad;          /* the level of the padding */
    bool pad_with_mean; /* the padding's value is 0 instead */
    sn_image_layout layout;
    sn_channels channels;
    float scale;           /* 0 for 1/255 in a float tensor, and 1 in any other */
    float mean[4], std[4]; /* in the tensor's channel order; a `std` of 0 stands for 1 */

    sn_resize_rule resize_rule;
    sn_stride_rounding stride_rounding;
    sn_arithmetic arithmetic;
    int min_side;              /* a resized side that would be shorter is stretched to this */
    int min_area, max_area;    /* in pixels, for SN_RESIZE_AREA; 0 for no bound */
    int min_width, min_height; /* a size that follows the image's is padded to at least this */
    bool pad_around;           /* such padding goes on all sides */
    bool pad_with_mirror;      /* the padding is the image's mirror image */
    float pad_color[3];        /* red, green and blue levels in place of `pad`, unless all are 0 */
    sn_border border;
    /* SN_FIT_CROP_FIRST keeps what the tensor would cover if the image's central square had this
     * size; 0 for the largest part. */
    int cut_from_width, cut_from_height;
    /* These two come first, and a placement describes the image as they leave it. */
    bool trim_margins;    /* cut a page down to the box around its dark pixels */
    bool align_long_axis; /* turn it clockwise if it lies across the box */
} sn_preprocess;

/* Where an image lands in a tensor: tensor x = image x * scale_x + left. */
typedef struct {
    int image_width, image_height;
    int width, height;                 /* of the tensor */
    int resized_width, resized_height; /* of the whole image, before any crop */
    int left, top;                     /* of the resized image; negative where it is cropped */
    double scale_x, scale_y;           /* a letterbox has one gain, from before rounding */
} sn_placement;

typedef struct {
    float x, y; /* a pixel's centre is at 0.5 */
} sn_point;

SN_API sn_status sn_placement_compute(const sn_preprocess *preprocess, int image_width,
                                      int image_height, sn_placement *out, sn_error *error);
/* Neither clips. */
SN_API sn_point sn_placement_to_image(const sn_placement *placement, sn_point in_tensor);
SN_API sn_point sn_placement_to_tensor(const sn_placement *placement, sn_point in_image);

/* Fills entry `batch_index` of a tensor of any numeric type, whose last three dimensions are the
 * placement's size and the channels, in the order of the layout. (A grey tensor may leave the
 * channel out.) Where the fit needs a size and `preprocess` has none, it is the tensor's.
 * Integers are rounded and saturated. `placement` receives what was done, and may be NULL. */
SN_API sn_status sn_pixels_to_tensor(const sn_allocator *allocator, const sn_pixels *source,
                                     const sn_preprocess *preprocess, sn_tensor *tensor,
                                     int64_t batch_index, sn_placement *placement, sn_error *error);

/* The reverse, for values only: level = (value * std + mean) / scale. It reads the layout, the
 * channels and those three from `preprocess`, and writes to a `target` of the tensor's width and
 * height, in any format. Eight-bit levels are rounded and clamped. */
SN_API sn_status sn_tensor_to_pixels(const sn_tensor *tensor, int64_t batch_index,
                                     const sn_preprocess *preprocess, const sn_pixels *target,
                                     sn_error *error);

/* ---- Drawing ---- */

/* These blend into 8-bit pixels of any format, with smooth edges, and clip to them. */

typedef struct {
    uint8_t red, green, blue, alpha;
} sn_color;

/* An opaque colour that differs well from those of the neighbouring numbers. */
SN_API sn_color sn_color_for_index(int index);

SN_API void sn_draw_filled_box(const sn_pixels *canvas, sn_point low, sn_point high,
                               sn_color color);
SN_API void sn_draw_box(const sn_pixels *canvas, sn_point low, sn_point high, float thickness,
                        sn_color color);
SN_API void sn_draw_line(const sn_pixels *canvas, sn_point from, sn_point to, float thickness,
                         sn_color color);
/* A closed outline. */
SN_API void sn_draw_polygon(const sn_pixels *canvas, const sn_point *corners, int count,
                            float thickness, sn_color color);
SN_API void sn_draw_disc(const sn_pixels *canvas, sn_point center, float radius, sn_color color);
/* Blends `color` in as far as the grey `mask` says, with the mask's top left pixel at (x, y). */
SN_API void sn_draw_mask(const sn_pixels *canvas, const sn_pixels *mask, int x, int y,
                         sn_color color);

/* Turns a line of UTF-8 into a grey mask that is `height` pixels high and as wide as it needs.
 * sennet_codec.h offers one that uses the system's fonts. */
typedef struct {
    sn_status (*render)(void *context, const char *text, int height, sn_image *mask,
                        sn_error *error);
    void *context;
} sn_text_renderer;

/* The built-in font. It has ASCII alone, and shows other characters as boxes. */
SN_API sn_text_renderer sn_text_renderer_builtin(void);

/* Writes `text` in black or white on a tag of `color`. The tag stands on `anchor`, by its bottom
 * left corner, and moves as far as it must to stay in view. NULL asks for the built-in font. */
SN_API sn_status sn_draw_label(const sn_pixels *canvas, const sn_text_renderer *renderer,
                               const char *text, sn_point anchor, int height, sn_color color,
                               sn_error *error);

#ifdef __cplusplus
}
#endif
#endif
