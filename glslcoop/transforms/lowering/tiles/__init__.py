"""Matrices as grids of the device's own KHR matrices, its *tiles*.

A matrix is held in one of three ways (`distributions`): as tiles, as the blocks of ordinary code, or as chunks of 16
bytes on their way to or from memory. `plan` chooses one for each type and each product, among the device's
`combinations`. Any of them turns into another through shared memory (`staging`). So an operation needs a form for tiles
(`transfers`, `mapping`, `rearranging`, `products`) only where that pays: `operations` leaves any other to the ordinary
code, on blocks.
"""
