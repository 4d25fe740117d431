"""The long-running process: its schedule, its file watcher and its server."""
