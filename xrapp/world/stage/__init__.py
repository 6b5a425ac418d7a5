"""People whose bodies come from markers. It is imported only once a subject exists."""
