"""Plumbing that several packages share. No proof rests on it."""
