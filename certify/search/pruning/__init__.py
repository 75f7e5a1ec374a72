"""The compiled search for all roots: it cuts a box into tiles, and proposes a reason why each holds no new root.

Nothing here is trusted. It evaluates intervals a little more widely than the check does, so that the check
agrees. Each tile is narrowed by constraint propagation, then by linear programs, and only then bisected.
"""
