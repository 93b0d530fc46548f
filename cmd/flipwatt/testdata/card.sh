#!/bin/sh
echo "sees $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER."
sleep 1
