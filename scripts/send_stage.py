"""Have a warm worker run a job: send_stage.py SOCKET, and then as for run_stage.py.

This runs once for each job, so it imports next to nothing.
"""

import socket
import sys

if __name__ == "__main__":
    address, *arguments = sys.argv[1:]
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as stream:
            connection.connect(address)
            stream.write("\0".join([*arguments, sys.stdin.read()]))
            stream.flush()
            connection.shutdown(socket.SHUT_WR)
            failure = stream.read().splitlines()[-1]
    except (OSError, IndexError):
        failure = f"ensel: no worker was left for a job of the rule {arguments[1]}. Run it again"
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(f"\n{failure}" if failure else 0)
