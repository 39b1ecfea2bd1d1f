/* The layer starts no process, so it sends the analyzer's requests to a server that the command runs. */
#ifndef CLBUF_LAYER_SUPPORT_ANALYZER_CONNECTION_H
#define CLBUF_LAYER_SUPPORT_ANALYZER_CONNECTION_H

/* Makes run_analyzer use the socket in $CLBUF_DIRECTORY, and fail if there is none. */
void use_analyzer_server(void);

#endif
