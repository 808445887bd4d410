"""How frames follow one another: time steps, restarts, repeats and jumps."""
