/* How each family of models is fed by its authors. A size applies only where the model leaves it
 * open. */
#include <string.h>

#include "core/base/numbers.h"
#include "core/vision/recipe/settings.h"

#define UNIT " scale=1/255 mean=0 std=1"
#define BYTES " scale=1 mean=0 std=1"
#define SIGNED " scale=1/255 mean=0.5 std=0.5"
#define IMAGENET " scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225"
#define YOLO "size=640 fit=letterbox pad=114 filter=linear channels=rgb" UNIT

static const struct {
    const char *name, *summary, *settings;
    const char *conf; /* the score from which its authors report an object, if it is their own */
} presets[] = {
    { "plain", "RGB from 0 to 1, stretched", .settings = "fit=stretch channels=rgb" UNIT },
    { "imagenet", "torchvision's classifiers",
      .settings = "size=224 fit=crop crop-share=0.875 filter=bilinear channels=rgb" IMAGENET },
    { "timm", "most of timm's classifiers",
      .settings = "size=224 fit=crop crop-share=0.875 filter=bicubic channels=rgb" IMAGENET },
    { "inception", "TensorFlow's Inception and MobileNet, from -1 to 1",
      .settings = "size=224 fit=stretch filter=linear channels=rgb" SIGNED },
    { "caffe", "Caffe's models, and Keras' ResNet and VGG",
      .settings = "size=224 fit=crop crop-share=0.875 filter=linear channels=bgr scale=1 "
                  "mean=103.939,116.779,123.68 std=1" },
    { "clip", "CLIP's image encoders",
      .settings = "size=224 fit=crop crop-share=1 filter=bicubic channels=rgb scale=1/255 "
                  "mean=0.48145466,0.4578275,0.40821073 std=0.26862954,0.26130258,0.27577711" },
    { "yolo", "the letterbox of YOLOv5 and all after it, whatever the head", .settings = YOLO },
    { "yolov5", "YOLOv5, v6 and v7", .settings = YOLO " head=yolov5" },
    { "yolov8", "YOLOv8, v9, 11 and 12", .settings = YOLO " head=yolov8" },
    { "end2end", "YOLOv10 and YOLO26", .settings = YOLO " head=end2end" },
    { "yolov5-classify", "YOLOv5's classifiers",
      .settings = "size=224 fit=crop-first filter=linear channels=rgb" IMAGENET " head=classify" },
    { "yolov8-classify", "Ultralytics' classifiers",
      .settings =
          "size=224 fit=crop crop-share=1 filter=bilinear channels=rgb" UNIT " head=classify" },
    { "megadetector", "MegaDetector v5",
      .settings = "size=1280 fit=letterbox-rect stride=64 pad=114 filter=linear channels=rgb" UNIT
                  " head=yolov5",
      .conf = "0.005" },
    { "yolo-nas", "YOLO-NAS and YOLO-NAS-Pose, in any of their exports",
      .settings = YOLO " iou=0.7" },
    { "yolox", "YOLOX",
      .settings =
          "size=640 fit=letterbox-topleft rounding=yolox pad=114 filter=linear channels=bgr" BYTES
          " head=yolox",
      .conf = "0.3" },
    { "rtdetr", "RT-DETR and D-FINE",
      .settings = "size=640 fit=stretch filter=bilinear channels=rgb" UNIT " head=rtdetr",
      .conf = "0.4" },
    { "rf-detr", "RF-DETR",
      .settings = "size=560 fit=stretch filter=linear-float channels=rgb" IMAGENET " head=rtdetr",
      .conf = "0.5" },
    { "detr", "DETR",
      .settings =
          "fit=short-side short-side=800 long-side=1333 rounding=transformers filter=bilinear "
          "channels=rgb" IMAGENET " head=detr",
      .conf = "0.5" },
    { "torchvision-detection", "Faster R-CNN, Mask R-CNN, RetinaNet and SSD from torchvision",
      .settings = "fit=none channels=rgb" UNIT " head=nms box-order=xyxy", .conf = "0.05" },
    { "tensorflow-detection", "TensorFlow's detection API",
      .settings = "fit=none channels=rgb" BYTES " head=nms box-order=yxyx", .conf = "0.5" },
    { "mmdetection", "MMDetection's models, exported by MMDeploy",
      .settings = "fit=short-side short-side=800 long-side=1333 stride=32 pad=mean filter=linear "
                  "channels=rgb" IMAGENET " head=nms",
      .conf = "0.3" },
    { "nanodet", "NanoDet and NanoDet-Plus",
      .settings = "size=320 fit=letterbox pad=0 filter=linear channels=bgr scale=1 "
                  "mean=103.53,116.28,123.675 "
                  "std=57.375,57.12,58.395 head=nanodet",
      .conf = "0.35" },
    { "fastestdet", "FastestDet",
      .settings = "size=352 fit=stretch filter=linear channels=bgr" UNIT " head=fastestdet" },
    { "ultraface", "the Ultra-Light face detector",
      .settings = "size=320x240 fit=stretch filter=linear channels=rgb scale=1 mean=127 std=128 "
                  "head=boxes-scores background=first iou=0.3",
      .conf = "0.7" },
    { "yunet", "the YuNet face detector",
      .settings = "size=640 fit=letterbox-topleft pad=0 stride=32 filter=linear channels=bgr" BYTES
                  " head=yunet" },
    { "blazeface", "BlazeFace with NMS in the graph",
      .settings = "size=128 fit=stretch filter=linear channels=rgb" SIGNED " head=blazeface" },
    { "arcface", "ArcFace and other face embedders, on an aligned face",
      .settings = "size=112 fit=stretch filter=linear channels=rgb" SIGNED
                  " head=embedding region=aligned" },
    { "mmpose", "MMPose's models of one body, hand or face, such as RTMPose",
      .settings = "size=192x256 fit=stretch filter=linear channels=rgb" IMAGENET },
    { "sam", "the encoder of Segment Anything",
      .settings = "size=1024 fit=pad resize-by=inside rounding=sam pad=mean filter=bilinear "
                  "channels=rgb" IMAGENET " head=sam" },
    { "sam2", "the encoder of SAM 2",
      .settings = "size=1024 fit=stretch filter=bilinear channels=rgb" IMAGENET " head=sam" },
    { "ppocr-det", "PaddleOCR's map of where text is",
      .settings = "fit=none long-side=960 stride=32 stretch-to-stride=true filter=linear "
                  "channels=bgr" IMAGENET " head=picture output-range=unit" },
    { "ppocr-lines", "PaddleOCR's detector of text lines",
      .settings = "fit=resize resize-by=area min-area=400000 max-area=4000000 stride=32 "
                  "stretch-to-stride=true filter=linear channels=bgr" IMAGENET " head=db" },
    { "ppocr-rec", "PaddleOCR's reader of text lines",
      .settings =
          "size=0x48 fit=stretch filter=linear channels=bgr" SIGNED " head=ctc background=first" },
};

bool sn_preset_at(int index, sn_preset_info *out)
{
    if (index < 0 || index >= SN_COUNT_OF(presets))
        return false;
    *out = (sn_preset_info){ presets[index].name, presets[index].summary };
    return true;
}

const char *sn_preset_settings(const char *name)
{
    for (int i = 0; i < SN_COUNT_OF(presets); i++)
        if (strcmp(presets[i].name, name) == 0)
            return presets[i].settings;
    return NULL;
}

const char *sn_preset_conf(const char *name)
{
    for (int i = 0; name && i < SN_COUNT_OF(presets); i++)
        if (strcmp(presets[i].name, name) == 0)
            return presets[i].conf;
    return NULL;
}
