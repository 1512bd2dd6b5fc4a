"""Shape, orientation, colours and tags survive from file to file."""

import struct

import numpy as np
import pytest
from media import enlarge, ffmpeg_major, make, pattern, samples, video
from models import save_onnx
from PIL import Image, ImageCms, ImageOps
from support import vinfer

LOSSLESS = ["-c:v", "ffv1"]
TAGS = ["pix_fmt", "color_range", "color_space", "color_primaries", "color_transfer"]


def flat(size, colour="0xd04020"):
    return ["-f", "lavfi", "-i", f"color={colour}:s={size}:d=0.04,format=rgb24"]


def colour_of(path, matrix="auto"):
    """As a player shows it, given the matrix that it would assume for untagged video."""
    shown = samples(path, "rgb24", "-vf", f"scale=in_color_matrix={matrix}:flags=accurate_rnd")
    return shown.reshape(-1, 3).mean(axis=0)


def test_aspect_ratio_siting_and_tags(tmp_path):
    tags = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=pc"
    options = ["-vf", f"setsar=64/45,{tags}", "-c:v", "libx264", "-x264-params", "chromaloc=2"]
    source = make(tmp_path / "in.mkv", *pattern(2), *options)
    enlarge(source, tmp_path / "out.mp4")
    before, after = video(source), video(tmp_path / "out.mp4")
    for key in ["sample_aspect_ratio", "chroma_location", *TAGS[1:]]:
        assert after[key] == before[key]


def test_a_rotated_video_comes_out_upright(tmp_path):
    source = make(tmp_path / "in.mp4", *pattern(2))
    data = source.read_bytes()
    identity = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    turned = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    start, _, end = data.rpartition(identity)
    source.write_bytes(start + turned + end)
    for name, before, width in (("turned.mp4", [], 32), ("tagged.mp4", ["-noautorotate"], 48)):
        vinfer(*before, "-i", source, "-qp", 0, tmp_path / name)
        assert video(tmp_path / name)["width"] == width
        assert np.array_equal(samples(tmp_path / name, "gray"), samples(source, "gray"))


@pytest.mark.parametrize(
    ("kind", "orientation"),
    [*(("jpg", n) for n in range(2, 9)), ("png", 5), ("webp", 6), ("tif", 8)],
)
def test_exif_orientation(tmp_path, kind, orientation):
    source = tmp_path / f"in.{kind}"
    blocks = np.arange(6, dtype=np.uint8).reshape(2, 3) * 40
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = Image.fromarray(blocks.repeat(8, 0).repeat(8, 1))
    picture.save(source, exif=exif, lossless=True)
    picture.getexif()[0x0112] = orientation
    enlarge(source, tmp_path / "out.png")
    upright = np.array(ImageOps.exif_transpose(picture), int)
    made = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "out.png")).convert("L"), int)
    assert np.abs(made[8::16, 8::16] - upright[4::8, 4::8]).max() <= 4


@pytest.mark.parametrize(("width", "height"), [(1, 1), (21, 13)])
def test_odd_sizes(tmp_path, width, height):
    source = make(tmp_path / "in.mkv", *pattern(2, f"{width}x{height}"), *LOSSLESS)
    enlarge(source, tmp_path / "out.mp4")
    stream = video(tmp_path / "out.mp4")
    assert (stream["width"], stream["height"]) == (2 * width, 2 * height)


def test_an_odd_result_gets_a_format_that_can_hold_it(tmp_path):
    result = vinfer(*pattern(2, "21x13"), tmp_path / "out.mp4")
    assert "yuv444p" in result.stderr and video(tmp_path / "out.mp4")["width"] == 21


def test_interlaced_video_draws_a_warning(tmp_path):
    source = make(tmp_path / "in.mkv", *pattern(4), "-vf", "interlace", "-flags", "+ilme+ildct")
    assert enlarge(source, tmp_path / "out.mkv").count("interlaced") == 1


def test_hdr(tmp_path):
    ramp = "color=s=876x16:d=0.08,format=yuv420p10le,geq=64+X:512:512"
    tags = ["-colorspace", "bt2020nc", "-color_primaries", "bt2020", "-color_trc", "smpte2084"]
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    x265 = f"log-level=none:lossless=1:master-display={display}:max-cll=900,300"
    params = "setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084"
    encoding = ["-vf", params, *tags, "-c:v", "libx265", "-x265-params", x265]
    source = make(tmp_path / "in.mp4", "-f", "lavfi", "-i", ramp, *encoding)
    enlarge(source, tmp_path / "one.mkv", *LOSSLESS)
    vinfer("-i", tmp_path / "one.mkv", *LOSSLESS, tmp_path / "two.mkv")  # tags of the container
    before, after = video(source), video(tmp_path / "two.mkv")
    assert [after[key] for key in TAGS] == [before[key] for key in TAGS]
    metadata = {key: value for entry in after["side_data_list"] for key, value in entry.items()}
    assert (metadata["max_content"], metadata["max_luminance"]) == (900, "1000/1")
    assert len(set(samples(tmp_path / "two.mkv", "yuv420p10le", dtype="<u2"))) > 800


