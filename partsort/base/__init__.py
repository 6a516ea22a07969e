"""What every layer stands on: checks of arguments, tables, the meaning of columns, and time."""
