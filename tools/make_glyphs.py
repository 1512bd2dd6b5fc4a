"""Writes cli/draw/glyphs.c from X11's public-domain misc-fixed font.

    make_glyphs.py /usr/share/fonts/X11/misc/10x20.pcf.gz > cli/draw/glyphs.c

Debian and Ubuntu have the font in xfonts-base.
"""

import sys

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 10, 20
RANGES = [
    (0x20, 0x7E),
    (0xA0, 0x17F),  # Latin
    (0x218, 0x21B),
    (0x386, 0x3CE),  # Greek
    (0x400, 0x45F),  # Cyrillic
    (0x490, 0x491),
    (0x2013, 0x2014),  # punctuation
    (0x2018, 0x201E),
    (0x2026, 0x2026),
    (0x20AC, 0x20AC),
    (0xFFFD, 0xFFFD),
]
DIGITS = "0123456789abcdefghijklmnopqrstuv"


def rows(font: ImageFont.FreeTypeFont, character: str) -> str:
    image = Image.new("1", (WIDTH, HEIGHT))
    ImageDraw.Draw(image).text((0, 0), character, font=font, fill=1)
    bits = [sum(bool(image.getpixel((x, y))) << x for x in range(WIDTH)) for y in range(HEIGHT)]
    return "".join(DIGITS[row % 32] + DIGITS[row // 32] for row in bits)


def main() -> None:
    font = ImageFont.truetype(sys.argv[1], HEIGHT, layout_engine=ImageFont.Layout.BASIC)
    print("/* Written by tools/make_glyphs.py from X11's misc-fixed 10x20 font, whose licence is:")
    print(' * "Public domain font. Share and enjoy." */')
    print('#include "draw/glyphs.h"\n\nconst Glyph glyphs[] = {')
    for first, last in RANGES:
        for code in range(first, last + 1):
            if chr(code).isprintable():
                print(f'    {{0x{code:04x}, "{rows(font, chr(code))}"}},')
    print("};\n\nconst int glyph_count = sizeof glyphs / sizeof *glyphs;")


if __name__ == "__main__":
    main()
