r"""The user's pattern, as a grammar. The syntax is a small part of regular expressions.

One digit or separator:   7  \d  [1-5]  [.,]  [^0]  .  \.  ,  -  /  :  '
Counts:                   ?  *  +  {3}  {2,4}  {2,}  {,4}
Alternatives and groups:  a|b  (a)  (?:a)
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import reduce

from recognize.pipeline.classes import DIGITS, FRACTIONS, SEPARATORS
from recognize.pipeline.decode.grammar import UNUSUAL_WEIGHT, Transition
from recognize.pipeline.decode.segments import CURRENCY_TOKEN, LETTER_TOKEN
from recognize.pipeline.errors import UsageError

_PATTERN_SYMBOLS = (*DIGITS, *SEPARATORS)
_DECIMAL_SPELLINGS = {"½": [".5", ",5"], "¼": [".25", ",25"], "¾": [".75", ",75"]}
_MAX_POSITIONS = 500
_MAX_LENGTH = 1000  # characters
_MAX_DEPTH = 20  # of nested groups
_SYMBOL = r"\\[d.,/:'-]|[0-9.,/:'-]"
_ATOM = re.compile(rf"{_SYMBOL}|\[\^?(?:{_SYMBOL})+\]")
_COUNT = re.compile(r"[?*+]|\{(?=,?[0-9])([0-9]*)(,([0-9]*))?\}")
_CONSTRUCT = re.compile(r"\\.|\[[^\]]*\]?|\{[^}]*\}?|\(\?<?.?|.", re.DOTALL)  # for messages
_SYNTAX_ADVICE = r"use digits, \d, [1-5], the separators . , - / : ', counts such as {5}, | and ( )"
_ADVICE = {
    "d": r"put the pattern in single quotes, or the shell takes the \ from \d",
    " ": "leave it out: digits are matched across a small space",
    r"\s": "leave it out: digits are matched across a small space",
    r"\b": "leave it out: a pattern always matches a whole number",
    r"\+": "leave it out: a plus sign is not part of a number's text",
}


@dataclass
class _Fragment:
    """Part of a pattern: the positions where a match of it may start and end."""

    first: set[int] = field(default_factory=set)
    last: set[int] = field(default_factory=set)
    is_nullable: bool = True


class _Parser:
    """Builds a Glushkov automaton: a position per digit or separator, and its successors."""

    def __init__(self, pattern: str) -> None:
        self.pattern, self.offset, self.depth = pattern, 0, 0
        self.symbols: list[set[str]] = [set()]  # position 0 is the start
        self.successors: list[set[int]] = [set()]
        if len(pattern) > _MAX_LENGTH:
            raise UsageError(f"the pattern is longer than {_MAX_LENGTH} characters")
        self.root = self._concatenate(_Fragment({0}, {0}, False), self._parse_alternatives())
        if self.offset < len(pattern):
            raise self._build_unsupported_error()
        if not any(symbol.isdigit() for symbols in self.symbols for symbol in symbols):
            raise self._build_error("it has no digit")

    def _build_error(self, cause: str, advice: str = _SYNTAX_ADVICE) -> UsageError:
        return UsageError(f"pattern '{self.pattern}': {cause}; {advice}")

    def _build_unsupported_error(self) -> UsageError:
        construct = _CONSTRUCT.findall(self.pattern, self.offset)[0]
        cause = f"'{construct}' at character {self.offset + 1} is not supported"
        return self._build_error(cause, _ADVICE.get(construct, _SYNTAX_ADVICE))

    def _consume(self, text: str) -> bool:
        found = self.pattern.startswith(text, self.offset)
        self.offset += len(text) * found
        return found

    def _concatenate(self, left: _Fragment, right: _Fragment) -> _Fragment:
        for position in left.last:
            self.successors[position] |= right.first
        first = left.first | right.first if left.is_nullable else left.first
        last = left.last | right.last if right.is_nullable else right.last
        return _Fragment(first, last, left.is_nullable and right.is_nullable)

    def _parse_alternatives(self) -> _Fragment:
        fragments = [self._parse_sequence()]
        while self._consume("|"):
            fragments.append(self._parse_sequence())
        return _Fragment(
            {position for fragment in fragments for position in fragment.first},
            {position for fragment in fragments for position in fragment.last},
            any(fragment.is_nullable for fragment in fragments),
        )

    def _parse_sequence(self) -> _Fragment:
        """^ and $ are allowed around it, outside groups, where they change nothing."""
        fragment = _Fragment()
        if not self.depth:
            self._consume("^")
        while self.pattern.startswith("(", self.offset) or _ATOM.match(self.pattern, self.offset):
            fragment = self._concatenate(fragment, self._parse_repetition())
        if not self.depth and self.pattern[self.offset : self.offset + 2] in ("$", "$|"):
            self._consume("$")
        return fragment

    def _parse_repetition(self) -> _Fragment:
        """A counted atom is parsed once for each copy, since each needs positions of its own."""
        start, copy = self.offset, self._parse_atom()
        count = _COUNT.match(self.pattern, self.offset)
        if not count:
            return copy
        if self.pattern[start : count.end()] in (".*", ".+"):
            raise self._build_error(
                f"'.{count[0]}' is not supported", "a . is a point, not any character"
            )
        min_count = int(count[1] or count[0] == "+")
        is_unbounded = count[0] in "*+" or count[3] == ""
        copy_count = max(min_count, 1) if is_unbounded else int(count[3] or count[1] or 1)
        if copy_count < max(min_count, 1):
            raise self._build_error(f"the count {count[0]} cannot be met")
        fragment = _Fragment()
        for index in range(copy_count):
            if index:
                self.offset = start
                copy = self._parse_atom()
            is_optional = copy.is_nullable or index >= min_count
            fragment = self._concatenate(fragment, _Fragment(copy.first, copy.last, is_optional))
        if is_unbounded:
            self._concatenate(copy, copy)
        self.offset = count.end()
        return fragment

    def _parse_atom(self) -> _Fragment:
        atom = _ATOM.match(self.pattern, self.offset)
        if not atom:
            return self._parse_group()
        if "--" in atom[0]:  # its meaning in a class is changing
            raise self._build_unsupported_error()
        self.offset = atom.end()
        try:
            atom_regex = re.compile(r"\." if atom[0] == "." else atom[0])
        except re.error as error:
            raise self._build_error(error.msg) from None
        if len(self.symbols) > _MAX_POSITIONS:
            raise self._build_error(
                f"it spells out more than {_MAX_POSITIONS} places", "use + or *"
            )
        self.symbols.append({symbol for symbol in _PATTERN_SYMBOLS if atom_regex.fullmatch(symbol)})
        self.successors.append(set())
        return _Fragment({len(self.symbols) - 1}, {len(self.symbols) - 1}, False)

    def _parse_group(self) -> _Fragment:
        if not self._consume("(?:") and (
            self.pattern.startswith("(?", self.offset) or not self._consume("(")
        ):
            raise self._build_unsupported_error()
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise self._build_error(f"its groups are more than {_MAX_DEPTH} deep")
        fragment = self._parse_alternatives()
        self.depth -= 1
        if self.offset == len(self.pattern):
            raise self._build_error("a ( is not closed")
        if not self._consume(")"):
            raise self._build_unsupported_error()
        if not fragment.first:
            raise self._build_error("a group is empty")
        return fragment


class Pattern:
    """A Grammar whose state is the set of positions that the text so far may have reached.

    A label or punctuation may stand at either end. The state is "label" after a leading
    letter, and "after" past the number.
    """

    start_state: Hashable = frozenset({0})
    min_probability = 1e-5

    def __init__(self, pattern: str) -> None:
        """Raises UsageError if `pattern` is outside the supported syntax."""
        parser = _Parser(pattern)
        self._symbols, self._successors = parser.symbols, parser.successors
        self._final_positions = parser.root.last - {0}

    def list_transitions(self, state: Hashable, symbol: str) -> list[Transition]:
        transitions = []
        is_before_number = state in (self.start_state, "label")
        positions = (
            state if isinstance(state, frozenset) else frozenset({0} if is_before_number else ())
        )
        for spelling in _DECIMAL_SPELLINGS.get(symbol, [symbol]):
            if next_positions := reduce(self._advance, spelling, positions):
                transitions = [Transition(next_positions, symbol)]
        if symbol in FRACTIONS:  # a fraction can only end a number
            return [
                Transition("after", symbol) for each in transitions if self.is_final(each.state)
            ]
        if symbol.isdigit():
            return transitions
        if self.is_final(state):
            starts_word = symbol == LETTER_TOKEN and state != "after"
            transitions.append(Transition("after", "", UNUSUAL_WEIGHT if starts_word else 1))
        elif is_before_number and symbol == LETTER_TOKEN:
            transitions.append(Transition("label", ""))
        elif is_before_number or symbol == CURRENCY_TOKEN:
            changes_value = symbol in "-," or (symbol == "." and state != "label")  # as in No.58
            transitions.append(Transition(state, "", UNUSUAL_WEIGHT if changes_value else 1))
        return transitions

    def _advance(self, positions: frozenset[int], symbol: str) -> frozenset[int]:
        successors = (each for position in positions for each in self._successors[position])
        return frozenset(each for each in successors if symbol in self._symbols[each])

    def is_final(self, state: Hashable) -> bool:
        if isinstance(state, frozenset):
            return not self._final_positions.isdisjoint(state)
        return state == "after"

    def find_numbers(self, text: str) -> list[tuple[int, int]]:
        return [(0, len(text))] if any(map(str.isdigit, text)) else []
