"""python -m soundness.mutation FILE_OR_FOLDER... [--tests PATH...], from the repository's root.

Exits 1 if a mutant survives that soundness/survivors/*.toml does not accept, or if an entry there is stale. An entry is
`"change" = "reason"` under `["file::function"]`; the change "*" stands for every mutant of a function, and
"name = *" for every mutant of its assignments to that name.
"""

import argparse
import gc
import importlib
import json
import os
import re
import sys
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import hypothesis
import pytest

from soundness.mutation.mutants import Mutant, mutants
from soundness.mutation.running import Runner


class Campaign:
    """A pytest plugin that takes the place of its loop over the tests."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.files = [file for path in options.sources for file in sorted(path.rglob("*.py")) or [path]]
        self.mutants = [mutant for file in self.files for mutant in mutants(file)]
        tables = (tomllib.loads(file.read_text()) for file in sorted(Path("soundness/survivors").glob("*.toml")))
        self.accepted = {(place, change) for table in tables for place, changes in table.items() for change in changes}
        self.record = json.loads(options.record.read_text()) if options.record and options.record.exists() else {}
        self.counts: Counter[str] = Counter()

    def report_stale(self) -> None:
        present = {pattern for mutant in self.mutants for pattern in mutant.patterns}
        for place, change in sorted(self.accepted - present):
            file = Path(place.partition("::")[0])
            if file in self.files or not file.exists():
                self.count("stale", f"{place}  {change}")

    def count(self, outcome: str, what: object = None) -> None:
        self.counts[outcome] += 1
        if what is not None:
            print(f"{outcome}  {what}", flush=True)

    def pending(self) -> list[Mutant]:
        chosen = []
        for mutant in [each for each in self.mutants if re.search(self.options.only, str(each))][:: self.options.every]:
            listed = (mutant.place, mutant.change) in self.accepted
            if mutant.patterns & self.accepted and not (listed and self.options.recheck):
                self.count("accepted")
            elif self.options.resume and self.record.get(str(mutant)) and not listed:
                self.count("killed before")
            else:
                chosen.append(mutant)
        return chosen

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed or not session.items:
            pytest.exit("the tests could not be collected", 2)
        pending = self.pending()
        for file in {mutant.path for mutant in pending}:
            importlib.import_module(".".join(file.with_suffix("").parts))
        runner = Runner(session.items, pending)
        killers: dict[str, Counter[str]] = defaultdict(Counter)
        gc.freeze()  # or each fork's collector would copy every page
        for mutant in pending:
            likely = [self.record.get(str(mutant)) or "", *(test for test, _ in killers[mutant.place].most_common(4))]
            killer = self.record[str(mutant)] = runner.killer(mutant, likely, self.options.budget)
            listed = (mutant.place, mutant.change) in self.accepted
            if killer:
                killers[mutant.place][killer] += 1
                self.count(*(("stale", f"{mutant}  (killed by {killer})") if listed else ("killed",)))
            else:
                self.count(*(("accepted",) if listed else ("survived", f"{mutant}  (line {mutant.node.lineno})")))
            if self.options.record:
                self.options.record.write_text(json.dumps(self.record, indent=0))
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--tests", nargs="+", default=["tests/soundness"], help="paths or ids, as pytest takes them")
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="as pytest's")
    parser.add_argument("--budget", type=float, default=2, help="CPU seconds of tests for each mutant, cheapest first")
    parser.add_argument("--only", default="", metavar="REGEX", help="just the mutants whose names match")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="just every Nth mutant, as a sample")
    parser.add_argument("--record", type=Path, help="a JSON file of the test that killed each, to try first next time")
    parser.add_argument("--resume", action="store_true", help="skip the mutants that the record shows as killed")
    parser.add_argument("--recheck", action="store_true", help="run accepted survivors too; one that dies is stale")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run nothing")
    campaign = Campaign(parser.parse_args())
    campaign.report_stale()
    if campaign.options.list:
        for mutant in campaign.pending():
            campaign.count("listed", mutant)
    else:
        hypothesis.settings.register_profile(
            "unshrunk", phases=["explicit", "generate"]
        )  # the tests' profile inherits it
        hypothesis.settings.load_profile("unshrunk")
        arguments = ["-qq", "--tb=no", "-pno:cacheprovider", "-pno:faulthandler", "--disable-warnings"]
        arguments += ["-k", campaign.options.k, *campaign.options.tests]
        if status := pytest.main(arguments, [campaign]):
            return status
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(campaign.counts.items()))
    print(f"{counts}; {sum(os.times()[:4]):.0f} CPU seconds")
    return int(campaign.counts["survived"] + campaign.counts["stale"] > 0)


if __name__ == "__main__":
    # As in certify.arithmetic.compiling, one oversized frame saves the recursive compiler from thrashing the stack.
    main.__code__ = main.__code__.replace(co_stacksize=70_000)
    sys.exit(main())
