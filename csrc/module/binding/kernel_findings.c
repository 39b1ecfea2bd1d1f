#include "module/binding/kernel_findings.h"

#include "module/binding/hazards.h"
#include "module/objects/kernel_checks.h"

constexpr size_t MAX_LISTED_FINDINGS = 4;

typedef struct {
  char text[(MAX_LISTED_FINDINGS + 1) * sizeof(HazardMessage)];
  size_t length;
} Details;

PRINTF_LIKE(2) static void append_details(Details *details, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(details->text + details->length, sizeof details->text - details->length, format, arguments);
  va_end(arguments);
  details->length = strlen(details->text);
}

/* One call can synchronize with several findings. The error is the first, and it lists the others. */
static void report_findings(lua_State *L, const Context *context, const KernelFinding *findings, size_t count) {
  HazardMessage message = format_kernel_finding(findings, nullptr);
  Details details = {};
  if (!findings->is_readback)
    append_details(&details, "  %s: the launch\n", format_location(findings->origin.location).text);
  append_details(&details, "%s", message.details);
  for (size_t i = 1; i < min_size(count, MAX_LISTED_FINDINGS); i++) {
    HazardMessage other = format_kernel_finding(&findings[i], nullptr);
    append_details(&details, "\n  also, %s: %s: %s\n  %.*s", format_location(findings[i].origin.location).text,
                   get_hazard_name(findings[i].hazard), other.cause, (int)strcspn(other.details, "\n"), other.details);
  }
  if (count > MAX_LISTED_FINDINGS) append_details(&details, "\n  and %zu more", count - MAX_LISTED_FINDINGS);
  report_error(L, context,
               &(ErrorParts){get_hazard_name(findings->hazard), message.cause, details.text, message.hint.text});
}

void deliver_kernel_findings(lua_State *L, Context *context, Mapping *new_mapping) {
  collect_context_findings(context, COLLECT_SYNCHRONIZED);
  KernelFindingList *findings = &context->checks.findings;
  bool is_tolerated = has_suppression_scope(get_runtime(L), context);
  size_t certain_count = 0;
  for (size_t i = 0; i < findings->count; i++) {
    if (is_tolerated) report_findings(L, context, &findings->items[i], 1);
    else if (findings->items[i].is_certain) findings->items[certain_count++] = findings->items[i];
    else print_possible_finding(context->object.registry, &findings->items[i]);
  }
  findings->count = 0;
  if (!certain_count) return;
  if (new_mapping) mapping_invalidate(new_mapping);
  report_findings(L, context, findings->items, certain_count);
}
