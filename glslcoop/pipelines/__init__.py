"""The checks between the stages of one pipeline. They read SPIR-V, and so work on any compiler's modules."""
