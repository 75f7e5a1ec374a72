"""What the ledger lists without a gate."""

from gates.ledger import Note

NOTES = [
    Note(
        "demoted",
        "The cluster note's float brackets on beta*, near 1.6016 and 1.6152.",
        "They came from runs stopped early and from Newton's method, which T8 shows is not the limit.",
    ),
    Note(
        "demoted",
        "The 2-cluster loses linear stability for some beta in (2.5, 2.7).",
        "Its spectrum does not depend on beta (T6-decoupling); that bracket is a time budget (T9).",
    ),
    Note(
        "demoted",
        "The 2-cluster at beta = 5/3 is locally stable.",
        "Both outcomes have an open basin (fate-basins), but it is not Lyapunov stable (fate-not-stable).",
    ),
    Note(
        "never claimed",
        "A clustering threshold for real Transformers.",
        "The flow has no learned matrices or MLP, and a fact about the polynomial kernel is not one about softmax.",
    ),
]
