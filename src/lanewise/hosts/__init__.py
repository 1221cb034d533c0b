"""The ways in. Each submits work to the streams and the memory of a device."""
