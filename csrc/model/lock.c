#include "model/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void model_lock(void) { pthread_mutex_lock(&lock); }
void model_unlock(void) { pthread_mutex_unlock(&lock); }

[[gnu::constructor]] static void register_fork_handlers(void) {
  pthread_atfork(model_lock, model_unlock, model_unlock);
}
