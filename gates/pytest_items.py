"""A claims file and its gates, as pytest's nodes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from certify.support.errors import InputError
from gates.exports import explanation
from gates.ledger import Entry
from gates.loading import load_claims
from gates.quoting import refuse_shared_names
from gates.registry import Claim
from gates.runner import judge_all


class ClaimsFile(pytest.File):
    def collect(self) -> Iterator[Gate]:
        self.entries: dict[str, Entry] = {}
        try:
            claims = load_claims(self.path, self.config.getoption("gates_timeout"))
        except InputError as error:
            raise self.CollectError(str(error)) from error
        for claim in claims:
            gate = Gate.from_parent(self, name=claim.id, claim=claim)
            if not gate.wanted:
                gate.add_marker(pytest.mark.skip(reason="a slow gate; add --gates-full"))
            yield gate

    def entry(self, gate: Gate) -> Entry:
        """The file's selected gates run together, so that they share workers, unless xdist is dealing them out."""
        if gate.name not in self.entries:
            items = [gate] if hasattr(self.config, "workerinput") else self.session.items
            claims = [each.claim for each in items if isinstance(each, Gate) and each.parent is self and each.wanted]
            judged = judge_all(claims, {"claims": self.path, "timeout": self.config.getoption("gates_timeout")})
            self.entries |= {judgement.entry.id: judgement.entry for judgement in judged}
            refuse_shared_names(list(self.entries.values()))
        return self.entries[gate.name]


class Gate(pytest.Item):
    def __init__(self, *, claim: Claim, **node: Any) -> None:
        super().__init__(**node)
        self.claim = claim
        self.wanted = not claim.full or self.config.getoption("gates_full")

    def runtest(self) -> None:
        assert isinstance(self.parent, ClaimsFile)
        entry = self.parent.entry(self)
        if not entry.green:  # one that could not run fails too, since a skip would leave CI green
            pytest.fail(f"{entry.outcome}\n{explanation(entry)}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"gate {self.name}"
