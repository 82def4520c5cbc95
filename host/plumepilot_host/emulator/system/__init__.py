"""What the operating system would give a real robot: ports, daemons, files and a network."""
