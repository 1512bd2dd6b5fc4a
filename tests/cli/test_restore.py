"""The restore filter and verb, with the built-in model."""

import json

import numpy as np
import pytest
from media import make, probe, samples, times, video
from pictures import distance, filter_raw, reference_raw, source
from support import DATA, ffmpeg, needs_data, vinfer

WIDTH, HEIGHT, FRAMES = 96, 64, 7
LUMA = WIDTH * HEIGHT
NOISE = "noise=alls=16:allf=t:all_seed=1"


def pan(picture="mandelbrot=s=256x128:start_scale=1.5", speed=3, size=(WIDTH, HEIGHT)):
    still = f"{picture},trim=end_frame=1,format=yuv444p,gblur=0.6,loop={FRAMES - 1}:1"
    crop = f"crop={size[0]}:{size[1]}:{speed}*n:0,format=yuv420p"
    return source(f"{still},{crop}").reshape(FRAMES, -1)


def through(chain, frames, pixels="yuv420p", size=(WIDTH, HEIGHT)):
    return reference_raw(chain, frames, pixels, *size).reshape(len(frames), -1)


def restore(folder, frames, chain="restore", pixels="yuv420p", size=(WIDTH, HEIGHT)):
    return filter_raw(folder, chain, frames, pixels, *size).data.reshape(len(frames), -1)


def decibels(actual, expected):
    return 10 * np.log10(255**2 / max(np.square(actual.astype(float) - expected).mean(), 1e-9))


