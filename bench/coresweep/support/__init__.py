"""What any layer may use: errors, files, processes and the compiler."""
