"""The names that users gave their functions and data."""

import ctypes
import re
from functools import cache, lru_cache

from tui_advisor.binary.dwarf.constants import FORTRAN_LANGUAGES, At, Tag
from tui_advisor.binary.dwarf.units import Entry
from tui_advisor.libraries import pocl_kernel

_CLONE_SUFFIX = re.compile(r"(\.(constprop|isra|part|cold|lto_priv|llvm|localalias|specialized|__uniq)(\.\d+)?)+$")
_OUTLINED = re.compile(r"\._omp_fn\.\d+|\.omp_(outlined|task_entry).*|\.DIR\.OMP\..*|\.extracted.*")
_FORTRAN_SYMBOL = re.compile(r"__([a-z]\w*?)_MOD_(\w+)|([a-z]\w*?)_mp_(\w+)_")
_NAMED_SCOPES = (Tag.NAMESPACE, Tag.MODULE, Tag.CLASS_TYPE, Tag.STRUCTURE_TYPE, Tag.UNION_TYPE)


@cache
def _cxx_runtime() -> ctypes.CDLL:
    return ctypes.CDLL("libstdc++.so.6")


@lru_cache(maxsize=1 << 14)
def _demangle_cxx(symbol: str) -> str:
    demangle = _cxx_runtime()["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    text = ctypes.c_void_p(demangle(symbol.encode(errors="surrogateescape"), None, None, None))
    if not text:
        return symbol
    name = ctypes.string_at(text).decode(errors="surrogateescape")
    _cxx_runtime().free(text)
    return name


def is_outlined(name: str) -> bool:
    """Whether the compiler made this function from the body of an OpenMP construct."""
    return bool(_OUTLINED.search(name))


def demangle(symbol: str) -> str:
    """The source's name for a symbol. Clones and OpenMP bodies get that of the function they came from."""
    plain = _OUTLINED.sub("", _CLONE_SUFFIX.sub("", symbol.partition("@")[0])) or symbol
    if plain.startswith("_Z"):
        return _demangle_cxx(plain).removeprefix("typeinfo name for ")  # SYCL names a kernel by its type
    if fortran := _FORTRAN_SYMBOL.fullmatch(plain):
        return "::".join(filter(None, fortran.groups()))
    return pocl_kernel(plain) or plain


def is_fortran(entry: Entry) -> bool:
    return any(each.unit.root.get(At.LANGUAGE) in FORTRAN_LANGUAGES for each in entry.origins())


def enclosing(entry: Entry) -> Entry | None:
    """The function, class or namespace in which something was declared."""
    *_, declaration = entry.origins()
    parent = declaration.parent
    while parent and parent.tag == Tag.LEXICAL_BLOCK:
        parent = parent.parent
    return parent if parent and parent.tag in (*_NAMED_SCOPES, Tag.SUBPROGRAM) else None


def closure_of(entry: Entry) -> Entry | None:
    """The class of the lambda whose body this function is."""
    if not (entry.inherited(At.NAME) or "").startswith("operator()") or not (owner := enclosing(entry)):
        return None
    return owner if (owner.get(At.NAME) or "<lambda").startswith(("<lambda", "._anon")) else None


def qualified_name(entry: Entry, with_arguments: bool = True) -> str:
    if closure := closure_of(entry):
        line = entry.inherited(At.DECL_LINE) or closure.get(At.DECL_LINE)
        name, owner = f"lambda@{line}" if line else "lambda", enclosing(closure)
    else:
        linkage = entry.inherited(At.LINKAGE_NAME) or entry.inherited(At.MIPS_LINKAGE_NAME) or ""
        if linkage.startswith("_Z") and with_arguments:
            return demangle(linkage)
        name, owner = demangle(entry.inherited(At.NAME) or linkage), enclosing(entry)
    prefix = qualified_name(owner) if owner else ""
    return f"{prefix}::{name}" if prefix and name else prefix or name
