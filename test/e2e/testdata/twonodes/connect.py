"""Tries a TCP connection to each HOST:PORT in the arguments, and prints how each went, as JSON."""
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor


def connect(address):
    host, port = address.split(":")
    try:
        socket.create_connection((host, int(port)), timeout=4).close()
        return "open"
    except TimeoutError:
        return "dropped"
    except OSError as error:
        return str(error)


addresses = sys.argv[1:]
print(json.dumps(dict(zip(addresses, ThreadPoolExecutor(len(addresses)).map(connect, addresses)))))
