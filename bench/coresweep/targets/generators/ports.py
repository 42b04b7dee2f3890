"""Where a system under test listens: the same as sDDF's echo server."""

UDP_ECHO_PORT = 1235
TCP_ECHO_PORT = 1236
UTILISATION_PORT = 1237
