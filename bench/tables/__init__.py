"""One module for each table, found by its name.

Each has a docstring, a number POSITION for its place on the page, and `measure(bench) -> Table`.
"""
