# The same comparison with the die held at several temperatures.
# What a card can hold depends on its cooling: a default run shows where yours levels off.

patterns: [zeros, random]
temperatures: 44..52+2  # degrees Celsius
rounds: 10  # more would hardly narrow the intervals
perf: false
