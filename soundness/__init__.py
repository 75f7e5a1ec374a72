"""Development tools that try to make the product prove something false."""
