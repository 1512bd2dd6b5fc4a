"""Third-party models that see time, or come with a range or an input of their own. Each is given
no option but its file, and is compared with ONNX Runtime, fed as its maker says."""

import functools

import numpy as np
import pytest
from backends import require
from pictures import distance, filter_pictures
from support import DATA, ffmpeg, needs_data

pytestmark = needs_data


@functools.cache
def clip(count, width, height):
    chain = f"scale={width}:{height},format=rgb24"
    source = ["-i", DATA / "media" / "dog.mp4", "-frames:v", count]
    raw = ffmpeg(*source, "-vf", chain, "-f", "rawvideo", "-").stdout
    return np.frombuffer(raw, np.uint8).reshape(count, height, width, 3)


class Reference:
    def __init__(self, name):
        import onnxruntime

        self.path = DATA / "models" / f"{name}.onnx"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.runtime = onnxruntime.InferenceSession(self.path, options)

    def __call__(self, *tensors):
        feed = {
            port.name: np.asarray(tensor, np.float16 if "16" in port.type else np.float32)
            for port, tensor in zip(self.runtime.get_inputs(), tensors, strict=True)
        }
        return [output.astype(np.float32) for output in self.runtime.run(None, feed)]

    def check(self, folder, name, frames, results, is_f32=True):
        """`results` are in 8-bit codes, with their channels last."""
        chain = f"{name}=model={self.path}:precision=exact"
        got, wanted = filter_pictures(folder, chain, frames).data, np.clip(results, 0, 255)
        if is_f32:
            assert distance(got, wanted) <= 1
        else:
            assert np.square(got - wanted.round().ravel()).mean() <= 255**2 / 10**4.8


def stack(frames, white=1):
    """Frames on the channels of one item."""
    return np.concatenate(frames.transpose(0, 3, 1, 2))[None] * (white / 255)


def codes(output, white=1):
    return output[0].transpose(1, 2, 0) * (255 / white)


@pytest.mark.parametrize(
    "name, reach, white, more, is_f32",
    [
        ("video/2x-AniRemaster_TSPAN_fp16", 2, 1, [], False),
        ("video/temporalfix_s2_v1_op18_fp16", 3, 1, [], False),
        ("process/ffdnet_color_sigma_input", 0, 1, [np.full((1, 1, 1, 1), 5 / 255)], True),
        ("process/rlfn_s_x2", 0, 255, [], True),
        ("process/abpn_x3_int8_qdq", 0, 255, [], False),
        ("process/realcugan_se_x2", 0, 1, [], True),
        ("process/light_safmnpp_x4", 0, 1, [], True),
    ],
)
def test_pictures(tmp_path, name, reach, white, more, is_f32):
    require("openvino", "onnx")
    model, frames = Reference(name), clip(3 if reach else 1, 64, 64)
    around = np.arange(len(frames))[:, None] + np.arange(-reach, reach + 1)
    windows = frames[around.clip(0, len(frames) - 1)]
    results = [codes(model(stack(window, white), *more)[0], white) for window in windows]
    model.check(tmp_path, "dnn_processing", frames, results, is_f32)


def test_an_output_with_its_own_range_and_no_batch(tmp_path):
    model, frames = Reference("process/zero_dce_180x320"), clip(1, 320, 180)
    model.check(tmp_path, "dnn_processing", frames, model(stack(frames)))


def test_a_window_with_state(tmp_path):
    model, frames = Reference("video/mobile_rrn_32_x4_nchw"), clip(4, 64, 48)
    state, results = np.zeros((1, 32, 48, 64)), []
    for n in range(len(frames)):
        picture, state = model(stack(frames[[max(n - 1, 0), n]], 255), state)
        results.append(codes(picture, 255))
    model.check(tmp_path, "dnn_processing", frames, results)


@pytest.mark.parametrize("name", ["rife_v4.0_3inputs", "rife_v4.14_11ch"])
def test_rife(tmp_path, name):
    model, frames = Reference(f"video/{name}"), clip(2, 96, 64)
    if "3inputs" in name:
        inputs = stack(frames[:1]), stack(frames[1:]), [0.5]
    else:
        y, x = np.mgrid[:64, :96]
        planes = np.broadcast_arrays(0.5, 2 * x / 95 - 1, 2 * y / 63 - 1, 2 / 95, 2 / 63)
        inputs = [np.concatenate([stack(frames), [planes]], 1)]
    results = [frames[0], codes(model(*inputs)[0]), frames[1], frames[1]]
    model.check(tmp_path, "dnn_interpolate", frames, results)


def test_recurrent_matting(tmp_path):
    model, frames = Reference("video/rvm_mobilenetv3_fp32"), clip(3, 640, 192)
    state, results = [np.zeros((1, 1, 1, 1))] * 4, []
    for frame in frames:
        _, mask, *state = model(stack(frame[None]), *state, [512 / 640])
        results.append(np.concatenate([frame, codes(mask)], -1))
    model.check(tmp_path, "dnn_matte", frames, results)


@pytest.mark.parametrize("name, height", [("selfie_segmentation", 256), ("mediapipe_meet", 144)])
def test_matting_at_a_fixed_size(tmp_path, name, height):
    model, frames = Reference(f"matte/{name}"), clip(1, 256, height)
    (mask,) = model(frames / 255)
    if mask.shape[-1] == 2:
        mask = 1 / (1 + np.exp(mask[..., :1] - mask[..., 1:]))
    model.check(tmp_path, "dnn_matte", frames, np.concatenate([frames, mask * 255], -1))
