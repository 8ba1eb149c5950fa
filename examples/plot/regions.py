"""Plots the time that each rank spent in each region.

    python regions.py TRACE PICTURE

`scripts/demo` makes a trace to try it on. It needs pandas 3, pyarrow and matplotlib.
"""

import sys

import pandas

import weft

trace, picture = sys.argv[1:]
spans = pandas.DataFrame.from_arrow(weft.open(trace).spans())
# Exclusive times add up to a rank's whole time, however regions nest.
milliseconds = spans[spans.complete].pivot_table("exclusive_ns", "owner", "name", "sum", fill_value=0) / 1e6
milliseconds = milliseconds.sort_index(key=lambda owners: owners.str.rjust(40))  # rank 2 before rank 10
print(milliseconds.round(2))

axes = milliseconds.plot.barh(stacked=True, xlabel="milliseconds", ylabel="", title="Time in each region")
axes.invert_yaxis()
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
axes.figure.savefig(picture, bbox_inches="tight")
