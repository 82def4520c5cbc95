"""The asteroid game of the kesslergame package, and controllers for it."""
