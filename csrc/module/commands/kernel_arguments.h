/* Turns Lua values into a kernel's arguments, by the types that its compiler has given. */
#ifndef CLBUF_COMMANDS_KERNEL_ARGUMENTS_H
#define CLBUF_COMMANDS_KERNEL_ARGUMENTS_H

#include "module/commands/command.h"
#include "module/objects/kernel.h"

/* The arguments of q:run start here on the stack. */
constexpr int FIRST_ARGUMENT = 4;

/* Sets every argument but the images in the driver, and lists those that are memory for the call. */
void set_kernel_arguments(Command *command, Kernel *kernel);

/* Call this after command_prepare, whose errors for invalid images are more specific than the driver's. */
void set_image_arguments(Command *command, Kernel *kernel);

#endif
