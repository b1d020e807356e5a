"""As much of NVIDIA's driver API as calibration needs. No toolkit is involved."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from enum import IntEnum

from tui_advisor.errors import AdvisorError


class Attribute(IntEnum):
    """CUdevice_attribute."""

    WARP_SIZE = 10
    CLOCK_KHZ = 13
    MULTIPROCESSORS = 16
    INTEGRATED = 18
    MEMORY_CLOCK_KHZ = 36
    MEMORY_BUS_BITS = 37
    L2_BYTES = 38
    THREADS_PER_MULTIPROCESSOR = 39
    SHARED_BYTES_PER_MULTIPROCESSOR = 81
    REGISTERS_PER_MULTIPROCESSOR = 82


class Card:
    def __init__(self, index: int) -> None:
        try:
            self._driver = ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise AdvisorError(
                "There is no NVIDIA driver (libcuda.so.1) on this machine, so no GPU was measured.",
                "Run this on the GPU node. For other vendors' cards, `tui-advisor targets` has data-sheet figures.",
            ) from None
        self.handle, self._module = c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.handle), index)

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._driver, function)(*arguments):
            text = c_char_p(b"unknown error")
            self._driver.cuGetErrorString(status, byref(text))
            raise AdvisorError(
                f"The NVIDIA driver refused {function}: {(text.value or b'unknown error').decode()}.",
                "Check with nvidia-smi that the card is visible and idle, and choose it with --device.",
            )

    @property
    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", text, len(text), self.handle)
        return text.value.decode(errors="replace")

    @property
    def memory_bytes(self) -> int:
        size = c_size_t()
        self.call("cuDeviceTotalMem_v2", byref(size), self.handle)
        return size.value

    def attribute(self, which: Attribute) -> int:
        value = c_int()
        self.call("cuDeviceGetAttribute", byref(value), int(which), self.handle)
        return value.value

    @contextmanager
    def loaded(self, ptx: bytes) -> Iterator[None]:
        """A context that holds these kernels. Leaving it frees all that was allocated."""
        context = c_void_p()
        self.call("cuCtxCreate_v2", byref(context), 0, self.handle)
        try:
            self.call("cuModuleLoadData", byref(self._module), ptx)
            yield
        finally:
            self._driver.cuCtxDestroy_v2(context)

    def zeros(self, size: int) -> c_uint64:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        self.call("cuMemsetD8_v2", address, 0, c_size_t(size))
        return address

    def pinned(self, size: int) -> c_void_p:
        address = c_void_p()
        self.call("cuMemAllocHost_v2", byref(address), c_size_t(size))
        return address

    def kernel(self, name: str, blocks: int, threads: int, *arguments: c_uint64) -> Callable[[], None]:
        """A function that queues one launch."""
        function = c_void_p()
        self.call("cuModuleGetFunction", byref(function), self._module, name.encode())
        pointers = (ctypes.POINTER(c_uint64) * len(arguments))(*map(ctypes.pointer, arguments))
        return lambda: self.call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, pointers, None)

    def wait(self) -> None:
        self.call("cuCtxSynchronize")

    def seconds(self, launch: Callable[[], None]) -> float:
        """By the device's own clock."""
        start, end, milliseconds = c_void_p(), c_void_p(), c_float()
        for event in (start, end):
            self.call("cuEventCreate", byref(event), 0)
        self.call("cuEventRecord", start, None)
        launch()
        self.call("cuEventRecord", end, None)
        self.wait()
        self.call("cuEventElapsedTime", byref(milliseconds), start, end)
        return milliseconds.value / 1e3
