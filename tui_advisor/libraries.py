"""What is known of system libraries by name: which modules are left uninstrumented, and what calls into them do."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import PurePath

GENERATED = "[generated code]"  # the name of every module that stands for a function generated at run time


class Role(StrEnum):
    USER = "user"  # the program, and any library not named here
    MATH = "math"  # instrumented, but a device has its own
    SYSTEM = "system"
    OPENMP = "openmp"
    MPI = "mpi"
    GPU = "gpu"

    @property
    def instrumented(self) -> bool:
        return self in (Role.USER, Role.MATH)


_ROLES = {
    Role.MATH: r"lib(m|mvec|imf|svml|quadmath)",
    Role.OPENMP: r"lib(gomp|omp|iomp5|omptarget)",
    Role.MPI: r"lib(mpi\w*|mpich\w*|open-pal|open-rte|pmix?2?|uc[pstm]|fabric|psm\w*|hwloc)|mca_\w+",
    # With the runtimes go the compilers that they call on at run time.
    Role.GPU: r"lib(cuda|cudart|cupti|nvidia-[\w-]+|OpenCL|amdhip64|ze_loader|gomp-plugin-\w+|pocl[\w-]*|intelocl|sycl"
    r"|ur_\w+|LLVM[\w-]*|clang-cpp|common_clang|opencl-clang|llvmlite|nvrtc|nvJitLink)",
    Role.SYSTEM: r"lib(c|pthread|dl|rt|gcc_s|stdc\+\+|c\+\+|c\+\+abi|unwind|[atlm]san|ubsan|jemalloc|tcmalloc\w*|"
    r"tbb\w*|intlc)|ld(-linux-x86-64)?|linux-vdso|\[vdso\]",
}


@cache
def role_of(path: str) -> Role:
    file = PurePath(path)
    if file.parent.name == "agent" and "tui_advisor" in file.parts:
        return Role.SYSTEM
    # The interpreter's loops are nobody's to port, and would take longer to decode than all of a script's extensions.
    if re.fullmatch(r"(lib)?python3(\.\d+[dt]*)?(\.so[\d.]*)?", file.name):
        return Role.SYSTEM
    # A version may follow the name (libc-2.28.so), and so may a wheel's hash (libgomp-a34b3233.so.1).
    found = (role for role, name in _ROLES.items() if re.fullmatch(rf"({name})(-[\d.a-f]+)*(\.so[\d.]*)?", file.name))
    return next(found, Role.USER) if ".so" in file.name or file.name.startswith("[") else Role.USER


def pocl_kernel(symbol: str) -> str:
    """The OpenCL kernel of which PoCL made this function, or ""."""
    found = re.fullmatch(r"_pocl_kernel_(\w+?)_workgroup(_fast)?", symbol)
    return found[1] if found else ""


class Effect(StrEnum):
    MATH = "math"  # arithmetic on its arguments
    PURE = "pure"  # touches no memory of the program's beyond its `buffers`
    ALLOCATE = "allocate"  # or free
    IO = "io"
    STATEFUL = "stateful"  # each call depends on those before: random numbers, clocks
    SYNCHRONISE = "synchronise"
    FORK = "fork"  # runs a function on other threads
    MPI = "mpi"
    LEAVE = "leave"  # exits, throws or jumps away
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Buffer:
    """Memory that a call reads or writes. `pointer` and `length` are positions among its integer arguments."""

    pointer: int
    write: bool
    length: tuple[int, ...] = ()  # their product, in bytes; empty where only the start is known
    size: int = 1  # bytes, where there is no `length`
    described: bool = False  # the pointer is to a Fortran array descriptor, whose first word is the address


@dataclass(frozen=True, slots=True)
class LibraryCall:
    effect: Effect
    buffers: tuple[Buffer, ...] = ()
    math: str = ""  # the function's plain name: "exp" for expf, __exp_finite and _ZGVdN4v_exp
    element: str = ""  # "f32" or "f64"
    lanes: int = 1


_MATH = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim floor "
    "fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround "
    "modf nearbyint nextafter pow remainder rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn "
    "cabs carg ccos cexp clog cpow csin csqrt"
)
_MATH_NAME = re.compile(
    rf"(?:_ZGV[b-e]N(?P<lanes>\d+)\w*?_|__svml_|__libm_(?:sse2_)?|__)?(?P<name>{_MATH.replace(' ', '|')})"
    r"(?P<single>f)?l?(?P<width>\d+)?(?:_finite|_ha|_mask|_[a-z]\d)*"
)


def _reads(pointer: int, *length: int) -> Buffer:
    return Buffer(pointer, False, length)


def _writes(pointer: int, *length: int) -> Buffer:
    return Buffer(pointer, True, length)


# Tried in order, on the name less any fortified `__NAME_chk` wrapping.
_CALLS: list[tuple[str, Effect, tuple[Buffer, ...]]] = [
    (r"(_intel_(fast|avx_rep)_)?mem(cpy|move|pcpy)", Effect.PURE, (_reads(1, 2), _writes(0, 2))),
    (r"(_intel_(fast|avx_rep)_)?memset", Effect.PURE, (_writes(0, 2),)),
    (r"(explicit_)?bzero", Effect.PURE, (_writes(0, 1),)),
    (r"memcmp|bcmp", Effect.PURE, (_reads(0, 2), _reads(1, 2))),
    (r"strn?(case)?cmp|strstr|strc?spn", Effect.PURE, (_reads(0), _reads(1))),
    (r"strn?len|strr?chr|memr?chr|ato[ilf]|(__isoc\d+_)?strto\w+", Effect.PURE, (_reads(0),)),
    (r"st[rp]n?(cpy|cat)", Effect.PURE, (_reads(1), _writes(0))),
    (
        r"l?l?abs|to(upper|lower)|__ctype_\w+_loc|__errno_location|__tls_get_addr|__dynamic_cast|__\w+[sdtx][fci][234]"
        r"|omp_(get_(thread_num|num_threads|max_threads|num_teams|team_num)|in_parallel)_?|pthread_self"
        r"|__kmpc_(global_thread_num|for_static_\w+)|_gfortran_(pow_\w+|size\d)|_ZSt18_Rb_tree_(in|de)crement\w+",
        Effect.PURE,
        (),
    ),
    (
        r"[mc]alloc|realloc(array)?|free|aligned_alloc|(posix_)?memalign|valloc|_Z(n[wa]m|d[la]Pv)\w*|mmap(64)?|munmap",
        Effect.ALLOCATE,
        (),
    ),
    (r"fwrite(_unlocked)?", Effect.IO, (_reads(0, 1, 2),)),
    (r"fread(_unlocked)?", Effect.IO, (_writes(0, 1, 2),)),
    (r"p?write(64)?|send(to)?|_ZNSo5writeEPKcl|gzwrite", Effect.IO, (_reads(1, 2),)),
    (r"p?read(64)?|recv(from)?|_ZNSi4readEPcl|gzread", Effect.IO, (_writes(1, 2),)),
    (r"_gfortran_transfer_array_write", Effect.IO, (Buffer(1, False, described=True),)),
    (r"_gfortran_transfer_array", Effect.IO, (Buffer(1, True, described=True),)),
    (r"_gfortran_arandom_r\d+", Effect.STATEFUL, (Buffer(0, True, described=True),)),
    (r"_gfortran_transfer_(real|integer|complex|logical)_write", Effect.IO, (_reads(1),)),
    (r"_gfortran_transfer_(real|integer|complex|logical)", Effect.IO, (_writes(1),)),
    (
        r"v?[fd]?printf|(__isoc\d+_)?v?f?scanf|f?put[sc](har)?(_unlocked)?|f?get[sc](har)?(_unlocked)?|getline|perror"
        r"|f?(open|close)(64)?|fflush|[fl]seeko?(64)?|ftello?|fsync|p?(read|write)v|system|__overflow|__uflow|_IO_\w+"
        r"|_gfortran_(st|transfer|flush)_\w+|for_(write|read)_\w+|_ZNS[oi]\w+|_ZSt\d+(__ostream_insert|endl|flush)\w+"
        r"|_ZSt(ls|rs)\w+|_ZNK?St\d+basic_(file|[io]?fstream)\w+|H5[DF]\w+|nc_\w+|syscall|u?sleep|nanosleep",
        Effect.IO,
        (),
    ),
    (r"rand_r", Effect.PURE, (Buffer(0, False, size=4), Buffer(0, True, size=4))),
    (r"[enj]rand48", Effect.PURE, (Buffer(0, False, size=6), Buffer(0, True, size=6))),
    (
        r"s?rand(om)?|[sdlm]rand48|strtok|time|clock(_gettime)?|gettimeofday|getrusage|omp_get_wtime_?|_ZNSt6chrono\w+now\w+"
        r"|_gfortran_(a?random_\w+|i?rand|cpu_time\w*|system_clock\w*)|_ZNSt13random_device\w+",
        Effect.STATEFUL,
        (),
    ),
    (
        r"GOMP_(parallel\w*|teams_reg|target\w*|task|taskloop\w*)|__kmpc_fork_\w+|pthread_create|thrd_create",
        Effect.FORK,
        (),
    ),
    (r"GOMP_\w+|__kmpc_\w+|omp_\w+|pthread_\w+|sem_\w+|mtx_\w+|sched_yield|__cxa_guard_\w+", Effect.SYNCHRONISE, ()),
    (r"(?i:p?mpi_i?[bsr]?send(_init)?_*)", Effect.MPI, (_reads(0),)),
    (r"(?i:p?mpi_i?recv(_init)?_*)", Effect.MPI, (_writes(0),)),
    (r"(?i:p?mpi_(i?bcast|sendrecv_replace)_*)", Effect.MPI, (_reads(0), _writes(0))),
    (r"(?i:p?mpi_i?((all)?reduce|(ex)?scan)_*)", Effect.MPI, (_reads(0), _writes(1))),
    (r"(?i:p?mpi_i?((all)?gatherv?|scatter|alltoall)_*)", Effect.MPI, (_reads(0), _writes(3))),
    (r"(?i:p?mpi_i?(scatterv|alltoallv)_*)", Effect.MPI, (_reads(0), _writes(4))),
    (r"(?i:p?mpi_sendrecv_*)", Effect.MPI, (_reads(0), _writes(5))),
    (r"(?i:p?mpi_\w+)", Effect.MPI, ()),
]
_NEVER_RETURNS = re.compile(
    r"abort|_?exit|_Exit|quick_exit|pthread_exit|thrd_exit|v?errx?|_*(sig)?longjmp(_chk)?|__assert(_perror)?_fail"
    r"|__(stack_chk|chk|fortify)_fail(_local)?|_Unwind_Resume|__cxa_(throw\w*|rethrow|bad_\w+|call_\w+|pure_virtual)"
    r"|_ZSt\d+__throw_\w+|_ZSt9terminatev|_ZSt17rethrow_exception\w+|__clang_call_terminate|_ZSt21__glibcxx_assert_fail\w+"
    r"|_gfortran_((error_)?stop_\w+|runtime_error(_at)?|os_error(_at)?)"
)


def spoken_name(symbol: str) -> str:
    """For a call that the programmer did not write by this name."""
    if symbol.startswith(("_Z", "_gfortran_", "for_")) and library_call(symbol).effect is Effect.IO:
        return "C++ stream I/O" if symbol.startswith("_Z") else "Fortran I/O"
    return "a std::chrono clock" if symbol.startswith("_ZNSt6chrono") else symbol.removeprefix("_gfortran_")


def never_returns(symbol: str) -> bool:
    return bool(_NEVER_RETURNS.fullmatch(symbol))


@cache
def library_call(symbol: str) -> LibraryCall:
    """What a call to a function of this name does, if the function is a system library's."""
    if never_returns(symbol):
        return LibraryCall(Effect.LEAVE)
    if math := _MATH_NAME.fullmatch(symbol):
        size, lanes = 4 if math["single"] else 8, int(math["lanes"] or math["width"] or 1)
        results = {"sincos": (size, size), "modf": (size,), "frexp": (4,)}.get(math["name"], ()) if lanes == 1 else ()
        buffers = tuple(Buffer(position, True, size=each) for position, each in enumerate(results))
        return LibraryCall(Effect.MATH, buffers, math["name"], f"f{8 * size}", lanes)
    if symbol == "__fread_chk":  # the only fortified form that moves the arguments
        return LibraryCall(Effect.IO, (_writes(0, 2, 3),))
    name = re.sub(r"^__(\w+)_chk$", r"\1", symbol)
    found = (LibraryCall(effect, buffers) for pattern, effect, buffers in _CALLS if re.fullmatch(pattern, name))
    return next(found, LibraryCall(Effect.UNKNOWN))
