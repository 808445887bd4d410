"""The analysed atoms: residues and chains, selections, and unwrapping across the periodic box."""
