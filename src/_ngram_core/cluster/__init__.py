"""Counting and scoring on a Dask cluster. Dask does the scheduling, moving and retrying."""
