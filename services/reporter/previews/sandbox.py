"""Denies a process and its children access to the network and to files outside one directory.

Landlock restricts the files, and a seccomp filter restricts the sockets. Neither needs privileges.
"""

import ctypes
import errno
import os
import socket
import struct
import sys
import sysconfig
from pathlib import Path

# Programs, libraries, fonts and their configuration.
_SYSTEM_PATHS = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/share /usr/local/share/fonts
    /etc/fonts /etc/ld.so.cache /etc/libreoffice /etc/localtime /var/cache/fontconfig
    /var/lib/libreoffice /var/spool/libreoffice /dev/urandom"""
# The interpreter imports modules and codecs on first use, from wherever it is installed.
_PYTHON_DIRECTORIES = [
    Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib")
]
# LibreOffice creates and removes its socket in one of these, regardless of TMPDIR.
_SOCKET_DIRECTORIES = [Path("/tmp"), Path("/var/tmp")]
# Each architecture's AUDIT_ARCH value, and its system call number for socket().
_ARCHITECTURES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}

# Landlock's system call numbers and access rights.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _REMOVE_FILE, _MAKE_SOCKET = 1 << 1, 1 << 2, 1 << 5, 1 << 9
# The REMOVE_* and MAKE_* rights for every type of file.
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_TRUNCATE, _FIRST_ABI_WITH_TRUNCATE = 1 << 14, 3
# Operations of prctl.
_SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 22, 36, 38


def is_sandbox_available() -> bool:
    if sys.platform != "linux" or os.uname().machine not in _ARCHITECTURES:
        return False
    try:
        return _get_landlock_abi() > 0
    except OSError:
        return False


def _get_landlock_abi() -> int:
    return _call_libc("syscall", _CREATE_RULESET, 0, 0, 1)


def become_subreaper() -> None:
    """Lets the caller wait for every process of a killed group, including grandchildren."""
    if sys.platform == "linux":
        _call_libc("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def enter_sandbox(writable_directory: Path, *readable_paths: Path) -> None:
    """Applies to the calling thread and all that it starts. Raises OSError if any step fails."""
    _call_libc("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    has_truncate = _get_landlock_abi() >= _FIRST_ABI_WITH_TRUNCATE
    write_rights = _WRITE_FILE | (_TRUNCATE if has_truncate else 0)
    handled_rights = _READ_FILE | write_rights | _REMOVE_AND_MAKE
    read_only_paths = [*map(Path, _SYSTEM_PATHS.split()), *_PYTHON_DIRECTORIES, *readable_paths]
    rights = dict.fromkeys(read_only_paths, _READ_FILE)
    rights |= dict.fromkeys(_SOCKET_DIRECTORIES, _MAKE_SOCKET | _REMOVE_FILE)
    rights |= {writable_directory: handled_rights, Path(os.devnull): _READ_FILE | write_rights}
    ruleset = _call_libc("syscall", _CREATE_RULESET, struct.pack("Q", handled_rights), 8, 0)
    for path in filter(Path.exists, rights):
        descriptor = os.open(path, os.O_PATH)
        path_rule = struct.pack("=Qi", rights[path], descriptor)
        _call_libc("syscall", _ADD_RULE, ruleset, 1, path_rule, 0)
        os.close(descriptor)
    _call_libc("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    _deny_network_sockets()


def _deny_network_sockets() -> None:
    """Allows only AF_UNIX sockets, without which LibreOffice does not start."""
    audit_arch, socket_syscall = _ARCHITECTURES[os.uname().machine]
    load, jump_if_equal, return_value = 0x20, 0x15, 0x06
    # Each BPF instruction has an opcode, the jump offsets for true and false, and an operand.
    instructions = [
        (load, 0, 0, 4),  # seccomp_data.arch
        (jump_if_equal, 0, 4, audit_arch),
        (load, 0, 0, 0),  # seccomp_data.nr
        (jump_if_equal, 0, 3, socket_syscall),
        (load, 0, 0, 16),  # seccomp_data.args[0]
        (jump_if_equal, 1, 0, socket.AF_UNIX),
        (return_value, 0, 0, 0x00050000 | errno.EACCES),  # SECCOMP_RET_ERRNO
        (return_value, 0, 0, 0x7FFF0000),  # SECCOMP_RET_ALLOW
    ]
    code = b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)
    code_buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(instructions), ctypes.addressof(code_buffer))
    _call_libc("prctl", _SET_SECCOMP, 2, program, 0, 0)


def _call_libc(function: str, *arguments: int | bytes) -> int:
    c_arguments = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*c_arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function} {arguments[0]!r} failed")
    return result
