"""Scripts that run in the environment of tools/environments/rivals.txt."""
