"""The child of gstreamer.py. Standard input is a socket: the pipeline comes in, and pictures go back.

It imports nothing of groupwatch, so that it starts quickly.
"""

import os
import socket
import struct

import cv2


def main() -> None:
    os.environ.update(GST_DEBUG="GST_PIPELINE:1", GST_DEBUG_NO_COLOR="1")  # or a missing element goes unnamed
    with socket.socket(fileno=0) as parent:
        capture = cv2.VideoCapture(parent.makefile(encoding="utf-8").read(), cv2.CAP_GSTREAMER)
        while (picture := capture.read()[1]) is not None:
            if picture.ndim == 2:  # a user's own pipeline may end in grey or BGRx
                picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
            elif picture.shape[2] == 4:
                picture = cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)
            parent.sendall(struct.pack("II", *picture.shape[:2]))
            parent.sendall(picture.data)


if __name__ == "__main__":
    main()
