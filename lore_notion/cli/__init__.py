"""The command line. Commands parse, call and render, and are imported only when run."""
