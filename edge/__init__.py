"""The groupwatch service: from a camera to MQTT."""

__version__ = "0.1.0"
