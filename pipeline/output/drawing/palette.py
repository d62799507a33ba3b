"""The colours that the rendered images and the debug page share, by meaning."""

CONFIDENT = "#0b7a4b"
NEEDS_REVIEW = "#c2410c"
DISCARDED = "#7c6f9b"
INK = "#172033"
LINE = "#2563eb"
FIELD = "#0891b2"
SELECTED = "#f5a300"
CAVITY_COLOURS = {
    "north": "#56b4e9",
    "south": "#f0c419",
    "west": "#2fbf8f",
    "east": "#f07f3c",
    "central": "#c86bd6",
}
PROFILE_COLOURS = {"top": "#0072b2", "bottom": "#e69f00", "left": "#009e73", "right": "#cc2d7f"}
