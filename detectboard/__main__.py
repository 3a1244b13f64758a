"""Lets `python -m detectboard` run the command."""

from detectboard.cli.main import main

main()
