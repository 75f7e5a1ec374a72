"""Check that the committed artifacts say what a fresh run says: python scripts/compare_runs.py artifacts gates-out

Statements are compared, never bytes: witnesses and measured values may differ from one machine to the next.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gates


def statements(folder: Path) -> dict[str, Any]:
    ledger = gates.read_ledger(folder / "ledger.json")
    found: dict[str, Any] = {"the notes": ledger.notes}
    for entry in ledger.gates:
        found[entry.id] = (entry.statement, entry.evidence, entry.expected, entry.observed, entry.reason, entry.green)
        for name in entry.certificates:
            certificate = json.loads((folder / name).read_text(encoding="utf-8"))
            found[name] = [certificate[key] for key in ("kind", "verdict", "statement")]
    return found


if __name__ == "__main__":
    committed, fresh = (statements(Path(folder)) for folder in sys.argv[1:])
    differing = sorted(key for key in committed | fresh if committed.get(key) != fresh.get(key))
    if differing:
        sys.exit(f"These differ: {', '.join(differing)}. Refresh them with: python -m gates run-all --out artifacts")
    print(f"All {len(committed)} statements agree.")
