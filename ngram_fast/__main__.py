from ngram_fast.cli.main import main

main()
