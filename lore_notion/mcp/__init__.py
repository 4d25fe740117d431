"""The MCP surface: nine tools and some resources, built from the operation table."""
