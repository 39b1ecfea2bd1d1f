/* Serves requests on a socket, for a client that must not start a process. A request is its
 * arguments from the command on, each with its terminator, then an empty one, then the source. The response is that of
 * protocol.h. */
#ifndef CLBUF_ANALYZER_SERVER_H
#define CLBUF_ANALYZER_SERVER_H

#define COMMAND_SERVE "serve"
#define SERVER_SOCKET_NAME "analyzer"

/* Forks for each connection to the listening socket on standard input. Returns only in a child, whose standard input
 * and output are then the connection, and sets the parameters of `main` to those of its request. */
void accept_request(int *argument_count, char ***arguments);

#endif
