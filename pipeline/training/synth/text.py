"""Random text for generated pages: numbers, words and symbols.

A token is a string without spaces. Repeats in a sequence of options weight the choice.
"""

import string

from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)

SUPERSCRIPT_MARKER = "^"  # the rest of the token is a superscript
GROUP_SPACE = "\u202f"  # a space between groups of thousands, inside one token

_UNITS = "kg g mg ml l L cm mm m km min h s am pm th st nd rd V A mA k x pcs lb oz Hz °C °F".split()
_LABELS = "No. No: Rs. Rs Tel: Ph: Qty Total Date: Nr. Fig. Q. p. x= n= Dt. PIN- GST".split()
_MONTHS = "Jan Feb March April May June July Aug. Sept. Oct. Nov. Dec. October December".split()
_SHORT_WORDS = "I I I I If It Is is of of so So to To do Do go Go by be or Or as us you &".split()
_ABBREVIATIONS = "e.g. i.e. etc. Sl. S.No. Sl.No Sr. St. Co. P.O. M/s. a.m. So, I'm I'll".split()
_VARIABLES = "aaabbbcdxxyyzgqnsABBCDSZπλθδβ"
_DIGIT_LIKE_LETTERS = "OOIISSLZBGDTEAUQ"
_AMOUNT_SUFFIXES = [""] * 11 + ". . — .- .- .— = .= , /- /=".split()
_WORD_SUFFIXES = [*"...,,,:::-!?;)/", ":-", "'s"]
_SYMBOLS = '---:::==++×*#&&&@?→→→→"✓—/{}∫√∑⊥∞≥'
_NUMBER_KIND_WEIGHTS = {
    "short": 7,
    "long": 3.5,
    "decimal": 4,
    "date": 2.2,
    "thousands": 1.8,
    "ones": 0.5,
    "grouped": 0.6,
    "time": 0.5,
    "fraction": 1.3,
}
_WORD_KIND_WEIGHTS = {"real": 16, "letter": 1, "digit-like": 0.8, "short": 3, "abbreviation": 0.7}


def sample_digits(rng: Rng, count: int) -> str:
    """Return `count` digits. 0 and 1 are more frequent, as are trailing and leading zeros."""
    digits = "".join(choose_uniform(rng, "012345678901") for _ in range(count))
    zero_count = int(rng.integers(1, 4))
    if count > zero_count and rng.random() < 0.22:
        if rng.random() < 0.8:
            return digits[:-zero_count] + "0" * zero_count
        return "0" * zero_count + digits[zero_count:]
    return digits


def _sample_digit_run(rng: Rng, min_count: int, max_count: int) -> str:
    return sample_digits(rng, int(rng.integers(min_count, max_count + 1)))


def _sample_year(rng: Rng) -> str:
    years = str(rng.integers(1850, 2040)), sample_digits(rng, 4), sample_digits(rng, 2)
    return choose_uniform(rng, years)


def sample_date(rng: Rng) -> str:
    """Return a numeric date such as 3/12/1987 or 12.03.87."""
    day = str(rng.integers(1, 32)).zfill(choose_uniform(rng, (1, 2)))
    month = str(rng.integers(1, 13)).zfill(choose_uniform(rng, (1, 2)))
    separator = choose_uniform(rng, "////--..")
    first, second = choose_uniform(rng, ((day, month), (month, day)))
    return separator.join([first, second, _sample_year(rng)])