def scores(actual, expected):
    """Of luma and of chroma."""
    parts = (np.split(frames, [frames.shape[1] * 2 // 3], axis=1) for frames in (actual, expected))
    return np.array([decibels(*pair) for pair in zip(*parts, strict=True)])


@pytest.fixture(scope="module")
def clean():
    return pan()


@pytest.fixture(scope="module")
def noisy(clean):
    return through(NOISE, clean)


def test_noise_goes_from_luma_and_chroma(tmp_path, clean, noisy):
    assert all(scores(restore(tmp_path, noisy), clean) > scores(noisy, clean) + 4)


def test_moving_neighbours_help_and_a_still_picture_needs_none(tmp_path):
    clean = pan(speed=4)
    noisy = through(NOISE, clean)
    results = [noisy[3:4], restore(tmp_path, noisy[3:4])]
    results += [restore(tmp_path, noisy, f"restore=align={a}")[3:4] for a in ("none", "motion")]
    before, alone, unaligned, aligned = (scores(made, clean[3:4])[0] for made in results)
    assert alone > before + 2 and aligned > max(alone, unaligned) + 1


def test_clean_footage_is_left_alone(tmp_path, clean):
    assert all(scores(restore(tmp_path, clean), clean) > 43)


@pytest.mark.parametrize("factor", [1, 2])
def test_flat_colours_stay(tmp_path, factor):
    colours = np.uint8([[16, 128, 128], [235, 128, 128], [81, 90, 240], [0, 255, 0]])
    frames = colours.repeat([LUMA, LUMA // 4, LUMA // 4], axis=1)
    made = restore(tmp_path, frames, f"restore=scale_factor={factor}")
    assert distance(made, frames.repeat(factor**2, axis=1)) == 0


def test_it_flickers_less_than_fftdnoiz(tmp_path):
    noisy = through(NOISE, pan(speed=0))
    own, rival = (
        np.abs(np.diff(frames.astype(int), axis=0)).mean()
        for frames in (restore(tmp_path, noisy), through("fftdnoiz=22:prev=1:next=1", noisy))
    )
    assert own < rival


@pytest.mark.parametrize("chain", ["restore", "restore=scene=0"])
def test_a_cut_leaves_no_ghost_even_unnoticed(tmp_path, noisy, chain):
    """The other scene's picture must not show in the frame after the cut."""
    other = pan("smptebars=s=256x64")
    after = restore(tmp_path, np.concatenate([through(NOISE, other), noisy]), chain)[FRAMES, :LUMA]
    change = after.astype(float) - restore(tmp_path, noisy, chain)[0, :LUMA]
    ghost = other[-1, :LUMA].astype(float) - noisy[0, :LUMA]
    assert abs(change @ ghost / (ghost @ ghost)) < 0.01


def test_doubling_beats_lanczos(tmp_path):
    large = (2 * WIDTH, 2 * HEIGHT)
    clean = pan(size=large)
    noisy = through(f"scale=iw/2:ih/2,{NOISE}", clean, size=large)
    lanczos = through("scale=2*iw:2*ih:flags=lanczos", noisy)
    made = restore(tmp_path, noisy, "restore=scale_factor=2")
    assert all(scores(made, clean) > scores(lanczos, clean) + 1.5)


@pytest.mark.parametrize(
    "pixels",
    ["gray", "nv12", "yuv411p", "yuv422p10le", "yuvj420p", "yuva444p", "rgb24", "gbrpf32le"],
)
def test_any_format_and_an_odd_size(tmp_path, clean, noisy, pixels):
    size = (WIDTH - 3, HEIGHT - 1)
    convert = f"format=yuv444p,crop={size[0]}:{size[1]}:0:0,format={pixels}"
    wanted, given = (through(convert, frames) for frames in (clean, noisy))
    made = restore(tmp_path, given, pixels=pixels, size=size)
    assert made.shape == given.shape
    wanted, given, made = (
        through("format=yuv444p", f, pixels, size) for f in (wanted, given, made)
    )
    assert decibels(made, wanted) > decibels(given, wanted) + 3


def test_int16_is_near_exact_and_threads_change_nothing(tmp_path, noisy):
    made = restore(tmp_path, noisy, "restore=threads=1")
    assert decibels(made, restore(tmp_path, noisy, "restore=precision=exact")) > 50
    assert np.array_equal(made, restore(tmp_path, noisy, "restore=threads=3:nireq=2:reuse=0"))


@pytest.fixture
def clip(tmp_path, noisy):
    noisy.tofile(tmp_path / "in.yuv")
    raw = ("-f", "rawvideo", "-s", f"{WIDTH}x{HEIGHT}", "-i", tmp_path / "in.yuv")
    return make(tmp_path / "in.mkv", *raw, "-c:v", "ffv1", "-g", 1)


def verb(clip, *options):
    """The frames, and the names of the filters that ran."""
    out = clip.with_name("out.mkv")
    report = vinfer("restore", clip, out, "-y", "-c:v", "ffv1", "-summary", "-", *options).stdout
    names = [entry["name"] for entry in json.loads(report)["filters"]]
    return samples(out, "yuv420p").reshape(FRAMES, -1), names


def test_the_verb_is_the_filter_and_amount_mixes(tmp_path, clip, noisy):
    whole = restore(tmp_path, noisy)
    assert np.array_equal(verb(clip)[0], whole)
    assert np.array_equal(verb(clip, "--resume", "-segment_seconds", 0.1)[0], whole)
    assert np.array_equal(verb(clip, "--amount", 0)[0], noisy)
    assert distance(verb(clip, "--amount", 0.5)[0], (whole + noisy.astype(float)) / 2) <= 1
    assert "from 0 to 1" in vinfer("restore", clip, "o.mkv", "--amount", 2, status=2).stderr


@pytest.mark.parametrize(
    ("options", "chain", "names"),
    [
        ("--size 96x64", "restore", ["restore"]),
        ("--size 192x128", "restore=scale_factor=2", ["restore"]),
        ("--scale 2", "restore=scale_factor=2", ["restore"]),
        ("--scale 4 --option scene=0", "restore=scale_factor=2:scene=0,sr", ["restore", "sr"]),
    ],
)
def test_the_verb_picks_the_factor(tmp_path, clip, noisy, options, chain, names):
    frames, ran = verb(clip, *options.split())
    assert np.array_equal(frames, restore(tmp_path, noisy, chain)) and ran == names


def test_a_dvd_in_one_command(tmp_path):
    """A flash and a beep at the same moment must stay together."""
    flash = "color=gray:s=120x80:r=60000/1001:d=0.4,drawbox=t=fill:c=white:enable='gte(n,13)'"
    beep = "aevalsrc='gte(t,13*1001/60000)*sin(6000*t)':s=48000:d=0.4"
    dvd = make(
        tmp_path / "in.vob",
        *("-f", "lavfi", "-i", f"{flash},interlace=lowpass=0", "-f", "lavfi", "-i", beep),
        *("-vf", "setfield=tff", "-flags", "+ilme+ildct", "-aspect", "4:3"),
        *("-c:v", "mpeg2video", "-g", 3, "-c:a", "ac3"),
    )
    out = tmp_path / "out.mp4"
    vinfer("restore", dvd, out, "--size", "-2x180", "--resume", "-segment_seconds", 0.15)
    stream = video(out)
    assert (stream["width"], stream["height"], stream["sample_aspect_ratio"]) == (240, 180, "1:1")
    assert (stream["r_frame_rate"], stream["color_space"]) == ("60000/1001", "bt709")
    assert len(times(out)) == 2 * len(video(dvd)["frames"])
    seen = times(out)[np.argmax(samples(out, "gray").reshape(-1, 240 * 180).mean(1) > 200)]
    sound = np.frombuffer(ffmpeg("-i", out, "-f", "f32le", "-").stdout, np.float32)
    start = float(probe(out, "-select_streams", "a", "-show_streams")["streams"][0]["start_time"])
    assert abs(start + np.argmax(np.abs(sound) > 0.3) / 48000 - seen) < 0.008


@needs_data
def test_live_action_from_a_noisy_dvd(tmp_path):
    size, raw = (320, 180), ("-pix_fmt", "yuv420p", "-f", "rawvideo", "-")
    scene = ("-ss", 2, "-i", DATA / "media" / "dog.mp4", "-an", "-frames:v", FRAMES, "-vf")
    view = "scale=640:360,crop=320:180"
    clean = np.frombuffer(ffmpeg(*scene, view, *raw).stdout, np.uint8).reshape(FRAMES, -1)
    dvd = make(
        tmp_path / "dvd.mkv", *scene, f"{view},noise=alls=8:allf=t", "-c:v", "mpeg2video", "-q:v", 7
    )
    damaged = np.uint8(samples(dvd, "yuv420p")).reshape(FRAMES, -1)
    rival = through("fftdnoiz=6:prev=1:next=1", damaged, size=size)
    assert all(scores(restore(tmp_path, damaged, size=size), clean) > scores(rival, clean) + 0.3)
