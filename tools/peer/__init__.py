"""Our system beside a peer's, on equal terms. See docs/evaluation/sddf.md."""
