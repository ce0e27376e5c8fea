/* The image processors of transformers 5.27 that give one plain tensor for an image. */
#include <string.h>

#include "core/base/numbers.h"
#include "formats/recipe/processor.h"

/* Defaults are JSON with ' for ". A later member replaces an earlier one. */
#define SQUARE(side) "'size':{'height':" #side ",'width':" #side "},"
#define SIZE(width, height) "'size':{'height':" #height ",'width':" #width "},"
#define SHORT(side) "'size':{'shortest_edge':" #side "},'default_to_square':false,"
#define DETR_SIZE "'size':{'shortest_edge':800,'longest_edge':1333},'default_to_square':false,"
#define CROP_SIZE(side) "'crop_size':" #side ","
#define CROP(side) CROP_SIZE(side) "'do_center_crop':true,"
#define PAD "'do_pad':true,"
#define BICUBIC "'resample':3,"
#define STATISTICS(mean, std) "'image_mean':" mean ",'image_std':" std ",'do_normalize':true,"
#define HALVES STATISTICS("0.5", "0.5")
#define UNIT STATISTICS("0", "1")
#define IMAGENET STATISTICS("[0.485,0.456,0.406]", "[0.229,0.224,0.225]")
#define REVERSED_IMAGENET STATISTICS("[0.406,0.456,0.485]", "[0.225,0.224,0.229]")
#define CLIP STATISTICS("[0.48145466,0.4578275,0.40821073]", "[0.26862954,0.26130258,0.27577711]")
#define DPT SQUARE(384) BICUBIC HALVES "'keep_aspect_ratio':false,'ensure_multiple_of':1,"
#define PAGE PAD "'do_thumbnail':true,'do_align_long_axis':false,"
#define TEXT_LINE SIZE(320, 48) HALVES PAD "'pad_size':[48,320],'max_image_width':3200,"

enum {
    CROPS = SN_PROCESSOR_CROPS,
    PADS = SN_PROCESSOR_PADS,
    COMMON = CROPS | PADS,
    NEVER_NORMALIZES = SN_PROCESSOR_NEVER_NORMALIZES,
    TORCH = SN_PROCESSOR_TORCH,
    FLOATS = SN_PROCESSOR_TORCH | SN_PROCESSOR_FLOATS,
    RESCALES_FIRST = SN_PROCESSOR_RESCALES_FIRST,
    VALUES_FIRST = SN_PROCESSOR_RESCALES_FIRST | SN_PROCESSOR_NORMALIZES_FIRST,
    NO_ANTIALIAS = SN_PROCESSOR_NO_ANTIALIAS,
    BGR_LAST = SN_PROCESSOR_BGR_LAST,
};

