"""Result folders: their one writer, and their one reader."""
