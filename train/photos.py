"""The photographs trained on. docs/builtin-models.md credits each of them."""

from pathlib import Path

from PIL import Image

_WALLPAPERS = "usr/share/backgrounds/"
_WESATURATE = "usr/share/libjxl-testdata/external/wesaturate/500px/"
_SKIMAGE = "usr/lib/python3/dist-packages/skimage/data/"

# Listed one by one: the same packages hold share-alike pictures and the project's test pictures.
TRAINING = (
    _WALLPAPERS + "aitzgorri_by_Aitzol_Berasategi.jpg",
    _WALLPAPERS + "friends_by_Aitzol_Berasategi.jpg",
    _WALLPAPERS + "life_by_Aitzol_Berasategi.jpg",
    _WALLPAPERS + "picosdeeuropa_by_Aitzol_Berasategi.jpg",
    _WALLPAPERS + "sunset_by_Aitzol_Berasategi.jpg",
    _WALLPAPERS + "Picture_0B_by_freespace.jpg",
    _WALLPAPERS + "Picture_1A_by_freespace.jpg",
    _WALLPAPERS + "seeding_by_Clements_Engelhardt.jpg",
    _WALLPAPERS + "umang_by_Abhishek_Mudgal.jpg",
    _WALLPAPERS + "Wine_by_Jakkub_Mede.jpg",
    _WESATURATE + "cvo9xd_keong_macan_srgb8.png",
    _WESATURATE + "tmshre_riaphotographs_srgb8.png",
    _WESATURATE + "u76c0g_bliznaca_srgb8.png",
    _SKIMAGE + "brick.png",
    _SKIMAGE + "camera.png",
    _SKIMAGE + "grass.png",
    _SKIMAGE + "gravel.png",
    _SKIMAGE + "rocket.jpg",
)

_LONGEST_SIDE = 1600


def load(root: Path) -> list[Image.Image]:
    """Read the photographs under `root` as luma, reduced until JPEG noise and blur are gone."""
    pictures = []
    for name in TRAINING:
        picture = Image.open(root / name).convert("L")
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.LANCZOS)
        pictures.append(picture)
    return pictures
