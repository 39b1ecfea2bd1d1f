/* An invalid access by a kernel, with copies of all that is needed to format it. */
#ifndef CLBUF_INSTRUMENTATION_KERNEL_FINDING_H
#define CLBUF_INSTRUMENTATION_KERNEL_FINDING_H

#include "base/vector.h"
#include "model/hazard_report.h"

/* A label with its own copy of the name, which the memory's destruction frees. */
typedef struct {
  const char *kind;
  SourceLocation location;
  char name[DECLARATION_SIZE];
} LabelCopy;

void copy_label(LabelCopy *copy, const Label *label);

typedef struct {
  Hazard hazard;
  bool is_certain, is_write;
  bool is_readback;    /* A read or a map brought the bytes to the host. Only `origin`, `label` and `offset` apply. */
  AccessOrigin origin; /* That of the launch. */
  char kernel_name[NAME_SIZE];
  /* The file is empty for the program's own source text, whose name only the frontend knows. */
  char file[sizeof(StringBuffer)];
  int line;
  char expression[DECLARATION_SIZE]; /* The text of the access, with macros expanded. */
  size_t dimensions;
  uint64_t work_item[3];            /* The global ID of one work-item that made the access. */
  int parameter_index;              /* From 0, or -1 if the pointer derives from no parameter. */
  char parameter[DECLARATION_SIZE]; /* The declaration of the parameter, or the name of the variable, or empty. */
  LabelCopy label;                  /* Its kind is nullptr unless the object is a buffer or SVM. */
  bool has_offset;                  /* Otherwise the address is in no known object, and the next three are 0. */
  int64_t offset, element_index;    /* These count bytes and elements from the pointer that the kernel was given. */
  uint64_t object_size;             /* The bytes from that pointer to the end of its object. */
  size_t access_size, element_size;
  int32_t pixel[3];
  uint32_t image_size[3]; /* This is 0 in each dimension that the image lacks, and in all if the object is no image. */
} KernelFinding;

typedef VECTOR(KernelFinding) KernelFindingList;

/* `source_name` is cited in place of an empty finding->file. It may be nullptr. */
HazardMessage format_kernel_finding(const KernelFinding *finding, const char *source_name);

#endif
