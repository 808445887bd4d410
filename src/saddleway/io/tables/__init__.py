"""Text tables that give a value for each frame, such as energies and weights."""
