"""Many runs of the flow, over starts and beta."""
