"""What hardware can do: GPU targets, this host's roofs, and calibration."""
