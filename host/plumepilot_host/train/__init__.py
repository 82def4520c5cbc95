"""Trainers. Each yields its progress, and keeps a loadable model and a checkpoint in its output folder."""
