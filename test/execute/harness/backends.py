"""Where a case runs: compiled in this process for the CPU or the simulator, or precompiled."""

import contextlib
import ctypes
import functools
import json
import lzma
import tempfile

import tilec

from .cases import ROOT


class Failure(Exception):
    """A case has failed, for the reason given."""


def function_in(library, name):
    """Of a `ctypes.CDLL`, whose file may be gone."""
    return tilec.Function.from_symbols(
        name, lambda s: ctypes.cast(library[s], ctypes.c_void_p).value
    )


class HostMemory:
    device = "cpu"

    def upload(self, data):
        return data.ctypes.data

    def finish(self):
        pass


class DeviceMemory:
    """Uses a GPU's driver itself: a worker would take seconds to import a framework."""

    def __init__(self, driver, allocate, write, wait, read, free):
        self._driver, self._live = driver, []
        self._allocate, self._write, self._wait = allocate, write, wait
        self._read, self._free = read, free

    def upload(self, data):
        address, size = ctypes.c_uint64(), ctypes.c_size_t(data.size)
        self._call(self._allocate, ctypes.byref(address), size)
        self._call(self._write, address, ctypes.c_void_p(data.ctypes.data), size)
        self._live.append((address, data))
        return address.value

    def finish(self):
        """Waits, copies everything uploaded back to where it came from, and frees it."""
        live, self._live = self._live, []
        self._call(self._wait)
        for address, data in live:
            target = ctypes.c_void_p(data.ctypes.data)
            self._call(self._read, target, address, ctypes.c_size_t(data.size))
            self._call(self._free, address)

    def _call(self, function, *arguments):
        if status := self._driver[function](*arguments):
            raise Failure(f"{function}: {(self._describe(status) or b'unknown error').decode()}")


class CudaMemory(DeviceMemory):
    device = "cuda"

    def __init__(self):
        names = "cuMemAlloc_v2 cuMemcpyHtoD_v2 cuCtxSynchronize cuMemcpyDtoH_v2 cuMemFree_v2"
        super().__init__(ctypes.CDLL("libcuda.so.1"), *names.split())
        context = ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self._call("cuCtxSetCurrent", context)

    def _describe(self, status):
        name = ctypes.c_char_p()
        self._driver.cuGetErrorName(status, ctypes.byref(name))
        return name.value


class HipMemory(DeviceMemory):
    device = "rocm"

    def __init__(self):
        names = "hipMalloc hipMemcpyHtoD hipDeviceSynchronize hipMemcpyDtoH hipFree"
        super().__init__(self._open(), *names.split())
        self._call("hipInit", 0)

    @staticmethod
    def _open():
        for version in (".7", ".6"):
            with contextlib.suppress(OSError):
                return ctypes.CDLL(f"libamdhip64.so{version}")
        return ctypes.CDLL("libamdhip64.so")

    def _describe(self, status):
        self._driver.hipGetErrorString.restype = ctypes.c_char_p
        return self._driver.hipGetErrorString(status)


class InProcess:
    """The `cpu` target, or a GPU target in the simulator."""

    def __init__(self, target, build):
        self.target, self.memory = target, HostMemory()
        self.simulated = target != "cpu"
        self._sources = build / "test/execute/sources" / target
        self._path = self._program = None
        self._jit = ctypes.CDLL(str(build / "lib/libtile-jit.so"))
        self._jit.tile_jit_compile.restype = self._jit.tile_jit_lookup.restype = ctypes.c_void_p
        self._jit.tile_jit_diagnostics.restype = ctypes.c_char_p
        self._jit.tile_jit_take_traffic.restype = ctypes.c_char_p

    def function(self, case):
        # Only the last program is kept, or a long run would fill the memory.
        if (path := case.path(self._sources)) != self._path:
            compiled = self._compile(path)
            if self._program:
                self._jit.tile_jit_destroy(self._program)
            self._path, self._program = path, compiled
        program = self._program
        return tilec.Function.from_symbols(
            case.entry, lambda symbol: self._jit.tile_jit_lookup(program, symbol.encode())
        )

    @contextlib.contextmanager
    def counting(self, processors=0):
        """Yields a dictionary that afterwards holds the traffic of each kernel that ran."""
        traffic = {}
        self._jit.tile_jit_count_traffic(self._program, processors)
        try:
            yield traffic
        finally:
            traffic.update(json.loads(self._jit.tile_jit_take_traffic(self._program)))

    def _compile(self, path):
        words = [str(path), "-I", str(ROOT / "kernels"), "--target", self.target]
        words += ["--simulate"] * self.simulated
        argv = (ctypes.c_char_p * len(words))(*map(str.encode, words))
        if program := self._jit.tile_jit_compile(len(words), argv):
            return ctypes.c_void_p(program)
        raise Failure(self._jit.tile_jit_diagnostics().decode().rstrip())


class Precompiled:
    """Shared libraries in OBJECTS/TARGET/. Those of a GPU target run on the real device."""

    simulated = False

    def __init__(self, target, objects):
        self._folder = objects / target
        self.memory = HostMemory() if target == "cpu" else device_memory(target.startswith("gfx"))

    def function(self, case):
        return function_in(self._load(case.program), case.entry)

    def _load(self, program):
        if (path := self._folder / f"{program}.so").exists():
            return ctypes.CDLL(str(path))
        if not (packed := self._folder / f"{program}.so.xz").exists():
            raise Failure(f"{path} was not compiled")
        with tempfile.NamedTemporaryFile(prefix=program, suffix=".so") as file:
            file.write(lzma.decompress(packed.read_bytes()))
            file.flush()
            return ctypes.CDLL(file.name)


@functools.cache
def device_memory(is_amd):
    return HipMemory() if is_amd else CudaMemory()
