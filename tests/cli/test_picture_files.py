"""Picture files as people bring them: their pixels, frames and pages, and what they carry."""

import struct
import zlib

import numpy as np
import pytest
from heif import save_tiled
from media import enlarge, make, pattern, probe, samples, times, video
from pictures import model
from PIL import Image, ImageCms, ImageDraw, ImageSequence, PngImagePlugin
from support import vinfer

DELAYS = [30, 200, 20, 1500]
MAKE, ORIENTATION, COPYRIGHT, EXIF, GPS = 0x010F, 0x0112, 0x8298, 0x8769, 0x8825
EXPOSURE, DATE, WIDTH, LATITUDE = 0x829A, 0x9003, 0xA002, 2
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6" '
    b'GCamera:MotionPhoto="1" xmp:Rating="5"><exif:PixelXDimension>48</exif:PixelXDimension>'
    b"</rdf:Description></x:xmpmeta>"
)


def slopes(width=48, height=32):
    """Smooth, so that lossy formats keep it, and different under every turn and flip."""
    y, x = np.mgrid[:height, :width]
    planes = [40 + 180 * x / width, 40 + 180 * y / height, 200 - 80 * (x / width + y / height)]
    return Image.fromarray(np.dstack(planes).astype(np.uint8))


def difference(path, expected, mode="RGB"):
    made = Image.open(path).convert(mode)
    assert made.size == expected.size
    return np.abs(np.array(made, int) - np.array(expected.convert(mode), int)).mean()


def copy(source, target, *options, **keywords):
    return vinfer("-i", source, *options, target, **keywords).stderr


def upscale(*arguments, **keywords):
    return vinfer("upscale", "--model", "fast", *arguments, **keywords).stderr


@pytest.mark.parametrize("name", ["in.HEIC", "in.avif"])
def test_tiles_are_joined_cropped_and_turned(tmp_path, name):
    picture = slopes(100, 70)
    assert not copy(save_tiled(tmp_path / name, picture, 1), tmp_path / "out.png")
    assert difference(tmp_path / "out.png", picture.rotate(90, expand=True)) < 3


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
@pytest.mark.parametrize("form", ["rgba", "rgb48be"])
def test_alpha_and_depth_in_heic_and_avif(tmp_path, name, form):
    picture = slopes(66, 65)
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    picture.save(tmp_path / "in.png")
    source = make(tmp_path / "source.png", "-i", tmp_path / "in.png", "-pix_fmt", form)
    copy(source, tmp_path / name, "-crf", 10)
    assert not copy(tmp_path / name, tmp_path / "out.png")
    assert video(tmp_path / "out.png")["pix_fmt"] == form
    assert difference(tmp_path / "out.png", Image.open(source), "RGBA") < 3


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *((mode, {"compression": "jpeg"}) for mode in ("RGB", "YCbCr", "L")),
        ("1", {"compression": "group4"}),
        ("P", {"compression": "tiff_lzw"}),
        ("RGBA", {"compression": "tiff_adobe_deflate"}),
        ("CMYK", {}),
        ("RGB", {"big_tiff": True}),
    ],
)
def test_kinds_of_tiff(tmp_path, mode, options):
    slopes().convert(mode).save(tmp_path / "in.tif", **options)
    assert not copy(tmp_path / "in.tif", tmp_path / "out.png")
    assert difference(tmp_path / "out.png", Image.open(tmp_path / "in.tif")) < 1


def test_a_deep_tiff_picture_keeps_every_bit(tmp_path):
    values = np.random.default_rng(1).integers(0, 65536, (9, 13), np.uint16)
    Image.fromarray(values).save(tmp_path / "in.tif", dpi=(300, 300))
    copy(tmp_path / "in.tif", tmp_path / "out.tif")
    assert np.array_equal(Image.open(tmp_path / "out.tif"), values)