def sample_number(rng: Rng) -> str:
    """Return an integer, decimal, date, time, fraction or code, with no unit or currency."""
    kind = choose_weighted(rng, _NUMBER_KIND_WEIGHTS)
    if kind == "date":
        return sample_date(rng)
    if kind == "ones":
        return sample_run_of_ones(rng) + choose_uniform(rng, ("", "", "." + sample_digits(rng, 2)))
    if kind == "grouped":
        separator = choose_uniform(rng, ".,--/")
        return separator.join(_sample_digit_run(rng, 1, 4) for _ in range(rng.integers(2, 4)))
    if kind == "time":
        min_counts = choose_uniform(rng, ((1, 2), (1, 2), (1, 2, 2)))  # hours, minutes, seconds
        return ":".join(_sample_digit_run(rng, min_count, 2) for min_count in min_counts)
    if kind == "fraction":
        return _sample_fraction(rng)
    sign = "-" if rng.random() < (0.15 if kind == "decimal" else 0.03) else ""
    if kind == "thousands":
        return sign + _sample_thousands(rng)
    if kind == "decimal":
        integer_part = _sample_digit_run(rng, 1, 3)
        point = choose_uniform(rng, "...,,")
        decimals = sample_digits(rng, choose_uniform(rng, (1, 2, 2, 2, 3)))
        return sign + integer_part + point + decimals
    max_count = choose_uniform(rng, (4, 5, 6, 6, 13))
    if kind == "short":
        return sign + _sample_digit_run(rng, 1, 3)
    return sign + _sample_digit_run(rng, 4, max_count)


def _sample_fraction(rng: Rng) -> str:
    digits = _sample_digit_run(rng, 1, 2)
    ratios = [
        "1/2",
        f"1/{sample_digits(rng, 1)}",
        f"{digits}/{_sample_digit_run(rng, 1, 2)}",
        f"{digits}/{digits[0]}",
    ]
    mixed_numbers = [digits + fraction for fraction in "½½¼¾"]
    return choose_uniform(rng, [*ratios, f".{digits}", f".{digits}", *mixed_numbers])


def _sample_thousands(rng: Rng) -> str:
    conventions = {(",", "."): 2, (".", ","): 1, ("'", "."): 1, (GROUP_SPACE, ","): 2}
    separator, point = choose_weighted(rng, conventions)
    groups = [_sample_digit_run(rng, 1, 3)]
    groups += [sample_digits(rng, 3) for _ in range(choose_uniform(rng, (1, 1, 1, 2)))]
    if separator == "," and rng.random() < 0.2:  # lakhs, as in 6,36,294
        groups = [_sample_digit_run(rng, 1, 2), sample_digits(rng, 2), groups[-1]]
    decimals = point + sample_digits(rng, 2)
    return separator.join(groups) + (decimals if rng.random() < 0.4 else "")


def sample_run_of_ones(rng: Rng) -> str:
    """Return two to four digits, most of them 1s, which are easily miscounted."""
    return "".join(choose_uniform(rng, "11111074") for _ in range(rng.integers(2, 5)))


def sample_identifier(rng: Rng) -> str:
    """Return digits with capitals before, after or inside them, many of which resemble digits."""
    letter_count = choose_uniform(rng, (1, 1, 1, 2, 3))
    letters = "".join(choose_uniform(rng, "SSBBZZGGDDAKTCELPQ") for _ in range(letter_count))
    digits, more_digits = _sample_digit_run(rng, 2, 6), _sample_digit_run(rng, 2, 4)
    prefix = choose_uniform(rng, (letters, "PO", "INV", "NO", "ID", "SO"))
    forms = {
        letters + digits: 2,
        prefix + "-" + digits: 1,
        digits + letters[0]: 1,
        digits + "-" + letters[0]: 1,
        more_digits + letters[0] + digits[:4]: 1,
    }
    return choose_weighted(rng, forms)


def sample_scientific_number(rng: Rng) -> str:
    """Return a number in E notation, or a power of ten with a superscript exponent."""
    mantissa = f"{rng.integers(1, 10)}.{_sample_digit_run(rng, 1, 3)}"
    exponent = choose_uniform(rng, ("-", "-", "+", "")) + _sample_digit_run(rng, 1, 2)
    power = "10" + SUPERSCRIPT_MARKER + exponent.lstrip("+")
    forms = mantissa + "E" + exponent, mantissa + "e" + exponent, power, mantissa + "×" + power
    return choose_uniform(rng, forms)


