# The cost of one more bit or operation in each part of the card.
# A cost is the slope of power over three rates, which are set by using only some of the SMs.
# The shares keep an H100 short of filling its memories, and of its power limit.
# A part that the card lacks is left out.

workloads:
  - read@4//22//42%
  - read-l2@3//15//30%
  - read-l1@10//45//80%
  - read-shared@10//50//90%
  - fma@6//28//50%
  - fma-fp64@4//20//36%
  - fma-fp16@4//20//36%
  - imad@6//42//78%
  - mma-fp16@4//16//28%
  - mma-bf16@4//17//30%
  - mma-int8@4//22//40%
  - mma-fp8@2//10//17%
patterns: [zeros, random, normal:own]  # normal values of the type that each part computes in
window: short
rounds: 1
perf: false
