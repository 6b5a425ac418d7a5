"""The built-in hand: a sculpted distance field, its triangles, their weights and their colours."""
