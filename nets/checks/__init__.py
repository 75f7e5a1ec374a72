"""What the proofs about chains and blocks rest on. Nothing here imports torch, or searches."""
