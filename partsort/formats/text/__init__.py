"""What the text formats share.

NumPy's C parser takes a file of plain numbers whole. Any other is read a block of lines at a time,
and a block that NumPy cannot take, or might misread, goes cell by cell, and a bad line is named.
"""
