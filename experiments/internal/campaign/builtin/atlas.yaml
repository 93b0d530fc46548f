# The cost of one more bit or operation in each part of the card.
# A cost is the slope of power over three rates, which are set by using only some of the SMs.
# The shares are meant to keep an H100 under its power limit, and short of filling its memories.
# A part that the card lacks is left out.

workloads:
  - read@10//22//34%
  - read-l2@10//30//50%
  - read-l1@20//60//100%
  - read-shared@20//60//100%
  - fma@15//45//75%
  - fma-fp64@15//45//75%
  - fma-fp16@15//45//75%
  - imad@15//45//75%
  - mma-fp16@10//30//50%
  - mma-bf16@10//30//50%
  - mma-int8@10//30//50%
  - mma-fp8@10//25//40%
patterns: [zeros, random, normal:own]  # normal values of the type that each part computes in
temperatures: [held]                   # where the campaign's own load levels off, held in every trial
rounds: 3
perf: false
