"""Everything beside the video comes through."""

import pytest
from media import enlarge, make, packets, pattern, probe, tone
from pytest import approx
from support import ffmpeg

CHAPTERS = ";FFMETADATA1\ntitle=Trip\n[CHAPTER]\nTIMEBASE=1/10\nSTART=1\nEND=4\ntitle=Sea\n"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    (folder / "text.srt").write_text("1\n00:00:00,100 --> 00:00:00,300\nGrüße\n", "utf-8")
    (folder / "chapters.txt").write_text(CHAPTERS)
    (folder / "font.ttf").write_bytes(b"not really a font")
    return make(
        folder / "film.mkv",
        *[*pattern(), *tone(0.4), "-i", folder / "text.srt", "-i", folder / "chapters.txt"],
        *["-map", 0, "-map", 1, "-map", 1, "-map", 2, "-map_metadata", 3, "-c:s", "srt"],
        *["-c:a:0", "ac3", "-c:a:1", "wavpack", "-metadata:s:a:1", "language=fin"],
        *["-attach", folder / "font.ttf", "-metadata:s:t", "mimetype=application/x-truetype-font"],
    )


def codecs(path):
    return [stream.get("codec_name") for stream in probe(path)["streams"]]


def contents(path, streams):
    return [(packet["pts_time"], packet["data_hash"]) for packet in packets(path, streams)]


def test_everything_is_copied(tmp_path, film):
    out = tmp_path / "out.mkv"
    assert not enlarge(film, out)
    for streams in ("a:0", "a:1", "s"):
        assert contents(out, streams) == contents(film, streams)
    found, source = probe(out), probe(film)
    assert found["streams"][2]["tags"]["language"] == "fin"
    assert found["streams"][4]["tags"]["filename"] == "font.ttf"
    assert found["format"]["tags"]["title"] == "Trip"
    assert found["chapters"] == source["chapters"] != []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("out.mp4", ["h264", "ac3", "aac", "mov_text"]),
        ("out.webm", ["vp9", "opus", "opus", "webvtt"]),
    ],
)
def test_what_a_container_cannot_hold_is_converted_or_left_out(tmp_path, film, name, expected):
    out = tmp_path / name
    said = enlarge(film, out)
    assert codecs(out)[:4] == expected
    assert "(audio, wavpack): converting" in said and "(attachment, ttf): it is left out" in said
    text = ffmpeg("-i", out, "-map", "s", "-f", "srt", "-").stdout.decode()
    assert "Grüße" in text and "00:00:00,1" in text
    sound = ffmpeg("-i", out, "-map", "a:1", "-ar", 8000, "-f", "u8", "-").stdout
    assert len(sound) / 8000 == approx(0.4, abs=0.04) and max(sound) > 138


def test_transport_streams_get_only_what_plays(tmp_path, film):
    said = enlarge(film, tmp_path / "out.ts")
    assert codecs(tmp_path / "out.ts") == ["mpeg2video", "ac3", "mp2"]
    assert "(subtitle, subrip): it is left out" in said


def test_mp4_subtitles_and_chapters_go_to_matroska(tmp_path, film):
    source = make(tmp_path / "in.mp4", "-i", film, "-an", "-c:s", "mov_text")
    enlarge(source, tmp_path / "out.mkv")
    assert codecs(tmp_path / "out.mkv") == ["h264", "subrip"]
    assert probe(tmp_path / "out.mkv")["chapters"][-1]["tags"]["title"] == "Sea"


def test_cover_art(tmp_path):
    cover = make(tmp_path / "cover.png", *pattern(1, "200x200"))
    marks = ["-c:v:1", "copy", "-disposition:v:1", "attached_pic"]
    path = make(tmp_path / "in.mp4", *pattern(3), "-i", cover, "-map", 0, "-map", 1, *marks)
    for name in ("one.mkv", "two.mp4"):
        enlarge(path, tmp_path / name)
        path = tmp_path / name
        picture = ffmpeg("-i", path, "-map", "v:1", "-c", "copy", "-f", "image2pipe", "-").stdout
        assert picture == cover.read_bytes()
    assert [s["disposition"]["attached_pic"] for s in probe(path)["streams"]] == [0, 1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-an -sn", ["h264", "ttf"]),
        ("-map 0:a:1 -map 0:v -map 0:d?", ["wavpack", "h264"]),
        ("-map 0 -map -0:a:0 -map -0:t -c copy -c:v ffv1", ["ffv1", "wavpack", "subrip"]),
        ("-c:a:1 flac -c:s ass", ["h264", "ac3", "flac", "ass", "ttf"]),
    ],
)
def test_choosing_streams_and_codecs(tmp_path, film, options, expected):
    enlarge(film, tmp_path / "out.mkv", *options.split())
    assert codecs(tmp_path / "out.mkv") == expected


def test_audio_options_and_tags(tmp_path, film):
    audio = ["-c:a", "aac", "-b:a", "32k", "-ar", 22050, "-ac", 2, "-af", "volume=0.5"]
    tags = ["-metadata", "title=a=b", "-metadata:s:a:0", "language=deu", "-map_chapters", -1]
    enlarge(film, tmp_path / "out.mkv", *audio, *tags)
    found = probe(tmp_path / "out.mkv")
    sound = found["streams"][1]
    assert (sound["sample_rate"], sound["channels"], sound["tags"]["language"]) == (
        "22050",
        2,
        "deu",
    )
    assert found["format"]["tags"]["title"] == "a=b" and not found["chapters"]


def test_a_span_clips_chapters_and_subtitles(tmp_path, film):
    enlarge(film, tmp_path / "out.mkv", "-an", "-ss", 0.2, "-t", 0.16)
    (chapter,) = probe(tmp_path / "out.mkv")["chapters"]
    assert (float(chapter["start_time"]), float(chapter["end_time"])) == approx((0, 0.16))
    (cue,) = packets(tmp_path / "out.mkv", "s")
    assert float(cue["pts_time"]) == 0 and float(cue["duration_time"]) == approx(0.1, abs=0.01)
