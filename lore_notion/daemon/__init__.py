"""The long-running syncer: its lock, timers, file watcher and log."""
