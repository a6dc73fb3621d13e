"""Start the workers of a run: serve_stages.py SOCKET_DESCRIPTOR WORKERS."""

import socket
import sys

from ensel.workflow.workers import serve

if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
