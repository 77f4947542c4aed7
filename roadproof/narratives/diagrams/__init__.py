"""Collision diagrams and the crash listing: `layout` places crashes, and `page` writes them."""
