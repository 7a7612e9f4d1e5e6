from tfrbrowse.cli import main

main()
