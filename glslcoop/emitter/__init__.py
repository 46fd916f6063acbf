"""From the typed tree of a program without errors to SPIR-V. Only what `main` uses is written."""
