# Power against the share of bits that are set, from none to all in eighths.
# Bits are independent, so neighbours differ most often at one half.

patterns:
  - density:0..1+1/8
window: 1s
rounds: 4
perf: false
