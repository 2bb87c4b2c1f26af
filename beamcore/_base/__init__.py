"""Private code that beamcore and nsbm share."""
