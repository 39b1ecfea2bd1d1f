"""Makes an invalid call from bytecode that has no line numbers, for which Python gives -1."""
import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])


def call_library():
    library.call_without_handshake()


# Each entry says that the next 8 instructions have no location.
call_library.__code__ = call_library.__code__.replace(co_linetable=b"\xff" * 16)
call_library()
