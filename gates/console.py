"""Gates as tables in a terminal. Every cell is plain Text, so a claim's brackets are never read as markup."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gates.ledger import JUDGED_BY, Note
from gates.registry import Claim
from gates.runner import Run

_STYLES = {"green": "green", "red": "bold red", "not run": "yellow"}


def _console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 140)
    return console


def _table(*headers: str) -> Table:
    return Table(
        *(Column(header, overflow="fold", no_wrap=header == "gate") for header in headers), box=None, pad_edge=False
    )


def _show_notes(notes: Sequence[Note]) -> None:
    if notes:
        table = _table("not gated", "statement")
        for note in notes:
            table.add_row(Text(note.status), Text(f"{note.statement} {note.why}"))
        _console().print("", table)


def show_run(run: Run) -> None:
    table = _table("gate", "", "judged by", "observed", "claim")
    for entry in run.gates:
        lines = [entry.statement]
        if not entry.green:
            lines += [entry.detail or "", *entry.verified]
        lines += [str(m) for m in entry.measurements if not entry.green or m.standard_error is not None]
        cells = (JUDGED_BY[entry.evidence], entry.outcome, "\n".join(filter(None, lines)))
        table.add_row(Text(entry.id), Text(entry.colour, _STYLES[entry.colour]), *map(Text, cells))
    console = _console()
    console.print(table)
    _show_notes(run.ledger.notes)
    console.print(Text(f"\n{run.ledger.tally}. The ledger is {run.ledger_file}."), soft_wrap=True)


def show_claims(claims: Sequence[Claim], notes: Sequence[Note]) -> None:
    table = _table("gate", "judged by", "expects", "claim")
    for claim in claims:
        expects = claim.expected + (f" ({claim.reason})" if claim.reason else "") + ", under --full" * claim.full
        table.add_row(*map(Text, (claim.id, JUDGED_BY[claim.evidence], expects, claim.statement)))
    _console().print(table)
    _show_notes(notes)
