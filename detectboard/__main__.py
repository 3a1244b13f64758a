from detectboard.cli.main import main

main()