def sample_amount(rng: Rng) -> str:
    """Return a sum of money, often with a thousands separator and a closing dash."""
    amount = choose_uniform(rng, "123456789")
    amount += sample_digits(rng, choose_uniform(rng, (1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6)))
    if len(amount) > 3 and rng.random() < 0.45:
        amount = amount[:-3] + choose_uniform(rng, "...,,,") + amount[-3:]
    return amount + choose_uniform(rng, _AMOUNT_SUFFIXES)


def sample_word(rng: Rng, bank: Bank, uppercase: bool = False) -> str:
    """Return a token without digits. `uppercase` applies to words from the bank's vocabulary."""
    kind = choose_weighted(rng, _WORD_KIND_WEIGHTS)
    if kind == "abbreviation":
        initial = choose_uniform(rng, "ABDGJLSSZ")
        name = initial + "." + sample_word(rng, bank, uppercase).upper()
        return choose_uniform(rng, (name, choose_uniform(rng, _ABBREVIATIONS)))
    if kind == "short":
        return choose_uniform(rng, _SHORT_WORDS)
    if kind == "digit-like":
        return "".join(choose_uniform(rng, _DIGIT_LIKE_LETTERS) for _ in range(rng.integers(3, 6)))
    if kind == "letter":  # only letters that can be distinguished from digits
        return choose_uniform(rng, "aaAAbBcCdDeEfFhHkKmMnNpPrRtTuvVwxXyY")
    words = choose_uniform(rng, bank.vocabulary)
    rank = int(sample_log_uniform(rng, 4, len(words) + 4)) - 4  # approximates Zipf's law
    word = words[rank]
    if len(word) == 1:
        return choose_uniform(rng, "aaI")
    if uppercase:
        return word.upper()
    return word.capitalize() if rng.random() < 0.25 else word


def sample_affixed_number(rng: Rng) -> str:
    """Return a number, often with a prefix or suffix: a unit, currency, bracket or label."""

    def choose(*options: str) -> str:
        return choose_uniform(rng, options)

    number = sample_number(rng)
    short = _sample_digit_run(rng, 1, 2)
    letters = "".join(choose(*"AABCDEFGHKMNPRSTUVWXYZ") for _ in range(rng.integers(1, 4)))
    currency = choose(*"$$$€€£¥₹")
    letter = choose(*string.ascii_lowercase)
    array_name = choose("", letter, letter, "in", "out", letters)

    punctuated = number + choose(*"...,,,):;")
    with_symbol = choose(short, number) + choose(*"%%%°°°€*\"'--")
    price = choose("", "-") + currency + number.lstrip("-")
    with_operator = choose(*"#(+=±@×<>") + number
    parenthesized = f"({choose(short, number)})"
    brackets = choose("[{}]", "[{}]", "({})")
    array_element = array_name + brackets.format(choose(short, "0", "1" + short[0]))
    serial_number = letters + choose("", "", "-", "/") + _sample_digit_run(rng, 3, 7)
    mixed_code = _sample_digit_run(rng, 2, 4) + letters + _sample_digit_run(rng, 1, 4)
    with_unit = choose(short, number, short + "0", short + "00") + choose(*_UNITS)
    with_label = choose(*_LABELS) + number
    closed_amount = _sample_digit_run(rng, 2, 4) + choose("/-", "/-", "/=")
    with_month = choose(short, f"{short}-{sample_digits(rng, 2)}") + "-" + choose(*_MONTHS)
    variable = choose(*"abcdfknqxyACDFQRSTVX") + choose("", "", SUPERSCRIPT_MARKER) + short[0]
    base = _sample_digit_run(rng, 1, 3)
    with_superscript = base + SUPERSCRIPT_MARKER + choose(short, short, short, "th", "st")
    weights = {
        number: 18.0,
        punctuated: 3,
        with_symbol: 3,
        price: 2.6,
        with_operator: 1,
        parenthesized: 1.2,
        sample_identifier(rng): 0.7,
        sample_scientific_number(rng): 0.5,
        choose("R", "Rs", "kr", "Rp", "RM") + number.lstrip("-"): 0.5,
        array_element: 2.4,
        serial_number: 1.6,
        mixed_code: 0.25,
        with_unit: 3,
        with_label: 0.9,
        closed_amount: 0.7,
        with_month: 0.5,
        variable: 0.6,
        with_superscript: 2.6,
    }
    return choose_weighted(rng, weights)


