from nameprobe.cli import main

main()
