"""Parse and evaluate a check among fields, such as `yes + no == valid`.

A check is two or more sides with a comparison between each pair. A side consists of fields,
numbers, `+`, `-`, `*` and brackets. Each side is translated to Python syntax and parsed by `ast`,
and only whitelisted nodes are converted to NumPy operations. Nothing is executed as Python.

The translation is needed for two reasons:

- Fields such as `in`, `2nd` and `'Total due'`, and numbers such as `007`, are not valid Python.
  Every operand therefore becomes a placeholder name.
- `ast` nests a sum one level per term, and exceeds the recursion limit on a long one. `or` and
  `and` have the relative precedence of `+` and `*` but give flat nodes, so they represent those.
"""

import ast
import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.errors import UsageError

MAX_NESTING_DEPTH = 50
COMPARED_DECIMALS = 6  # differences are rounded, so that 0.1 + 0.2 == 0.3

_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
# The Python syntax of each token that may precede an operand, and of each that may follow one.
_PREFIX_SYNTAX = {"-": "-", "(": "("}
_SUFFIX_SYNTAX = {"+": "or", "-": "or -", "*": "and", ")": ")"}
_OPERATIONS: dict[type[ast.boolop], np.ufunc] = {ast.Or: np.add, ast.And: np.multiply}

_NUMBER_REGEX = r"[0-9]+(?:\.[0-9]+)?(?!\w)"
_NAME_REGEX = r"""\w+(?:\.\w+)*|"[^"]+"|'[^']+'"""
_OPERAND = re.compile(f"{_NUMBER_REGEX}|{_NAME_REGEX}")
_TOKEN = re.compile(rf"{_OPERAND.pattern}|[=!<>]=|\S")

_TOKEN_HINTS = {"=": "write == to compare", "/": "there is no division: multiply the other side"}
_EXPECTED_OPERAND = "a field or a number"
_EXPECTED_OPERATOR = "+, -, * or a comparison such as == or <="
_NESTING_MESSAGE = f"its brackets or signs are nested more than {MAX_NESTING_DEPTH} deep"

_Operand = str | float  # a field name or a constant
# A side in postfix order: a + 2 is ["a", 2.0, np.add].
_Postfix = list[_Operand | np.ufunc]


class CheckExpression:
    """A parsed check.

    `fields` are the names that it uses, in order of appearance. `totals` are those of them that
    equal or bound the others.
    """

    def __init__(self, text: str, names: Collection[str]) -> None:
        """Parse `text`, which may use the field `names`. Raises UsageError if it is invalid."""
        self.text = text
        try:
            self._sides, self._comparisons = _parse_check(text, names)
        except UsageError as error:
            raise UsageError(f"check {text!r}: {error}") from None
        self.fields = tuple(
            dict.fromkeys(name for side in self._sides for name in _list_fields(side))
        )
        if not self.fields:
            raise UsageError(f"check {text!r}: it names no field")
        self.totals = _find_totals(self._sides, self._comparisons)

    @property
    def is_equation(self) -> bool:
        return "==" in self._comparisons

    def evaluate(self, values: Mapping[str, Any]) -> NDArray[np.bool_]:
        """Return whether the check holds, given a number per field name.

        If the values are arrays of one shape, the result has that shape.
        """
        side_values = [_evaluate_side(side, values) for side in self._sides]
        outcomes = []
        for comparison, (left, right) in zip(self._comparisons, pairwise(side_values), strict=True):
            difference = np.round(left - right, COMPARED_DECIMALS)
            outcomes.append(_COMPARISONS[comparison](difference, 0))
        return np.asarray(np.all(np.broadcast_arrays(*outcomes), axis=0))


def _parse_check(text: str, names: Collection[str]) -> tuple[list[_Postfix], list[str]]:
    """Return the n sides of a check, and the n - 1 comparisons between them."""
    tokens = _TOKEN.findall(text)
    bracket_depths = accumulate((token == "(") - (token == ")") for token in tokens)
    if max(bracket_depths, default=0) > MAX_NESTING_DEPTH:
        raise UsageError(_NESTING_MESSAGE)
    sources, operands = _translate_to_python(tokens, names)
    comparisons = [token for token in tokens if token in _COMPARISONS]
    if not comparisons:
        raise _build_token_error(None, expected=_EXPECTED_OPERATOR)
    try:
        trees = [ast.parse(source, mode="eval").body for source in sources]
        return [_convert_to_postfix(tree, operands) for tree in trees], comparisons
    except SyntaxError:
        raise UsageError("each side needs one closing bracket per opening bracket") from None
    except (RecursionError, MemoryError):  # how `ast` reports a very long run of minus signs
        raise UsageError(_NESTING_MESSAGE) from None


