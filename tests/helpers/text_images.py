"""Images of one line of printed text, in DejaVu Sans."""

from PIL import Image, ImageDraw, ImageFont

from recognize.pipeline.training.synth import fonts

_DIGIT_HEIGHT_PER_EM = 0.73


def load_font(digit_height):
    """Return the font at the size whose digits are `digit_height` pixels high."""
    return ImageFont.truetype(fonts.list_bundled_fonts()[0], digit_height / _DIGIT_HEIGHT_PER_EM)


def draw_printed_text(text, ink="black", paper="white"):
    """Return an RGB image, 110 pixels high, with `text` from x = 40 in digits 28 pixels high."""
    image = Image.new("RGB", (90 + 26 * len(text), 110), paper)
    ImageDraw.Draw(image).text((40, 55), text, ink, load_font(28), anchor="lm")
    return image