@pytest.mark.parametrize("name", ["in.tif", "in.webp", "in.heic", "in.avif"])
def test_a_truncated_picture_is_refused(tmp_path, name):
    source = tmp_path / name
    copy(make(tmp_path / "in.apng", *pattern(2 if "webp" in name else 1, "64x64")), source)
    source.write_bytes(source.read_bytes()[:-200])
    assert f"cannot read {source}" in copy(source, tmp_path / "out.png", status=1)
    assert not (tmp_path / "out.png").exists()


def test_each_page_keeps_its_size(tmp_path):
    pages = [slopes(), slopes(20, 30).convert("L"), slopes(16, 16)]
    pages[0].save(tmp_path / "in.tif", save_all=True, append_images=pages[1:])
    assert not upscale(tmp_path / "in.tif", tmp_path / "out.tif", "--scale", 1.5)
    made = [
        (page.size, page.mode) for page in ImageSequence.Iterator(Image.open(tmp_path / "out.tif"))
    ]
    assert made == [((72, 48), "RGB"), ((30, 45), "L"), ((24, 24), "RGB")]
    upscale(tmp_path / "in.tif", tmp_path / "%d.png")
    assert difference(tmp_path / "3.png", slopes(32, 32)) < 5


def save_animation(path):
    frames = [slopes().rotate(20 * i) for i in range(len(DELAYS))]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=DELAYS, loop=3)
    return path


def delays_of(path):
    frames = ImageSequence.Iterator(Image.open(path))
    return [frame.load() and round(frame.info["duration"]) for frame in frames]


@pytest.mark.parametrize(("source", "target"), [("png", "png"), ("webp", "png"), ("png", "webp")])
def test_an_animation_keeps_every_delay(tmp_path, source, target):
    output = tmp_path / f"out.{target}"
    assert not upscale(save_animation(tmp_path / f"in.{source}"), output)
    assert (delays_of(output), Image.open(output).info["loop"]) == (DELAYS, 3)


def test_an_animated_avif(tmp_path):
    copy(save_animation(tmp_path / "in.webp"), tmp_path / "between.avif")
    assert not enlarge(tmp_path / "between.avif", tmp_path / "out.apng")
    assert delays_of(tmp_path / "out.apng") == DELAYS


def test_part_of_an_animation(tmp_path):
    source = save_animation(tmp_path / "in.webp")
    vinfer("-ss", 0.23, "-i", source, "-c:v", "ffv1", tmp_path / "out.mkv")
    assert times(tmp_path / "out.mkv") == [0, 0.02]


def save_photograph(path):
    tags = Image.Exif()
    tags.update({MAKE: "Maker", COPYRIGHT: "An archive", ORIENTATION: 6})
    tags.get_ifd(EXIF).update({DATE: "1999:12:31 23:59:59", WIDTH: 48, EXPOSURE: 1 / 250})
    tags.get_ifd(GPS)[LATITUDE] = (51.0, 28.0, 40.5)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    slopes().save(path, exif=tags, xmp=XMP, dpi=(300, 300), icc_profile=profile, quality=95)
    return profile


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_what_a_photograph_carries(tmp_path, kind):
    """It goes into each format, and then from there into JPEG."""
    profile = save_photograph(tmp_path / "in.jpg")
    assert not upscale(tmp_path / "in.jpg", tmp_path / f"large.{kind}")
    assert not copy(tmp_path / f"large.{kind}", tmp_path / "out.jpg", "-q:v", 2)
    paths = [
        tmp_path / "out.jpg",
        *([] if kind in ("heic", "avif") else [tmp_path / f"large.{kind}"]),
    ]
    for made in map(Image.open, paths):
        tags = made.getexif()
        assert (tags[MAKE], tags[COPYRIGHT], tags.get(ORIENTATION, 1)) == ("Maker", "An archive", 1)
        details = tags.get_ifd(EXIF)
        assert (details[DATE], details[WIDTH]) == ("1999:12:31 23:59:59", 64)
        assert float(details[EXPOSURE]) == pytest.approx(1 / 250)
        assert tuple(tags.get_ifd(GPS)[LATITUDE]) == (51, 28, 40.5)
        assert made.info["icc_profile"] == profile
        assert round(float(made.info.get("dpi", [tags.get(0x011A)])[0])) == 300
        changed = XMP.replace(b'"6"', b'"1"').replace(b">48<", b">64<")
        assert made.info["xmp"] == changed.replace(b'GCamera:MotionPhoto="1"', b"")
    assert difference(tmp_path / "out.jpg", slopes(96, 64).rotate(-90, expand=True)) < 4