def _translate_to_python(
    tokens: list[str], names: Collection[str]
) -> tuple[list[str], dict[str, _Operand]]:
    """Return the Python source of each side, and the operand that each placeholder represents."""
    sides: list[list[str]] = [[]]
    operands: dict[str, _Operand] = {}
    follows_operand = False
    for token in tokens:
        if follows_operand and token in _COMPARISONS:
            sides.append([])
            follows_operand = False
        elif follows_operand and token in _SUFFIX_SYNTAX:
            sides[-1].append(_SUFFIX_SYNTAX[token])
            follows_operand = token == ")"
        elif follows_operand:
            raise _build_token_error(token, expected=_EXPECTED_OPERATOR)
        elif token in _PREFIX_SYNTAX:
            sides[-1].append(_PREFIX_SYNTAX[token])
        else:
            placeholder = f"operand_{len(operands)}"
            operands[placeholder] = _parse_operand(token, names)
            sides[-1].append(placeholder)
            follows_operand = True
    if not follows_operand:
        raise _build_token_error(None, expected=_EXPECTED_OPERAND)
    return [" ".join(side) for side in sides], operands


def _convert_to_postfix(node: ast.expr, operands: Mapping[str, _Operand]) -> _Postfix:
    """Return the postfix steps of `node`. The cases are the whitelist of node types."""
    match node:
        case ast.Name(id=placeholder):
            return [operands[placeholder]]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return [0.0, *_convert_to_postfix(operand, operands), np.subtract]
        case ast.BoolOp(op=operator, values=[first_term, *other_terms]):
            steps = _convert_to_postfix(first_term, operands)
            for term in other_terms:
                steps += [*_convert_to_postfix(term, operands), _OPERATIONS[type(operator)]]
            return steps
    raise UsageError(f"{type(node).__name__} expressions are not allowed")


def _parse_operand(token: str, names: Collection[str]) -> _Operand:
    """Return the constant or the field name that `token` denotes."""
    if not _OPERAND.fullmatch(token):
        raise _build_token_error(token, expected=_EXPECTED_OPERAND)
    if re.fullmatch(_NUMBER_REGEX, token):
        if token in names:
            raise UsageError(f"write '{token}' for the field, or {token}.0 for the number")
        return float(token)
    name = token[1:-1] if token[0] in "'\"" else token
    if name in names:
        return name
    message = f"there is no field {name}"
    for similar_name in get_close_matches(name, names, n=1, cutoff=0.5):
        spelling = similar_name if similar_name.isidentifier() else f"'{similar_name}', in quotes"
        message += f"; did you mean {spelling}?"
    raise UsageError(message)


def _build_token_error(token: str | None, expected: str) -> UsageError:
    """Return the error for an unexpected `token`. None denotes the end of the check."""
    if token is None:
        return UsageError(f"expected {expected} at its end")
    return UsageError(_TOKEN_HINTS.get(token, f"expected {expected} at {token!r}"))


def _list_fields(side: _Postfix) -> list[str]:
    return [step for step in side if isinstance(step, str)]


def _find_totals(sides: list[_Postfix], comparisons: list[str]) -> frozenset[str]:
    """Return each field that is alone on its side, and equals or is an upper bound of other fields.

    `c` is the total of `a + b == c` and of `a + b <= c`. `c > 0` has no total.
    """
    side_fields = [set(_list_fields(side)) for side in sides]
    totals: set[str] = set()
    for comparison, (left, right) in zip(comparisons, pairwise(side_fields), strict=True):
        if comparison in ("==", "<", "<=") and left and len(right) == 1:
            totals |= right
        if comparison in ("==", ">", ">=") and right and len(left) == 1:
            totals |= left
    return frozenset(totals)


def _evaluate_side(side: _Postfix, values: Mapping[str, Any]) -> Any:
    stack: list[Any] = []
    for step in side:
        if isinstance(step, np.ufunc):
            right = stack.pop()
            left = stack.pop()
            stack.append(step(left, right, dtype=float))
        else:
            stack.append(values[step] if isinstance(step, str) else step)
    return stack[0]
