"""`python -m twinsense`."""

from twinsense.cli import main

main()
