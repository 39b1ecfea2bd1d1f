/* The functions and variables of a preprocessed source. */
#ifndef CLBUF_ANALYZER_PROGRAM_H
#define CLBUF_ANALYZER_PROGRAM_H

#include "analyzer/syntax.h"

/* The objects that a pointer may be derived from, in one kernel. */
typedef struct {
  uint64_t parameters; /* Bit i stands for the kernel's pointer parameter i. */
  bool has_checked;    /* One is a parameter, a variable that is checked, a null pointer, or unknown. */
  bool has_unknown;
} OriginSet;

typedef struct Variable {
  CXCursor declaration;
  CXType type;
  size_t index; /* This is unique in the program. */
  bool is_file_scope;
  bool is_aliased;      /* It can change other than by assignment to its name. */
  NodeList assignments; /* These include its initialized declaration, increments and decrements. */
  OriginSet origins;    /* These are for the kernel that is being analyzed. */
  bool has_object;      /* It is a pointer whose object is tracked at run time, in a companion variable. */
  unsigned object;      /* The object index of a variable that is checked, or 0 if no checked code uses it. */
  unsigned table_index; /* Its position from 1 among the variables that are searched by address, or 0. */
} Variable;

typedef VECTOR(Variable *) VariableList;
typedef struct Function Function;
typedef VECTOR(Function *) FunctionList;

struct Function {
  CXCursor declaration;
  const char *name;
  bool is_kernel;
  Node *definition; /* This is nullptr if the source has none. */
  NodeList nodes, parameters;
  VariableList variables;
  const char *error; /* The reason why it cannot be instrumented. */
  OriginSet result_origins;
  bool needs_joins;      /* A kernel that has barriers calls it, or it is one. */
  bool is_called;        /* A checked kernel calls it, directly or not. */
  bool needs_state;      /* It takes hidden parameters when it is called. */
  struct Kernel *kernel; /* This is nullptr unless it is a kernel that is instrumented. */
};

typedef struct {
  Node *node;
  Function *function;
  const char *name; /* This points into the text. */
} Declaration;

typedef struct {
  const char *text; /* The preprocessed source. */
  FunctionList functions;
  VECTOR(Declaration *) declarations; /* Those of functions at file scope, in source order. */
  VariableList file_variables;
  size_t variable_count;
} Program;

/* Returns false after writing an `error` record. */
[[nodiscard]] bool parse_program(Program *program, const Request *request);

/* Returns `function` and all the functions that it calls, directly or not. */
FunctionList list_reachable_functions(Function *function);

#endif
