"""Runs a launch as several devices would, each run a `trial`, and compares the `outputs` that they have `written`."""
