"""One module for each `kgcap` command. Each imports its work late, so that --help is quick."""
