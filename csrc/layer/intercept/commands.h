/* The path that every command takes:
 *
 *   command_begin      takes the lock, and starts the Call, which the decoder then fills in
 *   command_prepare    validates and records it, and releases the lock
 *   FORWARD_COMMAND    calls the driver, records the outcome, and returns the status
 *
 * A command is recorded before the driver gets it, so that no other thread comes between its analysis and its
 * recording, and so that its findings are stored before the driver can crash. */
#ifndef CLBUF_LAYER_INTERCEPT_COMMANDS_H
#define CLBUF_LAYER_INTERCEPT_COMMANDS_H

#include "layer/intercept/decoders.h"

#define EVENT_ARGUMENTS(command) (command).wait_count, (command).waits, (command).event

/* This begins the command in a function whose parameters are `queue` and WAITS. */
#define BEGIN_COMMAND(command, operation, operation_name)                                                              \
  command_begin(command, operation, operation_name, queue, wait_count, waits, event)

void command_begin(Command *command, Operation operation, const char *operation_name, cl_command_queue queue,
                   EVENT_PARAMETERS);

/* These make a buffer or an image, or else the memory at an address, an operand of the call. An address in SVM is on
 * the device's side unless it is mapped. `size` may be less than the bytes that the call touches. */
void command_set_buffer_operand(Command *command, Operand *operand, cl_mem buffer);
void command_set_address_operand(Command *command, Operand *operand, const void *address, size_t size);

void command_add_argument(Command *command, MemoryRegion memory_region, Parameter *parameter);

/* Reports a rule that the call breaks. Only its order counts from then on. */
void command_report_violation(Command *command, const ValidationError *error);

void command_prepare(Command *command);
cl_int command_end(Command *command, cl_int status);

/* Evaluates `call` unless a tool has replaced it. */
#define FORWARD_COMMAND(command, call) command_end(command, (command)->is_replaced ? (command)->status : (call))

/* These are the two halves of command_end, for a map. The lock is held between them. */
void command_record_outcome(Command *command, cl_int status);
void command_finish(Command *command);

#endif
