"""POMDPs: their files, and policies that keep a belief and choose actions."""