def sample_sentence(rng: Rng, bank: Bank, number_fraction: float) -> list[str]:
    """Return the tokens of one line, of which about `number_fraction` are numbers."""
    if number_fraction and rng.random() < 0.25 * number_fraction:
        return sample_equation(rng)
    uppercase = rng.random() < 0.28
    tokens = [_sample_list_marker(rng)] if rng.random() < 0.22 else []
    for _ in range(choose_uniform(rng, (1, 2, 3, 8, 8))):
        if rng.random() < 0.09:
            leader = "." * int(sample_log_uniform(rng, 3, 30))
            tokens.append(choose_uniform(rng, [*_SYMBOLS, leader, leader]))
        elif rng.random() >= number_fraction:
            word = sample_word(rng, bank, uppercase)
            suffix = choose_uniform(rng, _WORD_SUFFIXES)
            tokens.append(choose_weighted(rng, {word: 16, word + suffix: 3.5, f"({word})": 0.5}))
        elif rng.random() < 0.07:
            day = str(rng.integers(1, 32))
            month_first = [choose_uniform(rng, _MONTHS), day + choose_uniform(rng, ",,.")]
            day_first = [day, choose_uniform(rng, _MONTHS)]
            tokens += [*choose_uniform(rng, (month_first, day_first)), _sample_year(rng)]
        else:
            tokens.append(sample_affixed_number(rng))
    return tokens


def _sample_list_marker(rng: Rng) -> str:
    index = str(int(sample_log_uniform(rng, 1, 20)))
    numbered = [
        f"{index}.",
        f"{index}.",
        f"{index})",
        f"{index})",
        f"({index})",
        f"{index}]",
        index,
    ]
    numbered.append(index + choose_uniform(rng, ">:-→"))
    numbered.append(choose_uniform(rng, ("Q", "Q.", "#")) + index)
    return choose_uniform(rng, [*numbered, *"•*-→", "a)", "b)", "(i)", "ii)", "Q."])


def sample_variable(rng: Rng) -> str:
    """Return a name for a formula or a diagram, such as x, a[1] or R2."""
    letter = choose_uniform(rng, _VARIABLES)
    index = choose_uniform(rng, ("0", "1", sample_digits(rng, 1), _sample_digit_run(rng, 2, 2)))
    numbered = choose_uniform(rng, "CDPQRx") + index[0]
    return choose_weighted(rng, {letter: 6, f"{letter}[{index}]": 1, numbered: 1})


def sample_equation(rng: Rng) -> list[str]:
    """Return alternating terms and operators, as separate tokens or joined into one."""
    term_count = rng.integers(2, 6)
    terms = [sample_digits(rng, choose_uniform(rng, (1, 1, 1, 2, 2, 3))) for _ in range(term_count)]
    if rng.random() < 0.5:
        for index, term in enumerate(terms):
            product = term + choose_uniform(rng, "xyabπ")
            options = term, product, sample_variable(rng), sample_variable(rng)
            terms[index] = choose_uniform(rng, options)
    if rng.random() < 0.4:
        index = int(rng.integers(len(terms) - 1))
        terms[index] = "(" + terms[index]
        terms[index + 1] += ")"
    tokens = []
    for term in terms:
        tokens += [term, choose_uniform(rng, "++--××*÷/==")]
    tokens.pop()  # the operator after the last term
    return tokens if rng.random() < 0.6 else ["".join(tokens)]