@pytest.mark.parametrize("kind", ["jpg", "tif", "heic", "avif"])
def test_an_orientation_that_stays_a_tag(tmp_path, kind):
    save_photograph(tmp_path / "in.jpg")
    vinfer("-noautorotate", "-i", tmp_path / "in.jpg", "-s", "96x64", tmp_path / f"tagged.{kind}")
    copy(tmp_path / f"tagged.{kind}", tmp_path / "out.png")
    assert difference(tmp_path / "out.png", slopes(96, 64).rotate(-90, expand=True)) < 4


def test_tags_are_left_out_on_request_or_with_a_notice(tmp_path):
    save_photograph(tmp_path / "in.jpg")
    assert not copy(tmp_path / "in.jpg", tmp_path / "out.jpg", "-map_metadata", -1)
    assert b"archive" not in (tmp_path / "out.jpg").read_bytes()
    said = copy(tmp_path / "in.jpg", tmp_path / "out.bmp")
    assert said.count("\n") == 1
    assert all(loss in said for loss in ("EXIF", "XMP", "ICC profile", "resolution"))


def test_gamma_and_text(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 62500))
    chunks.add_text("Title", "Ships", zip=True)
    slopes().save(tmp_path / "in.png", pnginfo=chunks)
    assert not upscale(tmp_path / "in.png", tmp_path / "out.png")
    info = Image.open(tmp_path / "out.png").info
    assert (info["gamma"], info["Title"]) == (0.625, "Ships")
    assert "gamma" in upscale(tmp_path / "in.png", tmp_path / "out.jpg")


def test_a_gain_map_is_no_second_frame(tmp_path):
    picture = slopes()
    picture.save(tmp_path / "in.jpg", "MPO", save_all=True, append_images=[picture.convert("L")])
    with (tmp_path / "in.jpg").open("ab") as file:
        file.write(b'hdrgm:Version="1.0"')
    assert "gain map" in upscale(tmp_path / "in.jpg", tmp_path / "out.jpg")


def disc(hidden):
    picture = Image.new("RGBA", (48, 48), (*hidden, 0))
    ImageDraw.Draw(picture).ellipse((8, 8, 40, 40), fill=(255, 230, 120, 255))
    return picture


@pytest.mark.parametrize("form", ["rgba", "rgba64be", "pal8"])
def test_hidden_colour_stays_out_of_an_edge(tmp_path, form):
    picture = disc((0, 60, 0))
    (picture.quantize() if form == "pal8" else picture).save(tmp_path / "in.png")
    source = make(tmp_path / "source.png", "-i", tmp_path / "in.png", "-pix_fmt", form)
    upscale(source, tmp_path / "out.png", "--scale", 2.5)
    made = np.array(Image.open(tmp_path / "out.png").convert("RGBA"), int)
    assert 0 < np.mean(made[..., 3] > 0) < 0.6
    assert np.abs(made[made[..., 3] > 0][:, :3] - (255, 230, 120)).max() <= 6


def test_hidden_colour_stays_out_of_a_model_that_keeps_the_size(tmp_path):
    disc((0, 60, 0)).save(tmp_path / "in.png")
    blur = ("AveragePool", ["x"], ["y"], {"kernel_shape": [3, 3], "pads": [1] * 4})
    chain = f"dnn_processing=model={model(tmp_path, [blur], channels=3)}"
    copy(tmp_path / "in.png", tmp_path / "out.png", "-vf", chain)
    made = np.array(Image.open(tmp_path / "out.png"), int)
    assert np.abs(made[made[..., 3] > 0][:, :3] - (255, 230, 120)).max() <= 1


