"""The one place that wires the parts together, for a command, the daemon or the Python API."""
