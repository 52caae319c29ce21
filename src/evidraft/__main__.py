from evidraft.cli import main

main()
