"""Our system beside a peer's, on equal terms. See docs/performance.md."""
