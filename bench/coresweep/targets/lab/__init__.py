"""The targets that run in real time: `qemu`, `board` and `host`."""
