"""The devices, as their bytes and pins show them. They share no code with the drivers."""
