"""Bulk work on a vault, such as an import. Each kind yields a Plan, and writes nothing itself."""
