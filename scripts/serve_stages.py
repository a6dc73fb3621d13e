"""Start the workers of a run: serve_stages.py SOCKET_DESCRIPTOR WORKERS PARENT_PROCESS."""

import socket
import sys

from ensel.workflow.workers import serve

if __name__ == "__main__":
    descriptor, n_workers, parent = map(int, sys.argv[1:])
    serve(socket.socket(fileno=descriptor), n_workers, parent)
