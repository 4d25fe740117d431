"""All of Notion's HTTP and JSON. Callers see tasks, plain values and our own errors."""
