"""The passes in a row, and the inputs and outputs of a compilation."""
