"""What the ledger lists without a gate."""

from gates.ledger import Note

NOTES = [
    Note(
        "open",
        "The threshold beta* at which the 12-token start changes from one cluster to two.",
        "A float run cannot bracket it: near it, merging takes longer than any budget.",
    ),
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
        "It attracts from below and repels from above (T7).",
    ),
    Note(
        "never claimed",
        "A clustering threshold for real Transformers.",
        "The flow has no learned matrices or MLP, and a fact about the polynomial kernel is not one about softmax.",
    ),
]
