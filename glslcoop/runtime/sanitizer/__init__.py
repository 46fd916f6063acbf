"""The sanitizer: it finds what makes a kernel wrong on a GPU although its results on the CPU are right.

`inspector` puts the checks around the executor's steps. `races/` derives data races, `values/` follows undefined,
wrapped and non-finite values to where they matter, and `sweep/` runs the kernel as other devices would and compares.
"""

from glslcoop.runtime.sanitizer.entry import CHECKS, ONE_PASS_CHECKS, checked_run, inspect, sanitize
from glslcoop.runtime.sanitizer.findings import Report

__all__ = ["CHECKS", "ONE_PASS_CHECKS", "Report", "checked_run", "inspect", "sanitize"]
