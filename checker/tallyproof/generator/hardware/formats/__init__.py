"""The exported file formats. Each module has `write`, and `read`, which undoes it.

`read` takes the sheets that were written only for their names and columns.
"""
