/* The lock under which a multithreaded frontend checks and records a call.
 *
 * Never hold it while calling the driver, which may block or call back. A Lua state has objects of its own and one
 * thread, so the module needs no lock. A forked child finds the lock free and the model consistent. */
#ifndef CLBUF_MODEL_LOCK_H
#define CLBUF_MODEL_LOCK_H

void model_lock(void);
void model_unlock(void);

#endif
