"""What the steps of all trackers share: the form of a kind, what the belief expects of a move, and keeping safe."""
