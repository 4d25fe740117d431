"""What a short-lived process needs to reach the daemon, with the standard library alone."""
