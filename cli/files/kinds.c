#include "files/kinds.h"

#include <libavformat/avformat.h>

FileKind kind_of_file(const char *name)
{
    static const char pictures[] =
        "jpg,jpeg,jpe,jfif,png,apng,gif,webp,avif,heic,heif,hif,tif,tiff,"
        "bmp,tga,jxl,jp2,j2k,exr,dpx,hdr,qoi,pcx,sgi,ppm,pgm,pbm,pam,pfm";
    static const char videos[] = "mp4,m4v,mov,mkv,webm,avi,wmv,asf,flv,f4v,3gp,3g2,mpg,mpeg,vob,ts,"
                                 "mts,m2ts,m2t,m2v,ogv,mxf,dv,nut,y4m,ivf,mjpeg,h264,264,hevc,265";
    return av_match_ext(name, pictures) ? FILE_PICTURE
           : av_match_ext(name, videos) ? FILE_VIDEO
                                        : FILE_OTHER;
}
