"""The operation table. Each operation is declared once, and every surface is built from that."""
