# The same comparison from several starting temperatures.
# The trials themselves run at closer ones, which temp_end_c records.
# What a card can reach depends on its cooling: a default run shows where yours levels off.

patterns: [zeros, random]
temperatures: 44..52+4  # degrees Celsius
window: 1s
rounds: 4
perf: false
