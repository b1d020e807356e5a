"""Each loop against the roofs of the machine it ran on."""
