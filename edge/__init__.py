"""The groupwatch service: from a camera to MQTT."""
