"""Rows, the registry, keys, plans and errors. Nothing here touches a network or a cache."""
