"""What the text formats share.

A file is read a block of lines at a time. NumPy's C parser takes each block of plain numbers. A
block that it cannot take, or might misread, goes cell by cell, which is also what names a bad line.
"""
