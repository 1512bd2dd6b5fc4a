# mpv --vf=vapoursynth=mpv.vpy VIDEO
# Doubles the size of video that is smaller than 720p. mpv defines video_in and container_fps.
import vapoursynth as vs

clip = video_in
if clip.height < 720:
    clip = vs.core.vinfer.Filter(clip, "sr", "model=fast")

# For 60 frames a second from an interpolating model, which needs to know the rate:
# clip = vs.core.std.AssumeFPS(clip, fpsnum=round(container_fps * 1001), fpsden=1001)
# clip = vs.core.vinfer.Filter(clip, "dnn_interpolate", "model=/path/to/rife.onnx:fps=60")

clip.set_output()
