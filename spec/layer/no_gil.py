"""One thread makes an invalid call while the other holds the GIL and waits for it. The argument is a library."""
import ctypes
import sys
import threading


def run_wörker():
    ctypes.CDLL(sys.argv[1]).call_with_handshake()  # worker


library = ctypes.PyDLL(sys.argv[1])
worker = threading.Thread(target=run_wörker)
worker.start()
ctypes.CDLL(sys.argv[1]).wait_for_worker()
library.release_worker_and_wait()
worker.join()
