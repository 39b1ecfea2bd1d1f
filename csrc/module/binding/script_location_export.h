/* Tells the layer which line of a script has made a call, as under `clbuf profile -- clbuf run script.lua`. */
#ifndef CLBUF_BINDING_SCRIPT_LOCATION_EXPORT_H
#define CLBUF_BINDING_SCRIPT_LOCATION_EXPORT_H

#include "base/base.h"
#include "base/source_location.h"

EXPORTED ScriptLocationFinder clbuf_script_site;

/* Lets the layer find this module's ScriptLocationFinder, if it is loaded later. */
void export_script_location_finder(void);

#endif
