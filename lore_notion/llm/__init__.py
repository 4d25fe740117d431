"""The language-model interface: a prompt goes in, and JSON of a known shape comes out."""
