"""`watch`: the values of a variable as a kernel runs (`snapshots`), or who stores an element (`stores`)."""

from glslcoop.runtime.watch.entry import watch
from glslcoop.runtime.watch.snapshots import Snapshot
from glslcoop.runtime.watch.stores import Store

__all__ = ["Snapshot", "Store", "watch"]
