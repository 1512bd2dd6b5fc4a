# `sr` on raw 4:2:0 whose rows need no padding. vspipe's -a sets plugin, path, size, count, options.
import ctypes
import os

import vapoursynth as vs

vs.core.std.LoadPlugin(plugin)
width, height = map(int, size.split("x"))
file = os.open(path, os.O_RDONLY)


def read(n, f):
    frame, at = f.copy(), n * width * height * 3 // 2
    for plane in range(3):
        length = width * height // (4 if plane else 1)
        ctypes.memmove(frame.get_write_ptr(plane), os.pread(file, length, at), length)
        at += length
    return frame


blank = vs.core.std.BlankClip(None, width, height, vs.YUV420P8, int(count), keep=True)
vs.core.vinfer.Filter(blank.std.ModifyFrame(blank, read), "sr", options).set_output()
