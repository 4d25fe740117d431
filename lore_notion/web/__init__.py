"""The dashboard and the probes. Pages are rendered here, with no script and no outside asset."""
