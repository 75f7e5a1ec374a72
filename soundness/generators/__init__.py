"""For each kind of certificate: a random problem with a known answer, and false statements near it."""
