"""Builds HEIC and AVIF files out of tiles, as phones store their photographs."""

import struct

from PIL import Image
from support import ffmpeg

KINDS = {
    "heic": (b"hvc1", b"hvcC", ["libx265", "-x265-params", "log-level=none", "-crf", 10]),
    "avif": (b"av01", b"av1C", ["libaom-av1", "-cpu-used", 8, "-crf", 10]),
}
TILE = 64


def box(kind, *parts, version=None):
    body = (b"" if version is None else bytes([version, 0, 0, 0])) + b"".join(parts)
    return struct.pack(">I", 8 + len(body)) + kind + body


def find_box(data, kind):
    start = data.rindex(kind) - 4
    return data[start : start + int.from_bytes(data[start : start + 4], "big")]


def save_tiled(path, picture, quarter_turns=0):
    """The last column and row of tiles stick out, and are cropped by the reader. The picture is
    stored as it is, and tagged to be turned against the clock."""
    brand = path.suffix[1:].lower()
    item_type, setup_type, encoder = KINDS[brand]
    columns, rows = (-(-side // TILE) for side in picture.size)
    items = [struct.pack(">4B2H", 0, 0, rows - 1, columns - 1, *picture.size)]
    padded = Image.new("RGB", (columns * TILE, rows * TILE), "magenta")
    padded.paste(picture.resize((picture.width + 4, picture.height + 4)))
    padded.paste(picture)
    for top in range(0, padded.height, TILE):
        for left in range(0, padded.width, TILE):
            raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{TILE}x{TILE}", "-i", "-"]
            coded = ["-vf", "scale=out_range=pc,format=yuv420p", "-color_range", "pc", "-c:v"]
            pixels = padded.crop((left, top, left + TILE, top + TILE)).tobytes()
            ffmpeg(*raw, *coded, *encoder, "-f", "mp4", path, input=pixels)
            items.append(find_box(path.read_bytes(), b"mdat")[8:])
    properties = [
        box(b"ispe", struct.pack(">2I", *picture.size), version=0),
        box(b"colr", b"nclx", struct.pack(">3HB", 1, 13, 6, 0x80)),
        box(b"irot", bytes([quarter_turns])),
        box(b"ispe", struct.pack(">2I", TILE, TILE), version=0),
        find_box(path.read_bytes(), setup_type),
    ]
    count, tiles = len(items), range(2, len(items) + 1)
    names = [box(b"infe", struct.pack(">2H", 1, 0), b"grid\0", version=2)]
    names += [box(b"infe", b"\2\0\0\1", struct.pack(">2H", n, 0), item_type, b"\0") for n in tiles]
    links = struct.pack(">IH4B", count, 1, 3, 1, 2, 0x83)
    links += b"".join(struct.pack(">H4B", n, 3, 4, 0x85, 2) for n in tiles)

    def headers(start):
        places = [
            struct.pack(">3H2I", n + 1, 0, 1, start + sum(map(len, items[:n])), len(items[n]))
            for n in range(count)
        ]
        references = struct.pack(f">{count + 1}H", 1, count - 1, *tiles)
        return box(b"ftyp", brand.encode(), bytes(4), b"mif1", brand.encode()) + box(
            b"meta",
            box(b"hdlr", bytes(4), b"pict", bytes(13), version=0),
            box(b"pitm", b"\0\1", version=0),
            box(b"iloc", b"\x44\0", struct.pack(">H", count), *places, version=0),
            box(b"iinf", struct.pack(">H", count), *names, version=0),
            box(b"iref", box(b"dimg", references), version=0),
            box(b"iprp", box(b"ipco", *properties), box(b"ipma", links, version=0)),
            version=0,
        )

    path.write_bytes(headers(len(headers(0)) + 8) + box(b"mdat", *items))
    return path
