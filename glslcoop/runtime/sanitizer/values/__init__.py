"""Suspect values. Each carries a mark of its origin, and is reported only where it matters.

`undefined`, `overflow`, `nonfinite` and `formulas` set marks. `tracking` and `spreading` carry them through
instructions, and `variables`, `stores` and `texels` through memory.
"""
