"""Walls as polygons."""
