"""The built-in claims, and the texts that they come from."""

CLUSTER_NOTE = "the cluster note (token clustering under a polynomial kernel)"
RG_PAPER = "the RG paper (attention as a perturbation of the MLP fixed point)"
OURS = "this project"
