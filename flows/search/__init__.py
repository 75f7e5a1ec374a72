"""The searches about the flow. They write statements and witnesses for `flows.checks`."""
