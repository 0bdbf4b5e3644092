"""Confines a process and its children: they write in one folder alone, and have no network.

Landlock guards the files' contents and names. A seccomp filter refuses the calls that Landlock
does not see. Neither needs privileges, and both work inside containers.
"""

import ctypes
import errno
import functools
import glob
import os
import socket
import struct
from pathlib import Path
from typing import TextIO

# From linux/landlock.h and linux/prctl.h. Calls from number 424 are the same on every processor.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = RULE_PATH_BENEATH = 1
WRITE_FILE, REMOVE_DIR, REMOVE_FILE, MAKE_DIR, MAKE_FILE = 1 << 1, 1 << 4, 1 << 5, 1 << 7, 1 << 8
MAKE_ANYTHING, REFER, TRUNCATE = 0x7F << 6, 1 << 13, 1 << 14
SCOPE_SOCKETS_AND_SIGNALS = 3
SET_NO_NEW_PRIVILEGES = 38
CAPABILITY_VERSION = 0x20080522

# From seccomp.h
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
NOT_EQUAL, MASKED_EQUAL = 1, 7

# NVIDIA's driver does not start unless it can name its threads.
DRIVER_FILES = "/dev/null /dev/zero /dev/nvidia* /dev/dri /dev/kfd /dev/dxg /proc/self/task"

# Changing a file without opening it; calls that a filter cannot see into; leaving the process group
REFUSED_CALLS = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat truncate
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
    openat2 io_uring_setup setsid setpgid
"""
# Too new for libseccomp to know by name: fchmodat2, setxattrat, removexattrat and file_setattr
REFUSED_NUMBERS = (452, 463, 466, 469)

libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _system_call(*arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    return _checked(libc.syscall(*words))


def _landlock_version() -> int:
    return _system_call(CREATE_RULESET, None, 0, ASK_VERSION)


@functools.cache
def _seccomp() -> ctypes.CDLL:
    library = ctypes.CDLL("libseccomp.so.2", use_errno=True)
    library.seccomp_init.restype = ctypes.c_void_p
    return library


def _restrict_files(folder: Path) -> None:
    version = _landlock_version()
    write = WRITE_FILE | (TRUNCATE if version >= 3 else 0)
    # No link, pipe or device, since we read these files afterwards.
    own = write | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_FILE | (REFER if version >= 2 else 0)
    scope = SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0
    attributes = struct.pack("=QQQ", own | MAKE_ANYTHING, 0, scope)
    ruleset = _system_call(CREATE_RULESET, attributes, len(attributes), 0)
    drivers = {path: write for pattern in DRIVER_FILES.split() for path in glob.glob(pattern)}
    for path, rights in {**drivers, str(folder): own}.items():
        rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
        _system_call(ADD_RULE, ruleset, RULE_PATH_BENEATH, rule, 0)
    _system_call(RESTRICT_SELF, ruleset, 0)


def _restrict_calls() -> None:
    seccomp = _seccomp()
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))

    def refuse(call: str | int, *when: int, error: int = errno.EPERM) -> None:
        """`when` is an argument's place, a comparison and its two operands."""
        if isinstance(call, str):
            call = seccomp.seccomp_syscall_resolve_name(call.encode())
        test = struct.pack("IiQQ", *when) if when else None
        _checked(seccomp.seccomp_rule_add_array(rules, FAIL_WITH | error, call, bool(when), test))

    for name in REFUSED_CALLS.split():
        refuse(name)
    for number in REFUSED_NUMBERS:
        refuse(number)
    # Before its third version, Landlock lets a file be emptied by opening it to read.
    for name, place in ("open", 1), ("openat", 2):
        refuse(name, place, MASKED_EQUAL, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC)
    # NVIDIA's driver makes local sockets, and accepts that no server is there.
    refuse("socket", 0, NOT_EQUAL, socket.AF_UNIX, 0)
    refuse("connect", error=errno.ENOENT)
    refuse("sendto", 4, NOT_EQUAL, 0, 0)
    _checked(seccomp.seccomp_load(rules))


def _why_unavailable() -> str | None:
    if not hasattr(libc, "prctl"):  # elsewhere, Landlock's numbers stand for other calls
        return "only Linux has Landlock"
    try:
        _landlock_version()
    except OSError:
        return "this system has no Landlock, which came with Linux 5.13"
    try:
        _seccomp()
    except OSError:
        return "libseccomp2 is not installed"
    return None


def is_available(label: str, stream: TextIO) -> bool:
    """Where it is not, says so in one line."""
    if cause := _why_unavailable():
        print(label, f"solutions run unconfined, with your rights, since {cause}", file=stream)
    return not cause


def confine(folder: Path) -> None:
    """For a child, just before it starts its program. Even root keeps no capability."""
    _checked(libc.prctl(*map(ctypes.c_ulong, (SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0))))
    _restrict_files(folder)
    _checked(libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24)))
    _restrict_calls()
