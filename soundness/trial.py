"""One random problem: its true certificates, the false ones made from them, and what the checks say to each."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random
from typing import Any

import msgspec

from certify.certificates import Envelope
from certify.results import Refusal
from certify.support.errors import InputError
from gates.kinds import find_kind
from soundness.oracle import rational

Json = dict[str, Any]  # a certificate; a place in it is a dotted path, such as "statement.box.0"
Truths = dict[str, list[Any]]  # for the pair at each place, values that the statement says are within it

ARITHMETICS = ("fast", "arb")
WIDE = ["-1e6", "1e6"]
_SHAPE = re.compile(r"wrong (shape|number|size|length)|is missing|out of range")
_MALFORMED = "malformed"


@dataclass
class Tally:
    problems: int = 0
    searches: int = 0
    undecided: int = 0
    true: int = 0
    hostile: int = 0
    false: set[int] = field(default_factory=set)
    reasons: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


def at(content: Any, place: str) -> Any:
    for key in place.split("."):
        content = content[int(key) if isinstance(content, list) else key]
    return content


def edited(certificate: Json, changes: Json) -> Json:
    """A copy, in which Fractions have become text."""
    copy = json.loads(json.dumps(certificate))
    for place, value in json.loads(json.dumps(changes, default=str)).items():
        parent, _, key = place.rpartition(".")
        holder = at(copy, parent) if parent else copy
        holder[int(key) if isinstance(holder, list) else key] = value
    return copy


def ends(pair: Sequence[str]) -> list[Any]:
    return [float(text) if "inf" in text else Fraction(text) for text in pair]


def middle(pair: Sequence[str]) -> Fraction:
    return (Fraction(pair[0]) + Fraction(pair[1])) / 2


def entries(place: str, values: Any) -> Truths:
    return {f"{place}.{i}": [value] for i, value in enumerate(values)}


def refusal_of(certificate: Json, arithmetic: str) -> str | None:
    """None if it is accepted. Any exception but these is a crash."""
    try:
        envelope = msgspec.convert(certificate, Envelope)
        find_kind(envelope.kind, envelope.version).open(envelope).check(arithmetic)
    except Refusal as refusal:
        return f"{_MALFORMED}: {refusal}" if _SHAPE.search(str(refusal)) else str(refusal)
    except (InputError, msgspec.ValidationError) as error:
        return f"{_MALFORMED}: {error}"
    return None


def _places(content: Any, place: str) -> Iterator[str]:
    yield place
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield from _places(content[key], f"{place}.{key}")


def _damaged(value: Any) -> list[Any]:
    """What an adversary might put in place of this part of a witness."""
    match value:
        case bool():
            return [not value]
        case int():
            return [0, -1, value + 1, 2**62]
        case float():
            return [0.0, -value, value / 2, value * 2, 5e-324, 1e308]
        case str():
            return ["0", "-1", "1", "1e-400", "1e400"]
        case list():
            return [[], value[:-1], value[1:], value[::-1], value + value[-1:]]
    return []


class Trial:
    """An inexact true value must be good to `digits` places of the larger of `unit` and itself, and a few more."""

    def __init__(self, name: str, tally: Tally) -> None:
        self.name, self.rng, self.tally = name, Random(name), tally
        self.digits, self.unit = 50, Fraction(1)

    def expect(self, condition: object, fault: str, certificate: Json | None = None) -> None:
        if not condition:
            self.tally.faults.append(f"{self.name}: {fault}" + (f"\n{json.dumps(certificate)}" if certificate else ""))

    def search(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> list[Json]:
        """The certificate that a public call gives, if any. It must pass on its own arithmetic, and on Arb."""
        found = call(*arguments, **options).certificate
        self.tally.searches += 1
        if found is None:
            self.tally.undecided += 1
            return []
        certificate = edited(found.to_json(), {})
        for arithmetic in ARITHMETICS if found.arithmetic == "fast" else ["arb"]:
            reason = refusal_of(certificate, arithmetic)
            self.expect(reason is None, f"the search's certificate fails on {arithmetic}: {reason}", certificate)
        self.tally.true += 1
        return [certificate]

    def search_both(self, call: Callable[..., Any], *arguments: Any, arb: float = 1, **options: Any) -> list[Json]:
        """On doubles, and with the chance `arb` on Arb too. Enclosures that both hold the true value overlap."""
        names = ARITHMETICS[: 1 + (self.rng.random() < arb)]
        found = [each for name in names for each in self.search(call, *arguments, arithmetic=name, **options)]
        self.expect(len({each["verdict"] for each in found}) < 2, f"the arithmetics disagree on {arguments}")
        return found

    def ask_falsely(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        for found in self.search(call, *arguments, **options):
            self.expect(found["verdict"] != "proved", "A FALSE CLAIM IS PROVED", found)

    def reject(self, certificate: Json, changes: Json) -> None:
        """The changes make it false. It must fail on both arithmetics, and with a damaged witness too."""
        false = edited(certificate, changes)
        self.tally.false.add(hash(json.dumps([false["verdict"], false["statement"]])))
        for arithmetic in ARITHMETICS:
            reason = refusal_of(false, arithmetic) or ""
            self.expect(reason, f"A FALSE STATEMENT IS ACCEPTED on {arithmetic}, after editing {list(changes)}", false)
            self.expect(not reason.startswith(_MALFORMED), f"not rejected for its mathematics: {reason}", false)
            self.tally.reasons[re.sub(r"[-\[(]*(\d|\binf\b)[-+\d./e, \[\]()]*", "# ", reason)[:90]] += 1
        places = [place for place in _places(false["witness"], "witness") if _damaged(at(false, place))]
        if places and self.rng.random() < 0.5:
            depth = self.rng.choice(places[:12] + self.rng.sample(places, 1)).count(".")  # long lists must not swamp it
            place = self.rng.choice([place for place in places if place.count(".") == depth])
            hostile = edited(false, {place: self.rng.choice(_damaged(at(false, place)))})
            self.tally.hostile += 1
            reason = refusal_of(hostile, self.rng.choice(ARITHMETICS)) or ""
            self.expect(reason, f"A FALSE STATEMENT IS ACCEPTED with a damaged {place}", hostile)

    def _slack(self, value: Any) -> Fraction:
        exactly = isinstance(value, Fraction | int)
        return Fraction(0) if exactly else max(abs(rational(value)), self.unit) / 10**self.digits

    def holds(self, pair: Sequence[str], value: Any) -> bool:
        lo, hi = ends(pair)
        return lo <= rational(value) + self._slack(value) and rational(value) - self._slack(value) <= hi

    def missed(self, certificate: Json, truths: Truths) -> list[str]:
        return [p for p, values in truths.items() if not all(self.holds(at(certificate, p), v) for v in values)]

    def reject_if_missed(self, certificate: Json, changes: Json, truths_of: Callable[[Json], Truths]) -> None:
        """For a change of problem, which may leave the bounds true."""
        changed = edited(certificate, changes)
        if self.missed(changed, truths_of(changed["statement"])):
            self.reject(certificate, changes)

    def cut(self, certificate: Json, truths: Truths, most: int = 6) -> None:
        """The bounds must hold the true values. Then move one end at a time just past them."""
        missed = self.missed(certificate, truths)
        self.expect(not missed, f"AN ENCLOSURE MISSES THE TRUE VALUE at {missed}", certificate)
        choices = [(place, side) for place in truths for side in (1, -1)]
        for place, side in self.rng.sample(choices, min(most, len(choices))):
            value = min(truths[place], key=lambda v: side * rational(v))
            size = abs(rational(value)) or Fraction(1, 10**300)
            past = rational(value) + side * (self._slack(value) or size / 10**self.digits)
            further = [past + side * size / 10**13, past + side * size / 10**30]
            further += [Fraction(math.nextafter(past, side * math.inf))] if size < 1e308 else []
            end = self.rng.choice([past] * 4 + further)
            lo, hi = ends(at(certificate, place))
            self.reject(
                certificate, {place: [str(x) for x in ([end, max(hi, end)] if side > 0 else [min(lo, end), end])]}
            )

    def cut_loosely(self, certificate: Json, changes: Json, truths: Truths, most: int = 6) -> None:
        """With a poor witness and wide bounds. Error terms that a good witness hides under rounding then decide."""
        loose = edited(certificate, dict.fromkeys(truths, WIDE) | changes)
        if refusal_of(loose, "fast") is None:
            self.tally.true += 1
            self.cut(loose, truths, most)

    def counts(self, rectangles: list[Json], values: Sequence[tuple[Any, Any]]) -> bool:
        """Whether each rectangle holds as many eigenvalues as it says, and none is left out."""
        held = [len(self._within(each, values)) for each in rectangles]
        return held == [each["multiplicity"] for each in rectangles] and sum(held) == len(values)

    def _within(self, rectangle: Json, values: Sequence[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        return [(a, b) for a, b in values if self.holds(rectangle["real"], a) and self.holds(rectangle["imag"], b)]

    def cut_spectrum(self, certificate: Json, place: str, values: Sequence[tuple[Any, Any]], most: int = 3) -> None:
        """Move a rectangle's side, or change an eigenvalue's sign or multiplicity, or leave one out."""
        stated = at(certificate, place)
        if not self.counts(stated, values):
            self.expect(False, "A SPECTRUM IS NOT THE TRUE ONE", certificate)
            return
        truths = {
            f"{place}.{i}.{part}": [value[axis] for value in self._within(each, values)]
            for i, each in enumerate(stated)
            for axis, part in enumerate(("real", "imag"))
        }
        self.cut(certificate, truths, most)
        first, *rest = self.rng.sample(stated, len(stated))
        negated = first | {"real": [str(-end) for end in ends(first["real"])[::-1]]}
        grown = first | {"multiplicity": first["multiplicity"] + 1}
        shrunk = [each | {"multiplicity": each["multiplicity"] - 1} for each in rest[:1] if each["multiplicity"] > 1]
        for wrong in self.rng.sample([[negated, *rest], [grown, *shrunk, *rest[1:]], rest], min(most, 3) - 1):
            if not self.counts(wrong, values):
                self.reject(certificate, {place: wrong})
