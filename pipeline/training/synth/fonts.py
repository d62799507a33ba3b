"""Open fonts, as file patterns keyed by the Debian or npm package that installs them.

Running this module prints the packages to install.
"""

from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from recognize.pipeline.values import GreyImage

FONT_ROOTS = Path("/usr/share/fonts"), Path.home() / ".local/share/fonts"
DIGIT_HEIGHT = 48  # pixels; every font is scaled so that its digits are about this high

Family = list[Path]  # the font files that match one pattern


class FontGlyph(NamedTuple):
    """A rendered character. Offsets are in pixels from its origin on the baseline."""

    ink: GreyImage  # (rows, columns); 255 is full ink
    left: int
    top: int
    advance: float  # to the origin of the next character


def _list_fontsource(
    names: str, subset: str = "latin", weight: str = "400"
) -> dict[str, list[str]]:
    """Return the npm package and file pattern of each whitespace-separated font name."""
    return {
        f"@fontsource/{name}": [f"{name}-{subset}-{weight}-normal.woff2"] for name in names.split()
    }


PRINT = {
    "fonts-liberation2": ["LiberationSans-*", "LiberationSerif-*", "LiberationMono-*"],
    "fonts-croscore": ["Arimo-[RB]*[rd].ttf", "Tinos-[RB]*[rd].ttf", "Cousine-Regular*"],
    "fonts-dejavu-core": ["DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSerif.ttf"],
    "fonts-roboto-unhinted": ["Roboto-*", "RobotoCondensed-*"],
    "fonts-lato": ["Lato-[RBM]*"],
    "fonts-inter": ["Inter-[RBMS]*"],
    "fonts-open-sans": ["OpenSans-*"],
    "fonts-cmu": ["cmunr[mb].ttf", "cmun[tv]t.ttf", "cmuns[sx].ttf", "cmunorm.ttf"],
    "fonts-ebgaramond": ["EBGaramond12-Regular*"],
    "fonts-hack": ["Hack-[RB]*"],
    "fonts-ocr-a": ["OCRA.ttf"],
    "fonts-ocr-b": ["OCRB.otf"],
    "fonts-dotgothic16": ["DotGothic16-*"],
    "fonts-inconsolata": ["Inconsolata.*"],
    "fonts-jetbrains-mono": ["JetBrainsMono-[RL]*.ttf"],
    "fonts-3270": ["3270-Regular*"],
    "fonts-gnutypewriter": ["GNUTypewriter*"],
    **_list_fontsource(
        """abril-fatface anton arvo barlow-condensed bebas-neue bitter cinzel courier-prime
        cutive-mono im-fell-english josefin-sans libre-baskerville merriweather montserrat
        old-standard-tt oswald playfair-display poppins pt-sans-narrow pt-serif share-tech-mono
        special-elite stardos-stencil vt323 alegreya goudy-bookletter-1911 im-fell-dw-pica
        sorts-mill-goudy vollkorn"""
    ),
    "@fontsource/doto": ["doto-latin-[5-7]00-normal.woff2", "doto-latin-[89]00-normal.woff2"],
}
# Fonts that imitate handwriting.
SCRIPT = {
    "fonts-bwht": ["BecauseWe[BL]*", "BecauseWeC*", "BecauseWe[MO]*"],
    "fonts-breip": ["Breip.ttf"],
    "fonts-comic-neue": ["ComicNeue-*"],
    "fonts-dancingscript": ["DancingScript-Regular*", "DancingScript-*"],
    "fonts-ecolier-court": ["Ecolier-court.ttf", "Ecolier-court.ttf"],
    "fonts-havana": ["Havana-*"],
    "fonts-humor-sans": ["Humor-Sans*"],
    "fonts-kristi": ["Kristi*"],
    "fonts-klee": ["KleeOne-*"],
    "fonts-kaushanscript": ["KaushanScript-*"],
    "fonts-tomsontalks": ["TomsonTalks*"],
    "fonts-yusei-magic": ["YuseiMagic-*"],
    "fonts-leckerli-one": ["LeckerliOne-*"],
    "fonts-cmu": ["cmunti.ttf", "cmunci.ttf"],
    "fonts-seto": ["setofont.ttf"],
    "fonts-kiloji": ["kiloji_p.ttf"],
    **_list_fontsource(
        """alex-brush allura annie-use-your-telescope architects-daughter arizonia bad-script
        beth-ellen birthstone borel calligraffitti caramel caveat caveat-brush cedarville-cursive
        charm clicker-script comforter coming-soon covered-by-your-grace crafty-girls damion
        dawning-of-a-new-day dekko delicious-handrawn edu-nsw-act-foundation edu-qld-beginner
        edu-vic-wa-nt-beginner euphoria-script fuzzy-bubbles gaegu gamja-flower give-you-glory
        gloria-hallelujah gochi-hand grape-nuts gwendolyn handlee herr-von-muellerhoff
        homemade-apple hurricane indie-flower inspiration island-moments itim jim-nightshade
        just-another-hand just-me-again-down-here kalam kolker-brush la-belle-aurore league-script
        licorice liu-jian-mao-cao long-cang loved-by-the-king mansalva marck-script meddon montez
        moon-dance mr-dafoe mr-de-haviland mrs-saint-delafield ms-madi mynerve nanum-brush-script
        nanum-pen-script neucha norican nothing-you-could-do oooh-baby over-the-rainbow pangolin
        parisienne patrick-hand permanent-marker pinyon-script playpen-sans playwrite-au-qld
        playwrite-fr-trad playwrite-id playwrite-in playwrite-ng-modern playwrite-nl
        playwrite-us-modern playwrite-us-trad qwigley reenie-beanie rock-salt rouge-script ruthie
        sacramento sassy-frass schoolbell sedgwick-ave send-flowers shadows-into-light shantell-sans
        slackside-one smooch sofia solitreo square-peg sriracha style-script sue-ellen-francisco
        sunshiney swanky-and-moo-moo twinkle-star vibur vujahday-script waiting-for-the-sunrise
        water-brush waterfall yellowtail yomogi zeyada zhi-mang-xing"""
    ),
}
# Excluded from training, so that confidence is calibrated on unseen writing styles.
HELD_OUT_SCRIPT = _list_fontsource(
    """aguafina-script babylonica bilbo chilanka cookie delius east-sea-dokdo fuggles hi-melody
    ingrid-darling italianno julee mali mr-bedfort niconne petit-formal-script playwrite-br
    playwrite-it-trad poor-story qwitcher-grypen seaweed-script short-stack stalemate
    the-girl-next-door walter-turncoat whisper zen-kurenaido"""
)
# Emoji outlines, used as logos and illustrations.
DRAWINGS = {"@fontsource/noto-emoji": ["noto-emoji-emoji-[357]00-normal.woff2"]}
# Other writing systems, by language: negative examples that must not be read as digits.
NON_LATIN = {
    "zh": _list_fontsource("long-cang noto-serif-sc zhi-mang-xing", "chinese-simplified"),
    "ko": _list_fontsource("gamja-flower noto-sans-kr", "korean"),
    "ru": _list_fontsource("bad-script caveat marck-script neucha pangolin", "cyrillic")
    | {"fonts-liberation2": ["LiberationSans-*", "LiberationSerif-*", "LiberationSerif-*"]},
    "el": _list_fontsource("mansalva mynerve", "greek"),
    "hi": _list_fontsource("kalam", "devanagari"),
}
_ARABIC = _list_fontsource("aref-ruqaa noto-naskh-arabic noto-sans-arabic vazirmatn", "arabic")
_ARABIC |= {"fonts-dejavu-core": ["DejaVuSans.ttf"]}
# The digits of other scripts, keyed by their zero.
NON_LATIN_DIGITS = {
    "\u0660": _ARABIC,
    "\u06f0": _ARABIC,
    "\u0966": _list_fontsource("kalam noto-sans-devanagari", "devanagari"),
    "\u09e6": _list_fontsource("noto-sans-bengali", "bengali"),
}


