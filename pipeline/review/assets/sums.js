// Compute the sums of a table's columns and rows from the texts of its cells.
// A sum is {terms, total, isCheck}, where `terms` and `total` are cells.

const SUM_DECIMALS = 6; // as COMPARED_DECIMALS in expression.py
const MIN_UNCHECKED_CELLS = 3; // two terms and a total

/** Return the indices of the `spans` that overlap any row or column in `originalIndices`. */
function findOverlappingSpans(spans, originalIndices) {
  const overlaps = (span) => originalIndices.some((index) => spansOverlap(span, [index, index + 1]));
  return [...spans.keys()].filter((index) => overlaps(spans[index]));
}

/**
 * Return an array of sums for each column of `table`, or without `isColumn` for each row. They are
 * its checks, adapted as by `build_layout_checks` in Python. A line without a check sums to its
 * last cell, because a misread cell may have hidden the total from the reader. That is omitted
 * where the table's checks all run in the other direction.
 */
function listSums(table, isColumn) {
  const { rowSpans, columnSpans } = table.layout;
  const [lineSpans, cellSpans] = isColumn ? [columnSpans, rowSpans] : [rowSpans, columnSpans];
  const checks = table.sums.filter((sum) => sum.is_column === isColumn);
  const isOmitted = table.sums.length ? !checks.length : cellSpans.length < MIN_UNCHECKED_CELLS;
  if (isOmitted) return [];

  return lineSpans.map((lineSpan, line) => {
    function buildSum(indices, totalIndex, isCheck) {
      const getCell = (index) =>
        isColumn ? getCellAt(table, index, line) : getCellAt(table, line, index);
      const terms = indices.filter((index) => index !== totalIndex).map(getCell);
      return { terms, total: getCell(totalIndex), isCheck };
    }

    const sumsByTotal = new Map(); // merged lines have the same sum twice
    for (const check of checks) {
      if (!spansOverlap(lineSpan, [check.line, check.line + 1])) continue;
      const totalIndex = findOverlappingSpans(cellSpans, [check.total]).at(-1);
      const indices = findOverlappingSpans(cellSpans, [...check.terms, check.total]);
      if (totalIndex === undefined || indices.length < 2) continue;
      sumsByTotal.set(totalIndex, buildSum(indices, totalIndex, true));
    }
    if (sumsByTotal.size || cellSpans.length < MIN_UNCHECKED_CELLS) return [...sumsByTotal.values()];
    return [buildSum([...cellSpans.keys()], cellSpans.length - 1, false)];
  });
}

/** An empty cell is 0. An ambiguous text is read with the decimal mark of the other cells. */
function parseCellText({ page, decimalMark = page.decimalMark }, text) {
  if (!text) return 0;
  return parseNumericValue(text, page.decimalMark) ?? parseNumericValue(text, decimalMark);
}

function roundSum(value) {
  return Number(value.toFixed(SUM_DECIMALS));
}

/**
 * Return {value, difference}: the sum of the terms, and by how much it exceeds the total. Each is
 * null if a text has no value, and `difference` also if the total is empty. `getText` takes a cell.
 */
function evaluateSum({ terms, total }, getText) {
  const parseText = (text) => parseCellText(total.table, text);
  const values = terms.map(getText).map(parseText);
  if (values.includes(null)) return { value: null, difference: null };
  const value = roundSum(values.reduce((first, second) => first + second));
  const totalValue = getText(total) ? parseText(getText(total)) : null;
  return { value, difference: totalValue === null ? null : roundSum(value - totalValue) };
}
