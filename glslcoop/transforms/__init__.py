"""From typed tree to typed tree."""
