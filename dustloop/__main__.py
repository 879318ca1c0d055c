from dustloop.cli import main

main()
