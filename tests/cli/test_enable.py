"""The option `enable`: frames outside its span pass untouched, and the model does not run."""

import numpy as np
import pytest
from detectors import run_chain, save_classifier, save_ssd, source
from long_jobs import LOSSLESS, in_steps
from media import make, pattern, samples
from models import noise
from models_in_time import save_red_key
from pictures import distance, filter_pictures, filter_raw, pointwise, reference_raw
from support import ffmpeg
from windows import recurrent, shot, stacked


@pytest.mark.parametrize("name", ["derain", "dnn_processing"])
@pytest.mark.parametrize(
    "enable", ["between(n,2,3)+eq(n,5)", "between(t,0.07,0.13)+gt(t,0.19)", "eq(w,8)*eq(h,6)*n/4"]
)
def test_the_frames_are_those_that_ffmpeg_picks(tmp_path, name, enable):
    frames = noise(6, 8, 6, channels=3)
    frames[5] = frames[3]
    options = f"residual=1:precision=exact:batch_size=2:enable='{enable}'"
    result = filter_pictures(
        tmp_path, f"{name}=model={pointwise(tmp_path, np.eye(3))}:{options}", frames
    )
    blacken = f"lutrgb=r=0:g=0:b=0:enable='{enable}'"
    assert distance(result.data, reference_raw(blacken, frames, "rgb24", 8, 6)) == 0
    assert result.summary["requests"] == 2


def test_a_span_of_nothing_runs_nothing(tmp_path):
    frames = noise(3, 16, 16, channels=3)
    result = filter_pictures(tmp_path, "restore=enable=0", frames)
    assert distance(result.data, frames) == 0
    assert result.summary["requests"] == 0


def test_frames_outside_the_span_still_fill_the_window(tmp_path):
    frames = shot(8, seed=1)
    chain = f"dnn_processing=model={stacked(tmp_path, [0.25, 0.25, 0.5])}"
    expected = frames.copy()
    expected[3:6] = filter_pictures(tmp_path, chain, frames).data.reshape(frames.shape)[3:6]
    result = filter_pictures(tmp_path, f"{chain}:enable='between(n,3,5)'", frames)
    assert distance(result.data, expected) == 0
    assert distance(result.data, frames) > 0


def test_state_starts_again_with_each_span(tmp_path):
    frames = shot(7, seed=2, colours=1)
    chain = f"dnn_processing=model={recurrent(tmp_path)}"
    expected = frames.copy()
    for span in slice(1, 3), slice(4, 7):
        expected[span] = filter_pictures(tmp_path, chain, frames[span]).data.reshape(-1, 48, 64)
    result = filter_pictures(tmp_path, f"{chain}:enable='n*(n-3)'", frames)
    assert distance(result.data, expected) == 0


def test_a_matte_leaves_the_other_frames_opaque(tmp_path):
    frames = np.full((3, 8 * 8 * 3 // 2), 128, np.uint8)
    frames[:, :64] = np.arange(64) + 60
    chain = f"dnn_matte=model={save_red_key(tmp_path / 'key.onnx')}:enable='eq(n,1)'"
    result = filter_raw(tmp_path, chain, frames, "yuv420p", 8, 8).data.reshape(3, -1)
    assert distance(result[:, :96], frames) == 0
    assert [set(alpha) for alpha in result[:, 96:]] == [{255}, {0}, {255}]


def test_colour_that_starts_late_is_not_lost(tmp_path):
    frames = noise(2, 8, 8)
    chain = f"dnn_processing=model={pointwise(tmp_path, [[1], [0], [0]])}:precision=exact"
    result = filter_pictures(tmp_path, f"{chain}:enable=n,format=rgb24", frames)
    expected = frames[..., None].repeat(3, 3)
    expected[1, ..., 1:] = 0
    assert distance(result.data, expected) == 0


def test_tracks_end_at_a_gap_and_the_next_span_starts_with_the_model(tmp_path):
    model = save_ssd(tmp_path / "box.onnx", (1, 0.9, 0.25, 0.25, 0.75, 0.75))
    classifier = save_classifier(tmp_path / "classes.onnx", [0.1, 0.9])
    chain = (
        f"dnn_detect=model={model}:track=1:every=4:enable='not(between(n,2,4))',"
        f"dnn_classify=model={classifier}:enable='lt(n,6)'"
    )
    lines = run_chain(chain, source(frames=7)).lines
    tracks = [[item["track"] for item in line["objects"]] for line in lines]
    assert tracks == [[1], [1], [], [], [], [2], [2]]
    classified = [any(item.get("attributes") for item in line["objects"]) for line in lines]
    assert classified == [True, True, False, False, False, True, False]


@pytest.mark.parametrize(
    ("chain", "status", "message"),
    [
        ("derain=model={same}:enable=tt+", 2, "'tt+' is not an expression"),
        ("sr=enable=1", 2, "changes the size or the number of frames"),
        ("dnn_interpolate=model={same}:enable=1", 2, "changes the size or the number of frames"),
        ("restore=scale_factor=2:enable=0", 1, "makes 32x32 of 16x16"),
    ],
)
def test_refusals(tmp_path, chain, status, message):
    chain = chain.format(same=pointwise(tmp_path, 1))
    assert message in filter_pictures(tmp_path, chain, noise(1, 16, 16), status=status).stderr


@pytest.mark.parametrize(
    ("timing", "enable", "options"),
    [
        ("null", "between(t,0.3,0.9)", []),
        ("null", "lt(mod(n,7),3)", []),
        ("null", "lt(mod(n,7),3)", ["-ss", 0.5]),
        ("select='mod(n,5)'", "lt(mod(n,7),3)", []),
    ],
)
def test_segments_count_from_the_start_of_the_stream(tmp_path, timing, enable, options):
    picture = [*pattern(30), "-vf", timing, "-fps_mode", "passthrough", "-pix_fmt", "gray"]
    source = make(tmp_path / "in.mkv", *picture, *LOSSLESS, "-g", 1)
    chain = f"dnn_processing=model={pointwise(tmp_path, 0)}:enable='{enable}'"
    own, peer = tmp_path / "own.mkv", tmp_path / "peer.mkv"
    command = [*options, "-fps_mode", "passthrough", *LOSSLESS]
    assert in_steps("-i", source, "-vf", chain, *command, "-segment_seconds", 0.4, own)[0] > 1
    ffmpeg("-i", source, "-vf", f"lut=c0=0:enable='{enable}'", *command, peer)
    assert distance(samples(own, "gray"), samples(peer, "gray")) == 0
