"""The UDP link between a robot and a PC. docs/link.md has the messages."""
