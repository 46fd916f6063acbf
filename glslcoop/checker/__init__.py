"""From the syntax tree to the typed tree, with every mistake reported on the way."""
