"""The command line: parsing and printing. The command NAME is the function `NAME_command`."""
