"""The names of the character classes, and the regular expressions for a number's text.

A classifier must score DIGITS. The other classes are optional.
"""

DIGITS = tuple("0123456789")
SEPARATORS = tuple(".,-/:'")
FRACTIONS = tuple("½¼¾")
CURRENCY = "currency"  # a currency sign, which may separate a minus from its digits
SYMBOL = "symbol"  # + = ( ) % and other signs that are never part of a number
LETTER = "letter"
CLUTTER = "clutter"  # ink that is not writing
BAD_SEGMENTATION = "bad cut"  # a candidate that is part of a character, or several characters

NUMBER_CHARACTERS = (*DIGITS, *SEPARATORS, *FRACTIONS)
# The column order of `Scores.probabilities` and `LineHints.classes` in the default stages.
CLASSES = (*NUMBER_CHARACTERS, CURRENCY, SYMBOL, LETTER, CLUTTER, BAD_SEGMENTATION)

# Matches a number that consists of NUMBER_CHARACTERS, such as -1'250.5, .44 or 6½.
PLAIN_NUMBER_REGEX = r"-?(?:[.,]?[0-9]+(?:[-.,/:'][0-9]+)*[½¼¾]?|[½¼¾])"
# Matches any number, including E notation such as 7.57E-02. The pages' scripts use it too, so it
# must be valid in JavaScript. No match is a function call or a cell reference in a spreadsheet.
NUMBER_REGEX = rf"(?:-?(?:[0-9]*[.,])?[0-9]+[eE][-+]?[0-9]{{1,3}}|{PLAIN_NUMBER_REGEX})"
