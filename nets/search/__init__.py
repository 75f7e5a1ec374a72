"""Finding witnesses for `nets.checks`. Nothing here is trusted, and nothing imports torch."""
