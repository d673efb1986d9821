"""What both decoders hold of the link to a camera."""

OPEN_S = 8.0  # long enough to wait for a key frame
SILENCE_S = 5.0
USUAL_SIZE = (1280, 720)


class CameraError(Exception):
    """Why this connection gives no more pictures. The next one may."""