@pytest.mark.parametrize("name", ["out.png", "out.jpg"])
def test_icc_profile(tmp_path, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGB", (16, 16), "teal").save(tmp_path / "in.jpg", icc_profile=profile)
    enlarge(tmp_path / "in.jpg", tmp_path / name)
    made = Image.open(tmp_path / name)
    assert made.info["icc_profile"] == profile
    assert np.abs(np.array(made, int) - (0, 128, 128)).max() <= 3


def test_alpha(tmp_path):
    ramp = np.full((16, 64, 4), 200, np.uint8)
    ramp[..., 3] = np.arange(64) * 4
    Image.fromarray(ramp).save(tmp_path / "in.png")
    enlarge(tmp_path / "in.png", tmp_path / "one.webm", "-lossless", 1, "-pix_fmt", "yuva420p")
    vinfer("-i", tmp_path / "one.webm", tmp_path / "two.png")
    alpha = np.array(Image.open(tmp_path / "two.png"), int)[8, 4:-4, 3]
    assert np.abs(alpha - (np.arange(4, 124) * 2 - 1)).max() <= 2
    assert "alpha" in enlarge(tmp_path / "in.png", tmp_path / "out.mp4")


@pytest.mark.parametrize("depth", [10, 16])
@pytest.mark.parametrize(("source", "result"), [("gbrap", "gbrp"), ("gbrp", "gbrap")])
def test_deep_planar_rgb_gains_or_loses_alpha_whole(depth, source, result):
    """FFmpeg's own scaler copies only half of each row here."""
    if ffmpeg_major() < 8:
        pytest.skip("this FFmpeg converts whole rows")
    planes = np.random.default_rng(0).integers(1 << depth, size=(4, 8, 40), dtype="<u2")
    planes[3] = (1 << depth) - 1
    source, result = f"{source}{depth}le", f"{result}{depth}le"

    def converted(*options, **expected):
        raw = ["-f", "rawvideo", "-pix_fmt", source, "-s", "40x8", "-i", "-"]
        given = planes[: 3 + ("a" in source)].tobytes()
        return vinfer(*raw, *options, "-f", "rawvideo", "-", input=given, **expected)

    for options in ["-pix_fmt", result], ["-vf", f"format=rgba64,format={result}"]:
        assert converted(*options).stdout.startswith(planes[:3].tobytes())
    assert "format=rgba64" in converted("-vf", f"format={result}", status=1).stderr


@pytest.mark.parametrize(
    ("name", "codec"),
    [("o.mp4", "libx264"), ("o.mkv", "ffv1"), ("o.avi", "ffv1"), ("o.avi", "mpeg4")],
)
def test_full_range_keeps_its_levels(tmp_path, name, codec):
    source = make(tmp_path / "in.avi", *flat("32x32", "0xe6e6e6"), "-c:v", "mjpeg")
    enlarge(source, tmp_path / name, "-c:v", codec)
    assert np.abs(colour_of(tmp_path / name) - 0xE6).max() <= 3


def test_untagged_video_keeps_its_colours_as_it_grows_to_hd(tmp_path):
    untagged = ["-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe"]
    enlarge(make(tmp_path / "sd.y4m", *flat("640x16"), *untagged), tmp_path / "hd.mkv", *LOSSLESS)
    assert video(tmp_path / "hd.mkv")["color_space"] == "smpte170m"
    enlarge(make(tmp_path / "tiny.y4m", *flat("64x16"), *untagged), tmp_path / "sd.mkv", *LOSSLESS)
    assert "color_space" not in video(tmp_path / "sd.mkv")


@pytest.mark.parametrize("name", ["out.png", "out.jpg"])
def test_untagged_hd_is_bt709(tmp_path, name):
    options = ["-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p"]
    vinfer("-i", make(tmp_path / "in.y4m", *flat("1280x16"), *options), tmp_path / name)
    assert np.abs(np.array(Image.open(tmp_path / name), int) - (0xD0, 0x40, 0x20)).max() <= 6


@pytest.mark.parametrize("chain", ["{}", "format=rgb24,{}", "format=rgb24,{},format=yuv420p"])
def test_colours_through_an_rgb_model(tmp_path, chain):
    shape = ("float32", [1, 3, None, None])
    model = save_onnx(tmp_path / "same.onnx", [("Relu", ["x"], ["y"])], {"x": shape}, {"y": shape})
    options = ["-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p", "-colorspace", "bt709"]
    source = make(tmp_path / "in.mkv", *flat("32x32"), *options, *LOSSLESS)
    out = tmp_path / "out.mp4"
    vinfer("-i", source, "-vf", chain.format(f"dnn_processing=model={model}"), "-qp", 0, out)
    assert np.abs(colour_of(out) - (0xD0, 0x40, 0x20)).max() <= 5
    if ffmpeg_major() >= 7 or "yuv" not in chain:
        assert video(out)["color_space"] == "bt709"


@pytest.mark.parametrize("chain", ["sr=model=fast:batch_size=4", "hflip,sr=model=fast,vflip"])
def test_size_and_format_change_in_mid_stream(tmp_path, chain):
    parts = [
        make(tmp_path / f"{index}.h264", *pattern(6, size), "-pix_fmt", form, "-c:v", "libx264")
        for index, (size, form) in enumerate([("48x32", "yuv420p"), ("64x48", "yuv444p10le")])
    ]
    (tmp_path / "in.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = vinfer("-i", tmp_path / "in.h264", "-vf", chain, tmp_path / "out.mkv")
    assert [frame["width"] for frame in video(tmp_path / "out.mkv")["frames"]] == [96] * 12
    assert "size changes" in result.stderr


@pytest.mark.parametrize("name", ["out.tif", "out.jp2"])
def test_pictures_with_no_tag_for_bt709(tmp_path, name):
    options = ["-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p"]
    vinfer("-i", make(tmp_path / "in.y4m", *flat("1280x16"), *options), tmp_path / name)
    assert np.abs(colour_of(tmp_path / name) - (0xD0, 0x40, 0x20)).max() <= 5


@pytest.mark.parametrize(
    ("options", "matrix", "words"),
    [
        ("out.avi", "bt709", "converting them to bt709"),
        ("out.mpg", "bt709", "converting them to bt709"),
        ("out.y4m", "bt601", "-colorspace bt709 converts"),
        ("-colorspace bt709 out.y4m", "bt709", ""),
        ("-c:v mpeg4 out.mp4", "auto", ""),
    ],
)
def test_bt601_grows_to_hd_where_the_codec_has_no_tag(tmp_path, options, matrix, words):
    source = make(tmp_path / "in.y4m", *flat("640x16"), "-pix_fmt", "yuv420p")
    said = vinfer("-i", source, "-vf", "sr=model=fast", *options.split(), cwd=tmp_path).stderr
    out = tmp_path / options.split()[-1]
    assert words in said if words else "notice" not in said
    assert np.abs(colour_of(out, matrix) - (0xD0, 0x40, 0x20)).max() <= 5
    assert matrix != "auto" or video(out)["color_space"] == "smpte170m"


def profile_for(space):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile[:16] + space + profile[20:]


@pytest.mark.parametrize(
    ("mode", "space", "name", "is_kept"),
    [
        ("CMYK", b"CMYK", "out.png", False),
        ("CMYK", b"CMYK", "out.jpg", False),
        ("L", b"GRAY", "out.jpg", False),
        ("L", b"GRAY", "out.png", True),
        ("RGB", b"RGB ", "out.tif", True),
        ("RGB", b"RGB ", "out.webp", True),
        ("RGB", b"RGB ", "out.bmp", False),
    ],
)
def test_a_profile_is_kept_only_where_it_holds(tmp_path, mode, space, name, is_kept):
    Image.new(mode, (16, 16)).save(tmp_path / "in.jpg", icc_profile=profile_for(space))
    assert ("ICC profile" in enlarge(tmp_path / "in.jpg", tmp_path / name)) != is_kept
    assert bool(Image.open(tmp_path / name).info.get("icc_profile")) == is_kept


def test_a_change_of_aspect_ratio_draws_a_notice(tmp_path):
    parts = [
        make(tmp_path / f"{index}.h264", *pattern(5), "-vf", f"setsar={ratio}")
        for index, ratio in enumerate(["1", "4/3"])
    ]
    (tmp_path / "in.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    said = enlarge(tmp_path / "in.h264", tmp_path / "out.mp4")
    assert said.count("aspect ratio changes from 1.50:1 to 2.00:1") == 1
