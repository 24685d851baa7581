"""The parts of `nameprobe.mitigate`."""
