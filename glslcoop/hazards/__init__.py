"""Warnings for shaders that compile, and then hang the device or give wrong results.

The idea: do not try to prove that a shader is safe. Run it on paper for one workgroup, and warn when that shows two
invocations that part ways before a barrier, or an address that is wrong. What is not known can then cost a warning,
but cannot cause one.

1. `flow` turns each function into a `graph` of values. Who reaches a point is a value too, called its guard. Each call
   of a built-in function whose row has `Effects` to keep is a use, with its guard and its arguments.
2. `evaluation` works out a value on demand, in a world: some invocations, a subgroup size, and a trip of one loop
   (`worlds`). The result is a fact (`facts`): a number for each invocation, or as much of one as is known. The leaves
   come from `inputs` and `specialization`.
3. `uniformity` asks whether a guard or an argument differs within the group that must agree. Where the answer rests on
   a guess about the host's numbers, `witnesses` looks for actual ones. `placement` checks addresses.

`formats`, `indices`, `outputs`, `products`, `returns`, `tensors` and `unwritten` need only the typed tree. `analysis`
runs them all, within the `budget`.
"""
