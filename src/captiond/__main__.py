from captiond.cli import main

main()
