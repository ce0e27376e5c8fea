#include "formats/image/identify.h"
#include "formats/video/video.h"

const char sn_video_extensions[] = "mp4 m4v mov mkv webm avi mpg mpeg mts m2ts wmv asf flv ogv 3gp "
                                   "3g2 mxf y4m h264 h265 hevc";

bool sn_path_is_video(const char *path)
{
    /* In a folder, a .ts is more likely TypeScript, and an .lrv is the preview of another video. */
    return sn_path_has_extension_of(path, sn_video_extensions) ||
           sn_path_has_extension_of(path, "ts lrv");
}
