"""Finding memories: by their words, by their meaning, and by both at once."""
