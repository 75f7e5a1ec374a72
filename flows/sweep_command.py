COMMANDS: list = []  # type: ignore[type-arg]
