"""Other libraries' runs. They have an environment of their own, and print JSON."""
