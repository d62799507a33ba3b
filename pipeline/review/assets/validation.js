// Validate typed text: its syntax, and its field's pattern, range and value list.

const NUMBER_TEXT_REGEX = new RegExp(`^(?:${data.textRegex})$`);
// At least one digit, and no "?", which stands for an unrecognized character.
const ACCEPTABLE_READING_REGEX = /^[^?]*\d[^?]*$/;
// Ungrouped digits, groups of three (1,234,567), or Indian grouping (12,34,567).
const INTEGER_PART_REGEX =
  /^(?:\d*|[1-9]\d{0,2}([.,'])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})$/;
const E_NOTATION_REGEX = /^-?((?:\d*([.,]))?\d+)[eE][-+]?\d{1,3}$/;
const MIN_NORMAL_FLOAT = 2 ** -1022;
const FRACTION_DECIMALS = { "½": ".5", "¼": ".25", "¾": ".75" };
const DECIMAL_MARKS = [".", ","];
const MAX_SIGNIFICANT_DIGITS = 15; // a 64-bit float represents no more exactly

const constraintsByField = new Map(
  data.constraints.map((constraint) => [constraint.field, constraint]),
);

/** Return whether `text` has number syntax, or equals an acceptable `reading` of any syntax. */
function isValidNumberText({ reading }, text) {
  if (typeof text !== "string") return false;
  return NUMBER_TEXT_REGEX.test(text) || (text === reading && ACCEPTABLE_READING_REGEX.test(text));
}

/**
 * Return the value of `text`, or null if it has none or is ambiguous. Without `decimalMark`, both
 * marks are tried. A test checks that this agrees with `parse_numeric_value` in Python.
 */
function parseNumericValue(text, decimalMark) {
  const [, sign, digits, fraction] = text.match(/^(-?)(.*?)([½¼¾]?)$/);
  const [, mantissa, mantissaMark] = text.match(E_NOTATION_REGEX) ?? [];
  const significantDigits = (mantissa ?? digits).replace(/^0+|\D/g, "");
  if (significantDigits.length > MAX_SIGNIFICANT_DIGITS) return null;

  if (mantissa) {
    if (decimalMark && mantissaMark && mantissaMark !== decimalMark) return null;
    const value = Number(text.replace(",", "."));
    const isInRange = Number.isFinite(value) && Math.abs(value) >= MIN_NORMAL_FLOAT;
    return isInRange || !/[1-9]/.test(mantissa) ? value : null;
  }

  const values = new Set();
  for (const mark of decimalMark ?? DECIMAL_MARKS) {
    const [integerPart, ...decimalParts] = digits.split(mark);
    const isWellFormed = decimalParts.length
      ? !fraction && /^\d+$/.test(decimalParts.join(mark))
      : digits || fraction;
    if (!isWellFormed || !INTEGER_PART_REGEX.test(integerPart)) continue;
    const integerDigits = integerPart.replace(/\D/g, "");
    const decimals = FRACTION_DECIMALS[fraction] ?? `.${decimalParts[0] ?? 0}`;
    values.add(Number(`${sign}0${integerDigits}${decimals}`));
  }
  return values.size === 1 ? [...values][0] : null;
}

/** The entry 7 matches any text whose value is 7, but the entry 01028 matches only that text. */
function isInValueList(valueList, text, value) {
  if (valueList.includes(text)) return true;
  const hasSameValue = (entry) =>
    entry === String(value) || (/\D/.test(entry) && parseNumericValue(entry) === value);
  return value !== null && valueList.some(hasSameValue);
}

/** Return whether `text` matches `regex`, with a fraction such as ½ expanded to .5 or ,5. */
function matchesPattern(regex, text) {
  const expandFraction = (mark) =>
    text.replace(/[½¼¾]/, (fraction) => FRACTION_DECIMALS[fraction].replace(".", mark));
  return DECIMAL_MARKS.some((mark) => new RegExp(regex).test(expandFraction(mark)));
}

/** Return a message if `text` violates a constraint of the item's field, or else null. */
function findConstraintViolation(item, text) {
  if (!isFieldOrCell(item)) return null;
  if (text.includes(" ")) return `${text} is more than one number`;

  const { pattern, regex, range, valueListIndex } = constraintsByField.get(item.field) ?? {};
  if (text && regex && !matchesPattern(regex, text)) {
    return `${text} does not fit the pattern ${pattern}`;
  }
  const value = text ? parseNumericValue(text, item.page.decimalMark) : 0;
  const subject = text || "An empty field counts as 0, which";
  const valueList = data.valueLists[valueListIndex];
  if (valueList && !isInValueList(valueList, text, value)) {
    return `${subject} is not in the list of values`;
  }
  if (!range) return null;
  if (value === null) return `${text} has no clear value to compare with its range`;
  const [minimum, maximum] = range;
  if (value < minimum || value > maximum) {
    return `${subject} is not between ${minimum} and ${maximum}`;
  }
  return null;
}
