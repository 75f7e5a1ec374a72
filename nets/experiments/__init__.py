"""The RG paper's four experiments, each a function of any trained networks. Results are measured."""