def find_families(packages: dict[str, list[str]]) -> list[Family]:
    """Return the installed files for each pattern. Raise FileNotFoundError if one has none."""
    families = []
    for package, patterns in packages.items():
        for pattern in patterns:
            paths = [path for path in _list_installed_fonts() if path.match(pattern)]
            if not paths:
                raise FileNotFoundError(f"no font {pattern}: install the package {package}")
            families.append(paths)
    return families


@cache
def _list_installed_fonts() -> list[Path]:
    paths = (path for root in FONT_ROOTS for path in root.rglob("*"))
    font_paths = (path for path in paths if path.suffix in (".ttf", ".otf", ".woff2"))
    return sorted(font_paths, key=lambda path: path.name)


@cache
def list_bundled_fonts() -> Family:
    """Return the fonts that ship with matplotlib, which every installation has."""
    from matplotlib import get_data_path

    names = """DejaVuSans DejaVuSans-Bold DejaVuSansMono DejaVuSerif DejaVuSerif-Italic
    STIXGeneral STIXGeneralItalic"""
    return [Path(get_data_path(), "fonts", "ttf", f"{name}.ttf") for name in names.split()]


@cache
def _load_font(path: Path) -> ImageFont.FreeTypeFont:
    """Load a font at the size that makes its digits DIGIT_HEIGHT pixels high."""
    # Measure a capital too, since old-style and script digits may be no higher than an x.
    boxes = [ImageFont.truetype(path, 100).getbbox(character) for character in "8H"]
    height = np.average([bottom - top for _, top, _, bottom in boxes], weights=(2, 1))
    return ImageFont.truetype(path, round(100 * DIGIT_HEIGHT / (height if height > 20 else 70)))


@cache
def render_glyph(path: Path, character: str) -> FontGlyph:
    """Render `character` in the font at `path`. The result is cached, and must not be modified."""
    font = _load_font(path)
    left, top, right, bottom = map(int, font.getbbox(character, anchor="ls"))
    image = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(image).text((-left, -top), character, fill=255, font=font, anchor="ls")
    return FontGlyph(np.asarray(image), left, top, advance=font.getlength(character))


@cache
def has_glyph(path: Path, character: str) -> bool:
    """Return whether `character` renders as neither a blank nor the missing-glyph symbol."""
    ink = render_glyph(path, character).ink
    return bool(ink.any()) and not np.array_equal(ink, render_glyph(path, "\uffff").ink)


if __name__ == "__main__":
    package_names = chain(
        PRINT, SCRIPT, HELD_OUT_SCRIPT, DRAWINGS, *NON_LATIN.values(), *NON_LATIN_DIGITS.values()
    )
    print(*dict.fromkeys(package_names), sep="\n")
