from plumepilot_host.cli import main

main()
