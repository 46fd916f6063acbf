"""Warnings about what compiles, but goes wrong on a GPU."""