@pytest.mark.parametrize(("form", "target"), [("rgba", "out.jpg"), ("yuva420p", "out.mp4")])
def test_alpha_is_blended_onto_white(tmp_path, form, target):
    picture = Image.new("RGBA", (32, 32), (0, 0, 0, 0))
    picture.paste((0, 0, 0, 128), (0, 16, 32, 32))
    picture.save(tmp_path / "in.png")
    source = make(tmp_path / "in.mkv", "-i", tmp_path / "in.png", "-pix_fmt", form, "-c:v", "ffv1")
    assert "white" in copy(source, tmp_path / target)
    shown = samples(tmp_path / target, "rgb24").reshape(32, 32, 3)
    assert np.abs(shown[[4, 28], 16] - [[255], [127]]).max() <= 3


@pytest.mark.parametrize("mode", ["CMYK", "RGBA"])
def test_no_word_of_alpha_where_nothing_is_transparent(tmp_path, mode):
    source = tmp_path / ("in.jpg" if mode == "CMYK" else "in.png")
    slopes().convert(mode).save(source)
    assert not upscale(source, tmp_path / "out.jpg")


def test_a_picture_past_the_limit_is_not_decoded(tmp_path):
    """It has no pixels, so any attempt would end in another error."""
    header = b"IHDR" + struct.pack(">2I5B", 20000, 20000, 8, 2, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk)
    said = upscale(tmp_path / "in.png", tmp_path / "out.png", status=1)
    assert "20000x20000" in said
    assert said.count("\n") == 1


def test_a_result_too_large_for_its_format(tmp_path):
    Image.new("RGB", (8200, 2)).save(tmp_path / "in.png")
    assert "16383" in upscale(tmp_path / "in.png", tmp_path / "out.webp", status=1)


@pytest.mark.parametrize("kind", ["png", "webp", "tif"])
def test_each_picture_of_a_sequence_keeps_its_size_and_alpha(tmp_path, kind):
    slopes().save(tmp_path / f"a.{kind}")
    disc((0, 0, 0)).crop((0, 0, 24, 48)).save(tmp_path / f"b.{kind}")
    source = ["-pattern_type", "glob", "-i", tmp_path / f"?.{kind}"]
    assert not upscale(*source, tmp_path / f"out%d.{kind}", "--scale", 1.5)
    made = [Image.open(tmp_path / f"out{n}.{kind}") for n in (1, 2)]
    assert [(m.size, m.mode) for m in made] == [((72, 48), "RGB"), ((36, 72), "RGBA")]


def test_a_gap_in_a_sequence_is_not_the_end(tmp_path):
    numbers = [1, 2, 3, 6, 10, 400]
    for index, number in enumerate(numbers):
        Image.new("L", (16, 16), 40 * index).save(tmp_path / f"50% {number}.png")
    said = copy(tmp_path / "50%% %d.png", tmp_path / "out.nut", "-c:v", "rawvideo")
    assert "gap after 50% 3.png" in said
    assert list(samples(tmp_path / "out.nut", "gray")[::256]) == [0, 40, 80, 120, 160, 200]
    assert times(tmp_path / "out.nut") == pytest.approx([n / 25 for n in range(6)])


def test_a_motion_photo(tmp_path):
    slopes().save(tmp_path / "in.jpg")
    with (tmp_path / "in.jpg").open("ab") as file:
        file.write(make(tmp_path / "movie.mp4", *pattern(5, "32x16")).read_bytes())
    assert "leaving out the still" in upscale(tmp_path / "in.jpg", tmp_path / "out.mp4")
    movie = probe(tmp_path / "out.mp4")["streams"][0]
    assert (movie["width"], movie["nb_frames"]) == (64, "5")
    assert "movie" in upscale(tmp_path / "in.jpg", tmp_path / "out.jpg")
    assert Image.open(tmp_path / "out.jpg").size == (96, 64)
