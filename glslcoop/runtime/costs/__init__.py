"""`costs`: what each line of a kernel does, counted under a model of a GPU's memory.

`counter` watches a run, `requests` turns its accesses into what subgroups ask of memory, and `model` prices that.
`advice` finds what is worth mending. `results`, `text` and `page` give it all to the user.
"""

from glslcoop.runtime.costs.entry import costs
from glslcoop.runtime.costs.results import Costs

__all__ = ["Costs", "costs"]
