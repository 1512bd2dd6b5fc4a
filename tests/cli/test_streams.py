"""Everything beside the video comes through."""

import numpy as np
import pytest
from media import enlarge, make, packets, pattern, probe, tone
from pytest import approx
from support import ffmpeg, vinfer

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


def noise(seconds=0.4, rate=48000):
    return ["-f", "lavfi", "-i", f"aevalsrc=random(0)-0.5:d={seconds}:s={rate}"]


def sound_of(path):
    return ffmpeg("-i", path, "-map", "a:0", "-f", "s32le", "-").stdout


@pytest.mark.parametrize(
    ("kind", "size", "audio"),
    [
        ("mxf", "48x32", "pcm_s16le -ac 1"),
        ("mxf", "48x32", "pcm_s24le -ac 2"),
        ("dv", "720x576", "pcm_s16le -ac 2"),
        ("m2ts", "48x32", "pcm_bluray -ac 6 -sample_fmt s32"),
    ],
)
def test_pcm_is_copied(tmp_path, kind, size, audio):
    source = make(tmp_path / f"in.{kind}", *pattern(10, size), *noise(), "-c:a", *audio.split())
    out = tmp_path / f"out.{kind}"
    assert "cannot hold" not in vinfer("-i", source, out).stderr
    assert codecs(out) == codecs(source) and sound_of(out) == sound_of(source)


@pytest.mark.parametrize(
    ("kind", "audio", "name", "codec"),
    [
        ("vob", "pcm_dvd -sample_fmt s16", "out.mkv", "flac"),
        ("m2ts", "pcm_bluray -ac 6 -sample_fmt s32", "out.mkv", "flac"),
        ("m2ts", "pcm_bluray -sample_fmt s32", "out.mov", "pcm_s24le"),
        ("mkv", "flac -sample_fmt s32", "out.mxf", "pcm_s24le"),
        ("mkv", "flac -sample_fmt s16", "out.m2ts", "pcm_bluray"),
    ],
)
def test_lossless_audio_stays_lossless(tmp_path, kind, audio, name, codec):
    source = make(tmp_path / f"in.{kind}", *pattern(), *noise(), "-c:a", *audio.split())
    assert f"converting it to {codec}\n" in enlarge(source, tmp_path / name)
    assert sound_of(tmp_path / name) == sound_of(source)


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_channels_with_no_names_are_kept(tmp_path, channels, name):
    source = make(tmp_path / "in.mkv", *pattern(), *noise(), "-ac", channels, "-c:a", "pcm_s16le")
    enlarge(source, tmp_path / name)
    assert probe(tmp_path / name, "-select_streams", "a")["streams"][0]["channels"] == channels


def test_m2ts_gets_only_the_audio_that_it_can_name(tmp_path):
    source = make(tmp_path / "in.mp4", *pattern(), *noise())
    assert "converting it to ac3" in enlarge(source, tmp_path / "out.m2ts")


@pytest.mark.parametrize(
    ("name", "channels", "words"),
    [
        ("out.ts", 6, "to ac3, which is lossy\n"),
        ("out.flv", 2, "mixed from 6 to 2 channels"),
        ("out.mxf", 6, "resampled from 44100 to 48000 Hz"),
    ],
)
def test_a_conversion_says_what_it_loses(tmp_path, name, channels, words):
    audio = [*noise(rate=44100), "-ac", 6, "-c:a", "wavpack"]
    source = make(tmp_path / "in.mkv", *pattern(), *audio)
    assert words in enlarge(source, tmp_path / name)
    assert probe(tmp_path / name, "-select_streams", "a")["streams"][0]["channels"] == channels


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ("-f segment part%d.mp4", "part0.mp4"),
        ("-f stream_segment -segment_format matroska part%d.bin", "part0.bin"),
        ("-f tee [f=mp4]one.bin|two.mkv", "two.mkv"),
        ("-f fifo out.mkv", "out.mkv"),
        ("out.m3u8", "out0.ts"),
        ("-hls_segment_type fmp4 out.m3u8", "out.m3u8"),
        ("out.mpd", "init-stream1.m4s"),
    ],
)
def test_muxers_that_wrap_another_get_the_audio(tmp_path, options, written):
    source = make(tmp_path / "in.mp4", *pattern(), *tone(0.4))
    assert "cannot hold" not in vinfer("-i", source, *options.split(), cwd=tmp_path).stderr
    assert "aac" in codecs(tmp_path / written)


def test_segments_get_audio_that_their_format_holds(tmp_path, film):
    enlarge(film, tmp_path / "part%d.webm", "-f", "segment")
    assert codecs(tmp_path / "part0.webm")[:3] == ["vp9", "opus", "opus"]


@pytest.mark.parametrize(("name", "options"), [("out.mxf", []), ("out.avi", ["-c:a", "pcm_s16le"])])
def test_silence_leads_up_to_late_audio_where_there_are_no_timestamps(tmp_path, name, options):
    source = make(tmp_path / "in.mkv", *pattern(25), "-itsoffset", 0.6, *noise(), "-c:a", "flac")
    assert "early" not in enlarge(source, tmp_path / name, *options)
    first = np.flatnonzero(np.frombuffer(sound_of(tmp_path / name), "<i4"))[0]
    assert first / 48000 == approx(0.6, abs=0.002)


def test_late_audio_that_is_copied_there_draws_a_warning(tmp_path):
    source = make(tmp_path / "in.mkv", *pattern(25), "-itsoffset", 0.6, *noise(), "-c:a", "ac3")
    assert enlarge(source, tmp_path / "out.avi").count("-c:a ac3 fills the gap") == 1
    assert "early" not in enlarge(source, tmp_path / "out.mkv")


def test_quicktime_tags_and_timecode(tmp_path):
    tags = ["-metadata", "com.apple.quicktime.make=Apple", "-metadata", "title=Trip"]
    options = [*tags, "-movflags", "use_metadata_tags", "-timecode", "10:00:00:00"]
    assert not enlarge(make(tmp_path / "in.mov", *pattern(), *options), tmp_path / "out.mov")
    found = probe(tmp_path / "out.mov")
    kept = found["format"]["tags"]
    assert (kept["com.apple.quicktime.make"], kept["title"]) == ("Apple", "Trip")
    assert [stream["tags"]["timecode"] for stream in found["streams"]] == ["10:00:00:00"] * 2


def test_programs(tmp_path):
    programs = ["-program", "title=A:st=0:st=1", "-program", "title=B:program_num=7:st=2:st=3"]
    maps = ["-map", 0, "-map", 1] * 2
    enlarge(make(tmp_path / "in.ts", *pattern(), *tone(0.4), *maps, *programs), tmp_path / "out.ts")
    found = [
        (program["program_num"], program["tags"]["service_name"], len(program["streams"]))
        for program in probe(tmp_path / "out.ts", "-show_programs")["programs"]
    ]
    assert found == [(1, "A", 2), (7, "B", 2)]