static const sn_processor_class classes[] = {
    { "Apertus1p5", "apertus1p5", SN_SIZING_APERTUS, TORCH,
      BICUBIC HALVES "'size':{'min_pixels':16384,'max_pixels':1960000},'spatial_factor':16," },
    { "Aria", "aria", SN_SIZING_ARIA, 0,
      BICUBIC HALVES "'max_image_size':980,'min_image_size':336,'split_image':false," },
    { "Beit", "beit data2vec-vision", SN_SIZING_PLAIN, CROPS,
      SQUARE(224) CROP_SIZE(224) BICUBIC HALVES },
    { "Bit", "bit dinov2 focalnet hiera pixio", SN_SIZING_PLAIN, COMMON,
      SHORT(224) CROP(224) BICUBIC CLIP },
    { "Blip", "blip blip-2 instructblip", SN_SIZING_PLAIN, COMMON, SQUARE(384) BICUBIC CLIP },
    { "BridgeTower", "bridgetower", SN_SIZING_VILT, CROPS,
      SHORT(288) CROP(288) BICUBIC CLIP "'size_divisor':32," },
    { "Chameleon", "chameleon", SN_SIZING_PLAIN, COMMON,
      SHORT(512) CROP(512) STATISTICS("1", "1") "'resample':1,'rescale_factor':0.0078," },
    { "ChineseCLIP", "chinese_clip", SN_SIZING_PLAIN, COMMON, SHORT(224) CROP(224) BICUBIC CLIP },
    { "CHMv2", "chmv2", SN_SIZING_DPT, TORCH | CROPS,
      DPT PAD STATISTICS("[0.42,0.411,0.296]",
                         "[0.213,0.156,0.143]") "'do_resize':false,'keep_aspect_ratio':true,'"
                                                "ensure_multiple_of':16,'size_divisor':16," },
    { "CLIP",
      "clip aimv2 aimv2_vision_model altclip florence2 git groupvit kosmos-2 metaclip_2 mlcd "
      "vipllava xclip",
      SN_SIZING_CLIP, COMMON, SHORT(224) CROP(224) BICUBIC CLIP "'use_square_size':false," },
    { "ConditionalDetr", "conditional_detr", SN_SIZING_DETR, PADS, DETR_SIZE PAD IMAGENET },
    { "ConvNext", "convnext convnextv2 cvt regnet resnet", SN_SIZING_CONVNEXT, CROPS,
      SHORT(384) BICUBIC HALVES "'crop_pct':0.875," },
    { "DeepseekVL", "deepseek_vl", SN_SIZING_JANUS, 0,
      SQUARE(384) PAD BICUBIC CLIP "'min_size':14," },
    { "DeformableDetr", "deformable_detr lw_detr", SN_SIZING_DETR, PADS, DETR_SIZE PAD IMAGENET },
    { "DeiT", "deit", SN_SIZING_PLAIN, COMMON, SQUARE(256) CROP(224) BICUBIC HALVES },
    { "DepthPro", "depth_pro", SN_SIZING_PLAIN, TORCH | VALUES_FIRST | NO_ANTIALIAS,
      SQUARE(1536) HALVES },
    { "Detr", "detr omdet-turbo table-transformer", SN_SIZING_DETR, PADS, DETR_SIZE PAD IMAGENET },
    { "DINOv3ViT", "dinov3_vit", SN_SIZING_PLAIN, TORCH | RESCALES_FIRST | CROPS,
      SQUARE(224) IMAGENET },
    { "Donut", "donut-swin", SN_SIZING_DONUT, CROPS, SIZE(1920, 2560) PAGE HALVES },
    { "DPT", "dpt depth_anything", SN_SIZING_DPT, 0, DPT },
    { "EfficientNet", "efficientnet align", SN_SIZING_PLAIN, CROPS,
      SQUARE(346) CROP_SIZE(289) BICUBIC HALVES "'rescale_offset':false,'include_top':true," },
    { "Emu3", "emu3", SN_SIZING_EMU3, 0,
      BICUBIC CLIP "'min_pixels':262144,'max_pixels':1048576,'spatial_factor':8," },
    { "Eomt", "eomt eomt_dinov3", SN_SIZING_EOMT, 0,
      IMAGENET "'size':{'shortest_edge':640,'longest_edge':640},'default_to_square':false,"
               "'do_split_image':false," },
    { "Flava", "flava", SN_SIZING_PLAIN, CROPS, SQUARE(224) CROP(224) BICUBIC CLIP },
    { "Gemma3", "gemma3 shieldgemma2 t5gemma2 t5gemma2_encoder", SN_SIZING_PLAIN, 0,
      SQUARE(224) HALVES "'do_pan_and_scan':false," },
    { "GLPN", "glpn", SN_SIZING_GLPN, 0, "'size_divisor':32," },
    { "GotOcr2", "got_ocr2 aya_vision internvl qianfan_ocr", SN_SIZING_PLAIN, 0,
      SQUARE(384) BICUBIC CLIP "'crop_to_patches':false," },
    { "GroundingDino", "grounding-dino mm-grounding-dino", SN_SIZING_DETR, PADS,
      DETR_SIZE PAD IMAGENET },
    { "Idefics", "idefics", SN_SIZING_IDEFICS, COMMON, SQUARE(224) BICUBIC CLIP },
    { "ImageGPT", "imagegpt", SN_SIZING_PLAIN, 0, SQUARE(256) HALVES "'do_color_quantize':true," },
    { "Janus", "janus", SN_SIZING_JANUS, 0, SQUARE(384) PAD BICUBIC CLIP "'min_size':14," },
    { "LayoutLMv2", "layoutlmv2 layoutxlm", SN_SIZING_PLAIN,
      SN_PROCESSOR_NEVER_RESCALES | NEVER_NORMALIZES | BGR_LAST, SQUARE(224) },
    { "LayoutLMv3", "layoutlmv3 udop", SN_SIZING_PLAIN, CROPS, SQUARE(224) HALVES },
    { "Levit", "levit", SN_SIZING_LEVIT, COMMON, SHORT(224) CROP(224) BICUBIC IMAGENET },
    { "Llava", "llava", SN_SIZING_LLAVA, CROPS, SHORT(224) CROP(224) BICUBIC CLIP },
    { "Mask2Former", "mask2former", SN_SIZING_MASKFORMER, 0,
      DETR_SIZE IMAGENET "'size_divisor':32," },
    { "MaskFormer", "maskformer", SN_SIZING_MASKFORMER, 0,
      DETR_SIZE IMAGENET "'size_divisor':32," },
    { "MobileNetV1", "mobilenet_v1", SN_SIZING_PLAIN, COMMON, SHORT(256) CROP(224) HALVES },
    { "MobileNetV2", "mobilenet_v2", SN_SIZING_PLAIN, CROPS, SHORT(256) CROP(224) HALVES },
    { "MobileViT", "mobilevit mobilevitv2", SN_SIZING_PLAIN, CROPS | NEVER_NORMALIZES,
      SHORT(224) CROP(256) BICUBIC "'do_flip_channel_order':true," },
    { "Nougat", "nougat", SN_SIZING_NOUGAT, 0,
      SIZE(672, 896) PAGE IMAGENET "'do_crop_margin':true," },
    { "OneFormer", "oneformer", SN_SIZING_PLAIN, 0, DETR_SIZE IMAGENET },
    { "Ovis2", "ovis2", SN_SIZING_PLAIN, CROPS,
      SQUARE(384) BICUBIC CLIP "'crop_to_patches':false," },
    { "Owlv2", "owlv2", SN_SIZING_OWLV2, RESCALES_FIRST, SQUARE(960) PAD CLIP "'rescale':true," },
    { "OwlViT", "owlvit", SN_SIZING_PLAIN, COMMON,
      SQUARE(768) CROP_SIZE(768) BICUBIC CLIP "'rescale':true," },
    { "Perceiver", "perceiver", SN_SIZING_PERCEIVER, 0, SQUARE(224) CROP(256) BICUBIC IMAGENET },
    { "PI0", "pi0 pi05", SN_SIZING_PLAIN, TORCH | COMMON,
      PAD BICUBIC HALVES
      "'size':{'max_height':224,'max_width':224},'default_to_square':false,'pad_size':224," },
    { "Pixtral", "pixtral lighton_ocr mistral3 mistral_large4", SN_SIZING_PIXTRAL, CROPS,
      BICUBIC CLIP "'size':{'longest_edge':1024},'patch_size':16," },
    { "PoolFormer", "poolformer", SN_SIZING_POOLFORMER, COMMON,
      SHORT(224) CROP(224) BICUBIC IMAGENET "'crop_pct':0.9," },
    { "PPChart2Table", "pp_chart2table", SN_SIZING_PLAIN, COMMON, SQUARE(1024) BICUBIC CLIP },
    { "PPDocLayoutV2", "pp_doclayout_v2", SN_SIZING_PLAIN, TORCH | NO_ANTIALIAS | COMMON,
      SQUARE(800) BICUBIC UNIT },
    { "PPDocLayoutV3", "pp_doclayout_v3", SN_SIZING_PLAIN, TORCH | NO_ANTIALIAS | COMMON,
      SQUARE(800) BICUBIC UNIT },
    { "PPDocLayoutV4", "pp_doclayout_v4", SN_SIZING_PLAIN,
      FLOATS | SN_PROCESSOR_ROUNDS | NO_ANTIALIAS | COMMON, SQUARE(800) BICUBIC UNIT },
    { "PPFormulaNet", "pp_formulanet", SN_SIZING_NOUGAT, TORCH,
      SQUARE(768) PAGE STATISTICS("0.7931", "0.1738") "'do_crop_margin':true," },
    { "PPLCNet", "pp_lcnet", SN_SIZING_PP_LCNET, TORCH | CROPS | BGR_LAST,
      SQUARE(256) CROP(224) REVERSED_IMAGENET "'resize_short':256,'size_divisor':1," },
    { "PPOCRV5ServerDet",
      "pp_ocrv5_server_det pp_ocrv5_mobile_det pp_ocrv6_medium_det pp_ocrv6_small_det",
      SN_SIZING_PP_OCR_DET, FLOATS | BGR_LAST,
      REVERSED_IMAGENET "'limit_side_len':960,'limit_type':'max','max_side_limit':4000," },
    { "PPOCRV5ServerRec", "pp_ocrv5_server_rec pp_ocrv5_mobile_rec", SN_SIZING_PP_OCR_REC,
      FLOATS | CROPS, TEXT_LINE },
    { "PPOCRV6SmallRec", "pp_ocrv6_small_rec pp_ocrv6_tiny_rec", SN_SIZING_PP_OCR_REC,
      TORCH | NO_ANTIALIAS | CROPS | SN_PROCESSOR_BGR_FIRST, TEXT_LINE },
    { "PromptDepthAnything", "prompt_depth_anything", SN_SIZING_DPT, 0, DPT },
    { "Pvt", "pvt pvt_v2", SN_SIZING_PLAIN, COMMON, SQUARE(224) BICUBIC IMAGENET },
    { "RfDetr", "rf_detr", SN_SIZING_DETR, TORCH | RESCALES_FIRST | NO_ANTIALIAS | PADS,
      DETR_SIZE PAD IMAGENET },
    { "RTDetr", "rt_detr deimv2", SN_SIZING_PLAIN, PADS,
      SQUARE(640) IMAGENET "'do_normalize':false," },
    { "Sam", "sam sam_hq", SN_SIZING_SAM, COMMON,
      PAD IMAGENET "'size':{'longest_edge':1024},'pad_size':1024," },
    { "Sam2", "sam2 edgetam sam2_video", SN_SIZING_PLAIN, TORCH | COMMON, SQUARE(1024) IMAGENET },
    { "Sam3", "sam3 sam3_lite_text sam3_tracker sam3_tracker_video sam3_video", SN_SIZING_PLAIN,
      TORCH | COMMON, SQUARE(1008) HALVES },
    { "Sapiens2", "sapiens2", SN_SIZING_SAPIENS2, TORCH | CROPS,
      SIZE(768, 1024) CROP_SIZE(224) IMAGENET },
    { "Segformer", "segformer upernet", SN_SIZING_PLAIN, 0, SQUARE(512) IMAGENET },
    { "SegGpt", "seggpt", SN_SIZING_PLAIN, 0, SQUARE(448) BICUBIC IMAGENET },
    { "Siglip", "siglip colpali gemma3n paligemma", SN_SIZING_PLAIN, COMMON,
      SQUARE(224) BICUBIC HALVES "'default_to_square':false," },
    { "SLANeXt", "slanext slanet", SN_SIZING_SLANEXT,
      FLOATS | SN_PROCESSOR_ROUNDS | NO_ANTIALIAS | SN_PROCESSOR_ALWAYS_LINEAR | COMMON,
      SQUARE(512) PAD IMAGENET "'pad_size':512," },
    { "SuperPoint", "superpoint", SN_SIZING_PLAIN, NEVER_NORMALIZES,
      SIZE(640, 480) "'default_to_square':false,'do_grayscale':false," },
    { "Swin2SR", "swin2sr", SN_SIZING_SWIN2SR, NEVER_NORMALIZES, PAD "'size_divisor':8," },
    { "TextNet", "textnet", SN_SIZING_TEXTNET, CROPS,
      SHORT(640) CROP_SIZE(224) IMAGENET "'size_divisor':32," },
    { "Tipsv2", "tipsv2", SN_SIZING_PLAIN, TORCH | COMMON, SQUARE(448) },
    { "Tipsv2Dpt", "tipsv2_dpt", SN_SIZING_PLAIN, TORCH | COMMON, SQUARE(448) },
    { "UVDoc", "uvdoc", SN_SIZING_PLAIN,
      TORCH | VALUES_FIRST | SN_PROCESSOR_ALIGNS_CORNERS | SN_PROCESSOR_ALWAYS_LINEAR | BGR_LAST,
      SIZE(488, 712) },
    { "VideoLlava", "video_llava", SN_SIZING_VIDEO_LLAVA, CROPS,
      SHORT(224) CROP(224) BICUBIC CLIP },
    { "Vilt", "vilt", SN_SIZING_VILT, 0, SHORT(384) BICUBIC HALVES "'size_divisor':32," },
    { "ViT", "vit clipseg dinat ijepa mgp-str swiftformer swin swinv2 trocr vit_mae vit_msn",
      SN_SIZING_PLAIN, COMMON, SQUARE(224) HALVES },
    { "Yolos", "yolos", SN_SIZING_YOLOS, PADS, DETR_SIZE PAD IMAGENET },
    { "ZoeDepth", "zoedepth", SN_SIZING_ZOEDEPTH, RESCALES_FIRST | SN_PROCESSOR_ALIGNS_CORNERS,
      SIZE(512, 384) PAD HALVES "'keep_aspect_ratio':true,'ensure_multiple_of':0.03125," },
};

