"""The race finder. Invocations run in lockstep, so a race never shows in the results: it is derived.

`clocks` and `signals` know what is ordered, `coherence` what is also visible, and `history` who has used each place.
`finder` feeds them, and `reports` words what they find. `screen` is a cheap test that spares most kernels all that.
"""
