"""Text tables that give a value for each frame, such as energies and weights.

`layouts` describes each program's file and `spreadsheets` plain ones; `text_tables` reads either into named columns.
`quantities` tells what a column holds, `matching` finds each frame's row, and `energies` and `weights` use both.
`as_runs` makes a run of a table, and `columns` gives the columns of the runs' own tables by name.
"""
