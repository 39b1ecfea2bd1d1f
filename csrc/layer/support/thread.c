#include "layer/support/thread.h"

_Thread_local ThreadState this_thread __attribute__((tls_model("initial-exec")));
