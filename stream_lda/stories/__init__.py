"""Groups articles by the event that they are about. docs/stories.md has the method.

The client imports `summary`, so neither that module nor this one may load numba.
"""
