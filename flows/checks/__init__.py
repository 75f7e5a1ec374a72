"""The checks about the flow. Each builds its function from parameters, through `flows.field`."""
