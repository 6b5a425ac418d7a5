"""What the World holds besides the local person: one `Part` a file."""
