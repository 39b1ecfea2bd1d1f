/* Writes an expression that accesses memory, so that it does so only if a check allows it. */
#ifndef CLBUF_ANALYZER_CHECKS_H
#define CLBUF_ANALYZER_CHECKS_H

#include "analyzer/rewriter.h"

/* `access` is the first checked one of its expression. */
void write_checked_expression(Rewriter rewriter, const Access *access);

/* Writes the lvalue that stands for the target of rewriter.store. */
void write_store_target(Rewriter rewriter);

#endif
