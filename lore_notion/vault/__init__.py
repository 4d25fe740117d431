"""The memory workflows, on the local mirror. Nothing here waits for Notion."""
