from leaderboard.cli.main import main

main()
