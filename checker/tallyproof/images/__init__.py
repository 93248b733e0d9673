"""Images: the words that each node of a chip loads, and the table that those words mean."""
