"""How a measured gate is judged. The figures themselves need full trainings, and are left to the gates."""

import pytest

from gates.claims import networks, rg_paper
from gates.judging import judge
from nets.paper.quantities import QUANTITIES, Quantity


@pytest.mark.parametrize(("lead", "observed"), [(1.7, "fails"), (4.0, "mismatch"), (40.0, "mismatch")])
def test_a_failed_claim_is_green_only_at_our_figure(monkeypatch, lead, observed):
    monkeypatch.setitem(QUANTITIES, "head-lead-cka", Quantity("ablation", "lead", lambda study: lead))
    entry = judge((rg_paper.first_head_dominates, {})).entry
    assert (entry.observed, entry.green) == (observed, observed == "fails")


def test_the_frozen_block_is_a_full_size_transformer_block():
    block = networks.frozen_block()
    assert (block.width, block.hidden, block.has_attention) == (64, 256, True)
