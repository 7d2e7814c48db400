from delurk.cli.main import main

main()
