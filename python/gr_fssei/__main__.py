from gr_fssei.cli import main

main()
