"""From a log of scans to a map, and from the map to words."""
