"""Job files, `build` with its record and its workers, and the corpus runner."""
