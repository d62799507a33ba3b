"""Pages of boxes and printed digits, in Pillow's bundled font."""

from PIL import Image, ImageDraw, ImageFont

FONT = ImageFont.load_default(44)  # digits are about 32 pixels high and 25 apart
PAPER_LEVEL = 245
INK_LEVEL = 20


def draw_printed_page(size=(900, 500), boxes=(), lines=(), texts=(), line_grey_level=INK_LEVEL):
    """Return a greyscale Pillow image of `size` (width, height), in pixels.

    Each box is (x, y, width, height) and each line (x0, y0, x1, y1). Each text is (text, x, y),
    anchored at the middle of its left edge.
    """
    image = Image.new("L", size, PAPER_LEVEL)
    draw = ImageDraw.Draw(image)
    for x, y, width, height in boxes:
        draw.rectangle((x, y, x + width, y + height), outline=line_grey_level, width=2)
    for line in lines:
        draw.line(line, fill=line_grey_level, width=2)
    for text, x, y in texts:
        draw.text((x, y), text, fill=INK_LEVEL, font=FONT, anchor="lm")
    return image
