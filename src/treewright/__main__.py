from treewright.cli.main import main

main()
