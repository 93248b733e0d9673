"""Plumbing that knows nothing of tables: processes, deadlines, files, text and arrays."""
