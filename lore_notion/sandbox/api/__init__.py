"""The endpoints. Each checks its whole request before changing anything."""
