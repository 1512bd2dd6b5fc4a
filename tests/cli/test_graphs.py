"""Commands of the kinds in FFmpeg's documentation give the same files under both programs."""

import pytest
from graphs import assert_same_files, make_inputs, with_ffmpeg, with_vinfer
from media import ffmpeg_major

EXACT = "-c:v ffv1 -c:a pcm_s16le -fps_mode passthrough"
H264 = "-c:v libx264 -qp 0 -preset ultrafast -fps_mode passthrough"
AB = "-i @a.mkv -i @b.mkv"

# UP doubles the size: with a model under vinfer, and with the scale filter under FFmpeg.
COMMANDS = {
    "logo": f"-i @a.mkv -i @logo.png -filter_complex [0]UP[v];[v][1]overlay=W-w-4:4 {EXACT} o.mkv",
    "unlabelled inputs": f"-i @a.mkv -i @logo.png -lavfi overlay=4:4,UP {EXACT} o.mkv",
    "looped logo that fades": "-i @a.mkv -loop 1 -i @logo.png -filter_complex "
    f"[1]fade=in:0:10:alpha=1[l];[0]UP[v];[v][l]overlay=shortest=1 {EXACT} o.mkv",
    "picture in picture": f"{AB} -filter_complex [1:v]UP[m];[m][0:v]overlay=8:8:eof_action=pass[v] "
    f"-map [v] -map 1:a {EXACT} o.mkv",
    "delayed overlay": "-i @big.mkv -itsoffset 0.4 -i @a.mkv -filter_complex "
    f"[0]UP[m];[m][1:v]overlay -an {EXACT} o.mkv",
    "side by side": f"{AB} -filter_complex [0:v]UP[l];[1:v]UP[r];[l][r]hstack {EXACT} o.mkv",
    "branch past the model": "-i @a.mkv -filter_complex "
    f"split[p][m];[m]UP[u];[p]pad=iw:ih*2[s];[s][u]hstack {EXACT} o.mkv",
    "branch in -vf": f"-i @a.mkv -vf split[p][m];[m]UP[u];[u][p]overlay {EXACT} o.mkv",
    "input used twice": "-i @a.mkv -filter_complex "
    f"[0:v]UP[u];[0:v]pad=iw*2:ih[p];[u][p]vstack {EXACT} o.mkv",
    "mosaic on a canvas": f"{AB} -filter_complex color=blue:s=200x100[c];[0:v]UP[u];"
    f"[c][u]overlay=shortest=1[t];[t][1:v]overlay=132:0 {EXACT} o.mkv",
    "concat": f"{AB} -filter_complex [0:v][0:a][1:v][1:a]concat=n=2:v=1:a=1[c][a];[c]UP[v] "
    f"-map [v] -map [a] {EXACT} o.mkv",
    "concat of two sizes": "-i @a.mkv -i @big.mkv -filter_complex "
    f"[0:v]UP[u];[u][1:v]concat[v] -map [v] {EXACT} o.mkv",
    "a model on one part": "-i @b.mkv -filter_complex [0:v]split[x][y];"
    "[x]trim=end=0.6,pad=iw*2:ih*2[p];[y]trim=start=0.6,setpts=PTS-STARTPTS,UP[u];[p][u]concat "
    f"{EXACT} o.mkv",
    "crossfade": f"{AB} -filter_complex [0:v]UP[x];[1:v]UP[y];[x][y]xfade=duration=0.2:offset=0.4;"
    f"[0:a][1:a]acrossfade=d=0.2 {EXACT} o.mkv",
    "renditions": "-i @a.mkv -filter_complex [0:v]split[s][m];[m]UP,split[h][n];[n]UP[x] "
    f"-map [s] -map 0:a {EXACT} s.mkv -map [h] {H264} h.mp4 -map [x] -frames:v 5 {EXACT} x.nut",
    "a chain for each output": f"-i @a.mkv -vf UP {EXACT} up.mkv -vf hflip -t 0.4 {EXACT} flip.mkv",
    "a chain for each stream": "-i @a.mkv -map 0:v -map 0:v -map 0:a -filter:v:0 UP -s:v:1 32x24 "
    f"{EXACT} -c:v:1 ffvhuff o.mkv",
    "a copy and the sound beside": f"-i @a.mkv -vf UP -an {EXACT} o.mkv -c copy c.mkv -vn s.wav",
    "a thumbnail beside": "-i @a.mkv -filter_complex UP,split[v][t] "
    f"-map [v] {EXACT} o.mkv -map [t] -ss 0.4 -frames:v 1 -pix_fmt gray t.png",
    "the best of each input": f"-i @a.mkv -i @big.mkv -i @short.wav -vf UP {EXACT} o.mkv",
    "other sound": f"-i @a.mkv -i @long.wav -map 0:v -map 1:a -vf UP {EXACT} o.mkv",
    "negative and optional maps": f"{AB} -map 1 -map -1:a -map 0:a -map 0:s? -map_metadata 1 "
    f"-vf UP {EXACT} o.mkv",
    "amix": "-i @a.mkv -i @long.wav -filter_complex "
    f"[0:v]UP[v];[1]volume=0.3[m];[0:a][m]amix=duration=first[a] -map [v] -map [a] {EXACT} o.mkv",
    "amerge, with -vf": f"{AB} -filter_complex [0:a][1:a]amerge[a] -map 0:v -map [a] -vf UP "
    f"{EXACT} o.mkv",
    "channels to files": "-i @short.wav -filter_complex channelsplit[l][r] "
    "-map [l] l.wav -map [r] r.wav",
    "sound to video": "-i @long.wav -filter_complex "
    f"[0:a]showwaves=s=32x24:r=25,format=gray,UP -t 1 {EXACT} o.mkv",
    "speed": "-i @b.mkv -filter_complex [0:v]UP,setpts=2*PTS[v];[0:a]atempo=0.5[a] "
    f"-map [v] -map [a] {EXACT} o.mkv",
    "no input": f"-filter_complex testsrc2=s=32x24,UP;sine -t 0.4 {EXACT} o.mkv",
    "-ss and -t for each input": "-ss 0.2 -t 0.4 -i @a.mkv -ss 0.6 -i @b.mkv -filter_complex "
    f"[0:v][0:a][1:v][1:a]concat=a=1[c][a];[c]UP[v] -map [v] -map [a] {EXACT} o.mkv",
    "-shortest, by the video": "-i @a.mkv -f lavfi -i anullsrc -map 0:v -map 1:a -vf UP -shortest "
    f"{EXACT} o.mkv",
    "-shortest, by the sound": "-loop 1 -i @logo.png -i @long.wav -vf format=gray,UP -shortest "
    f"{EXACT} o.mkv",
    "-shortest, with apad": "-i @b.mkv -i @short.wav -filter_complex [0:v]UP;[1]apad -shortest "
    f"{EXACT} o.mkv",
    "subtitles beside": f"-i @a.mkv -i @cues.srt -vf UP {H264} -c:a aac -c:s mov_text o.mp4",
    "picture subtitles burnt in": "-i @a.mkv -i @cues.sup -filter_complex [0:v][1:s]overlay,UP "
    f"-t 0.8 {EXACT} o.mkv",
    "cover art": "-i @in.mp4 -i @logo.png -map 0 -map 1 -filter:v:0 UP -c copy -c:v:0 libx264 "
    "-qp 0 -disposition:v:1 attached_pic o.mp4",
    "two graphs": f"{AB} -filter_complex [0:v]UP[v] -filter_complex [1:a]volume=0.5[a] "
    f"-map [a] -map [v] {EXACT} o.mkv",
    "HLS ladder": "-i @in.mp4 -filter_complex [0:v]split[s][m];[m]UP[h] -map [h] -map [s] "
    f"{H264} -b:v 1M -g 25 -f hls -hls_time 1 "
    "-master_pl_name all.m3u8 -var_stream_map 'v:0 v:1' v%v.m3u8",
    "segments": f"-i @in.mp4 -filter_complex UP -an {H264} "
    "-force_key_frames expr:gte(t,n_forced*0.8) -f segment -segment_time 0.8 o%d.mkv",
    "-ss, copied and converted": f"-ss 0.56 -i @in.mp4 -an -c copy c.mp4 -vf UP {EXACT} o.mkv",
    "raw sound and an attached file": "-i @a.mkv -f s16le -ar 8000 -ac 2 -i @short.wav -map v:0 "
    f"-map 1 -vf UP -attach @cues.srt -metadata:s:t mimetype=text/plain {EXACT} o.mkv",
    "tee": f"-i @a.mkv -filter_complex UP[v] -map [v] {EXACT} -f tee o.nut|o.avi",
}
# FFmpeg 5.1 runs on past -shortest, pads sound where concat joins it, and skips a frame in xfade.
WRONG_IN_FFMPEG_5 = [name for name in COMMANDS if name.startswith("-shortest")]
WRONG_IN_FFMPEG_5 += ["concat", "-ss and -t for each input", "crossfade"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return make_inputs(tmp_path_factory.mktemp("inputs"))


def run_both(commands, inputs, folder):
    ours, theirs = folder / "vinfer", folder / "ffmpeg"
    ours.mkdir()
    theirs.mkdir()
    for command in commands:
        with_vinfer(command, inputs, ours)
        with_ffmpeg(command, inputs, theirs)
    return ours, theirs


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_gives_what_it_gives_in_ffmpeg(name, inputs, tmp_path):
    if name in WRONG_IN_FFMPEG_5 and ffmpeg_major() < 7:
        pytest.skip("this FFmpeg's own result is not exact, so it is no reference")
    assert_same_files(*run_both([COMMANDS[name]], inputs, tmp_path))


def test_two_passes_for_two_outputs(inputs, tmp_path):
    def command(number):
        both = f"-c:v libx264 -b:v 4M -fps_mode passthrough -pass {number} -y"
        graph = "-filter_complex split[s][m];[m]UP,lutyuv=u=128:v=128[h]"
        return f"-i @a.mkv {graph} -map [h] {both} h.mkv -map [s] {both} s.mkv"

    assert_same_files(*run_both([command(1), command(2)], inputs, tmp_path))
