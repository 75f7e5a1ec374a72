"""The searches. They find witnesses by any means, and hand them to a check."""
