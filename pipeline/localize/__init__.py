"""The localize stage: from a page to the candidates, the places that may hold a character.

`page.PageLocalizer` is the default. Its steps, in order:

    line_detector        a network marks the middle of each line
    centerlines          a smooth curve is fitted to each, and duplicates are merged
    line_crops           each line is cut out level, at one height
    line_recognizer      a second network reads the crop, frame by frame
    ctc_peaks            its peaks become the line's segments
    retries              doubtful lines are read again
    glyphs               the possible digits are cut out

`settings` holds its thresholds. `single`, with `single_cleanup` and `single_settings`, localizes an
image of one digit, and `sauvola` is a plain alternative for clean pages.
"""
