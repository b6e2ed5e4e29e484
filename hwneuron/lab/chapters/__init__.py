"""Each module lists its `SECTIONS`, and reaches the simulator through its public names only."""
