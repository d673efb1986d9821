"""A stand-in for pycuda.driver that refuses what the real one only punishes later, or now and then.

Work that is put on a stream happens at `synchronize`, so a result that is read too early is wrong here too.
FAKE_GPU_FAULT names a failure to act out; it is an environment variable so that child processes see it.
"""

import itertools
import os
import threading
import weakref

import numpy as np

memory = weakref.WeakValueDictionary()  # by address: an address keeps nothing alive
streams = weakref.WeakValueDictionary()
pushed = []
counts = {"allocations": 0}
_pinned = weakref.WeakValueDictionary()
_addresses = itertools.count(256, 256)
_initialised = False


class Error(Exception):
    pass


class LogicError(Error):
    pass


def fault(name):
    return name in os.environ.get("FAKE_GPU_FAULT", "").split()


def require_context():
    if not any(context.thread is threading.current_thread() for context in pushed):
        raise LogicError("explicit_context_dependent failed: invalid device context - no currently active context?")


def init(flags=0):
    global _initialised
    if fault("no-device"):
        raise Error("cuInit failed: no CUDA-capable device is detected")
    _initialised = True


class Device:
    def __init__(self, ordinal):
        if not _initialised:
            raise LogicError("cuDeviceGet failed: initialization error")

    def name(self):
        return "Orin"

    def compute_capability(self):
        return 8, 7

    def retain_primary_context(self):
        return Context()


class Context:
    def __init__(self):
        self.thread, self._valid = threading.current_thread(), True

    def push(self):
        if not self._valid or self.thread is not threading.current_thread():
            raise LogicError("cannot activate a dead or out-of-thread context")
        pushed.append(self)

    @staticmethod
    def pop():
        require_context()
        pushed.remove([context for context in pushed if context.thread is threading.current_thread()][-1])

    def detach(self):
        if self in pushed:
            raise LogicError("detached while pushed")
        self._valid = False


class DeviceAllocation:
    def __init__(self, size):
        require_context()
        counts["allocations"] += 1
        self.content, self._thread = np.full(size, 255, np.uint8), threading.current_thread()  # NaN as floats
        self._address = next(_addresses)
        memory[self._address] = self

    def __int__(self):
        return self._address

    def free(self):
        if self._thread is not threading.current_thread():
            raise LogicError("device_allocation in out-of-thread context could not be cleaned up")
        del memory[self._address]


class Stream:
    def __init__(self, flags=0):
        require_context()
        self.handle, self.work = next(_addresses), []
        streams[self.handle] = self

    def synchronize(self):
        require_context()
        if fault("illegal-address"):
            raise LogicError("cuStreamSynchronize failed: an illegal memory access was encountered")
        while self.work:
            self.work.pop(0)()


def mem_alloc(size):
    return DeviceAllocation(size)


def pagelocked_empty(shape, dtype):
    require_context()
    counts["allocations"] += 1
    array = np.empty(shape, dtype)
    array.view(np.uint8)[:] = 255
    _pinned[id(array)] = array
    return array


def memcpy_htod_async(dest, src, stream):
    on_device, on_host = _ends_of_a_copy(dest, src)
    stream.work.append(lambda: np.copyto(on_device, on_host))


def memcpy_dtoh_async(dest, src, stream):
    on_device, on_host = _ends_of_a_copy(src, dest)
    stream.work.append(lambda: np.copyto(on_host, on_device))


def _ends_of_a_copy(address, array):
    require_context()
    if not array.flags.c_contiguous:
        raise ValueError("ndarray is not contiguous")
    if not any(np.shares_memory(array, pinned) for pinned in _pinned.values()):
        raise LogicError("an asynchronous copy needs page-locked memory")
    if int(address) not in memory or array.nbytes > memory[int(address)].content.size:
        raise LogicError("cuMemcpyAsync failed: invalid argument")
    return memory[int(address)].content[: array.nbytes], array.reshape(-1).view(np.uint8)
