"""The process that reads one camera. It puts the newest frame into shared memory each time it is asked.

Arguments: the socket's and the memory's file descriptors, the camera's config, and "reset" or "keep".
"""

import mmap
import os
import socket
import sys
import time
from contextlib import suppress

import msgspec

from appliance.camera import realsense
from appliance.config.schema import CameraConfig
from appliance.system.orphans import die_with_parent

_RETRY_S = 2.0
_MOST_CHARACTERS = 600


def serve(line: socket.socket, memory: mmap.mmap, camera: CameraConfig, reset: bool) -> None:
    while True:
        try:
            if reset:
                reset = False
                realsense.find(camera).hardware_reset()
                time.sleep(_RETRY_S)  # it leaves the USB bus, and comes back
            with realsense.streaming(realsense.find(camera), camera) as stream:
                while True:
                    info, pixels = stream.newest()
                    memory[:] = pixels
                    line.send(msgspec.json.encode(info))
                    if not line.recv(1):
                        return
        except RuntimeError as error:
            line.send(msgspec.json.encode(" ".join(str(error).split())[:_MOST_CHARACTERS]))
            time.sleep(_RETRY_S)


if __name__ == "__main__":
    die_with_parent()
    # The SDK would write usage figures in the home folder at each search, and may be set to upload them.
    os.environ |= {"HOME": os.devnull, "RS2_RUM_CLOUD_ENABLED": "0"}
    line_fd, memory_fd, config, start = sys.argv[1:]
    with suppress(ConnectionError):
        serve(
            socket.socket(fileno=int(line_fd)),
            mmap.mmap(int(memory_fd), 0),
            msgspec.json.decode(config, type=CameraConfig),
            reset=start == "reset",
        )
