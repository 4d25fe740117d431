"""The memory workflows, on the local replica. Nothing here waits for Notion."""
