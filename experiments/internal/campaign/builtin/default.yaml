# Zeros, ones and random data through the tuned copy.
# These are also the values of every key that a campaign leaves out.

workloads: [copy]                # see `flipwatt list`
patterns: [zeros, ones, random]  # ranges work too: density:0..1+1/8, block:1..256x2
patterns_b: same                 # for a second operand: the same kind, or a list to cross with the first
sizes: [1GiB]                    # of one buffer
temperatures: [auto]             # auto, held, off, or degrees Celsius such as 50C
protocol: steady                 # or gated: each trial waits for its starting temperature
window: auto                     # the measured part of a trial: auto, short, or a time such as 2s
rounds: 3                        # each round runs every pattern once
precision: off                   # such as 0.1%: add rounds until every difference is that tight
max_time: off                    # such as 30min: stop then; the same command resumes
baseline: zeros                  # what the other patterns are compared with
control: false                   # run the baseline twice, as an A/A check
seed: 1                          # fixes the data and the order
perf: true                       # run the performance suite too
