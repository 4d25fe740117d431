"""A page's body as a tree of blocks: reading, writing, comparing, merging and editing. No I/O.

Lore stores a body as text in Notion's Markdown v1, whichever version it talks to Notion in. What v1
cannot spell is stored with v2's tags, which v1's own output never holds, as it escapes every `<`.
"""