const sn_processor_class *sn_find_processor_class(const char *name)
{
    static const char *const endings[] = { "ImageProcessor", "ImageProcessorFast",
                                           "ImageProcessorPil", "FeatureExtractor" };
    for (int i = 0; i < SN_COUNT_OF(classes); i++) {
        const size_t length = strlen(classes[i].name);
        if (strncmp(name, classes[i].name, length) != 0)
            continue;
        for (int ending = 0; ending < SN_COUNT_OF(endings); ending++)
            if (strcmp(name + length, endings[ending]) == 0)
                return &classes[i];
    }
    return NULL;
}

/* Whether `word` is in `text` with one of `marks`, or an end of the text, on each side. */
static bool has_word(const char *text, const char *word, const char *marks)
{
    const size_t length = strlen(word);
    for (const char *at = text; length > 0 && (at = strstr(at, word)); at++)
        if ((at == text || strchr(marks, at[-1])) && strchr(marks, at[length]))
            return true;
    return false;
}

const sn_processor_class *sn_processor_class_for(const char *model_type)
{
    for (int i = 0; i < SN_COUNT_OF(classes); i++)
        if (has_word(classes[i].model_types, model_type, " "))
            return &classes[i];
    return NULL;
}

bool sn_is_processor_key(const char *key)
{
    /* Those of every class, and those that are about masks, boxes, text or other tensors. */
    static const char others[] =
        "do_resize do_rescale do_convert_rgb disable_grouping do_reduce_labels reduce_labels "
        "do_convert_annotations pad_and_return_pixel_mask apply_ocr do_flip_channels "
        "use_covering_area_grid use_fast";
    static const char *const prefixes[] = { "return_", "codebook_", "_" };
    for (int i = 0; i < SN_COUNT_OF(prefixes); i++)
        if (strncmp(key, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    for (int i = 0; i < SN_COUNT_OF(classes); i++)
        if (has_word(classes[i].defaults, key, "'"))
            return true;
    return has_word(others, key, " ");
}
