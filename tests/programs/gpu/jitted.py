import numba


@numba.njit
def settle(steps):
    value = 1.0
    for _ in range(steps):  # @loop
        value = value * 0.999 + 0.5
    return value


print(settle(400_000_000))
