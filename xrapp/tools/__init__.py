"""What works on files or on the machine, and takes no part in a run."""
