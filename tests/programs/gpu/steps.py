"""Launches kernels through a library, between slow loads and slow arithmetic."""

import ctypes
import sys
import time

device = ctypes.CDLL(sys.argv[1])
device.start()


def load():
    time.sleep(0.03)  # @load


for _ in range(12):
    load()
    total = sum(number * number for number in range(150_000))  # @sum
    device.launch()
    device.result()  # @result
