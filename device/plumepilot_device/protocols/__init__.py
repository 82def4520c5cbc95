"""Wire formats. They are pure: bytes in, values out, with no port and no clock."""
