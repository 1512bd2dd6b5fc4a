"""Runs the segments of a vinfer job on a Dask cluster."""
