"""Synthetic pages with ground truth, which make up most of the networks' training data.

Start at `layouts.compose_sheet`, which returns a Sheet, and `camera.photograph_sheet`.

text      samples the strings to write
bank      loads real glyphs, words and lines, and fonts
sprites   one character's bitmap, rendered by a `pen`, a `typeface` or a display's `segments`
writing   places tokens on a `sheet`, as `pages`, `fields` and `screens` lay them out
layouts   chooses among those layouts
paper     adds ruled lines and dirt; `clutter` adds drawings and stamps
camera    turns the sheet into a Photo, with `colours`, a `desk` and an `exposure`
sampling  the random distributions that all of them use

Lengths are in digit heights unless pixels are stated, and y points down. All randomness comes
from one generator, so reordering two draws changes the page that a seed gives.
"""
