"""Finding rows by what they say."""
