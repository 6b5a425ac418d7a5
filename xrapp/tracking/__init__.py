"""What enters a tick (Frame, Person), and the drivers that supply it."""
