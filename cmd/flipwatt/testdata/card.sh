#!/bin/sh
echo "sees $CUDA_VISIBLE_DEVICES"
sleep 1
