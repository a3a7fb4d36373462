"""`python warm_client.py SOCKET SCRIPT ARGUMENT...`: have the server in `warm.py` run a script."""

import json
import os
import signal
import socket
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        socket.send_fds(connection, [json.dumps([os.getcwd(), *sys.argv[2:]]).encode()], [1, 2])  # noqa: PTH109
        status = connection.recv(1)
    sys.exit(status[0] if status else "A job was killed, perhaps for want of memory.")
