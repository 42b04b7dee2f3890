"""The highest load that a point carries, found by trials. See docs/design/statistics.md."""
